package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/agents"
	"memmoat/internal/config"
	"memmoat/internal/embed"
	"memmoat/internal/fence"
	"memmoat/internal/install"
)

// installResult is what install and uninstall write under --json.
type installResult struct {
	Applied  bool             `json:"applied"`
	Changes  []install.Change `json:"changes"`
	Baseline install.Baseline `json:"baseline,omitzero"`
	Next     []string         `json:"next"`
}

func (a *app) runInstall(cmd *cobra.Command, o *installOptions, args []string) error {
	in, err := a.installer(o)
	if err != nil {
		return err
	}
	if strings.Contains(filepath.ToSlash(in.Binary), "/go-build") && !o.dryRun {
		return errors.New("clients cannot keep the temporary binary of `go run`: use `go install ./cmd/memmoat`, then `memmoat install`")
	}
	if home, _ := os.UserHomeDir(); os.Geteuid() == 0 && filepath.Base(home) == os.Getenv("SUDO_USER") && filepath.Base(home) != "root" {
		return errors.New("under sudo your configs would become root's, and your clients could not read them: run this without sudo")
	}
	clients, err := o.choose(args, in.Found())
	if err != nil {
		return err
	}
	if len(clients) == 0 {
		return a.show(installResult{}, func(p *printer) { p.line(plain, noClients) })
	}
	result := installResult{Changes: in.PlanInstall(clients)}
	agreed, err := a.propose(result.Changes, o)
	if err != nil {
		return err
	}
	if !agreed {
		return a.finishInstall(result)
	}
	// This comes first, so that no client is pointed at a memmoat that cannot start.
	conn, err := a.person(cmd.Context())
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if result.Changes, result.Baseline, err = in.ApplyAndBaseline(cmd.Context(), conn, dir, result.Changes); err != nil {
		return err
	}
	result.Applied, result.Next = true, nextSteps(result.Changes)
	if n := result.Baseline.Unreviewed; n > 0 {
		result.Next = append(result.Next, "Look at "+counted(n, "file")+" with flagged or unreviewed lines: memmoat drift")
	}
	if !a.offerModel(cmd, o) {
		result.Next = append(result.Next, "For recall by meaning, not only by words (a 91 MB download): memmoat model pull")
	}
	result.Next = append(result.Next, "Keep "+in.Binary+" where it is, or run install again from its new place.", "Check it all: memmoat doctor")
	return a.finishInstall(result)
}

// offerModel reports whether there is an embedding model in the end. Nothing is downloaded unasked.
func (a *app) offerModel(cmd *cobra.Command, o *installOptions) bool {
	local, err := embed.Local(embed.Dir(a.cfg.Home))
	if err == nil && local != nil || a.cfg.Embedding != (config.Embedding{}) || a.cfg.Server.URL != "" {
		return true
	}
	if o.yes || a.json || !isTerminal(a.stdin) {
		return false
	}
	if yes, _ := a.askYesNo("Download the embedding model from huggingface.co (91 MB), for recall by meaning?"); !yes {
		return false
	}
	if err := a.modelPullCommand().RunE(cmd, nil); err != nil {
		fmt.Fprintln(a.stderr, "memmoat:", fence.Block(err.Error())) // the clients are guarded all the same
		return false
	}
	return true
}

func (a *app) runUninstall(o *installOptions, args []string) error {
	in, err := a.installer(o)
	if err != nil {
		return err
	}
	clients, err := o.choose(args, agents.All())
	if err != nil {
		return err
	}
	plan, err := in.PlanUninstall(clients)
	if err != nil {
		return err
	}
	result := installResult{Changes: plan}
	if result.Applied, err = a.propose(plan, o); result.Applied {
		result.Changes, err = in.Apply(plan)
	}
	if err != nil {
		return err
	}
	if edited := editedClients(result.Changes); result.Applied && edited != "" {
		result.Next = []string{"Restart " + edited + ".", "Your memories, audit trail and key stay in " + in.Home + "."}
	}
	return a.finishInstall(result)
}

// propose shows a plan, and reports whether to carry it out.
func (a *app) propose(plan []install.Change, o *installOptions) (bool, error) {
	if !a.json {
		if err := a.show(nil, func(p *printer) { printPlan(p, plan) }); err != nil {
			return false, err
		}
	}
	if o.dryRun || o.yes || !slices.ContainsFunc(plan, install.Change.Edits) {
		return !o.dryRun, nil
	}
	return a.askYesNo("Make these changes?")
}

func (a *app) finishInstall(result installResult) error {
	err := a.show(result, func(p *printer) {
		if n := result.Baseline.Recorded; n > 0 {
			p.line(plain, "Took the first baseline of %s.", counted(n, "memory and config file"))
		}
		if len(result.Next) > 0 {
			p.line(bold, "Next:")
		}
		for _, next := range result.Next {
			p.indented(1, plain, "%s", next)
		}
		if !result.Applied {
			p.line(plain, "Nothing was changed.")
		}
	})
	for _, c := range result.Changes {
		if c.Error != "" {
			err = errors.Join(err, fmt.Errorf("left alone: %s; mend it and run this again", c.Error))
		}
	}
	return err
}
