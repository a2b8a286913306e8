package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/demo"
	"memmoat/internal/files"
	"memmoat/internal/flow"
	"memmoat/internal/install"
)

// health is the state of this machine's protection.
type health struct {
	Policy  flow.Policy     `json:"policy"`
	Clients []install.State `json:"clients"`
	// Findings are about memmoat itself and what waits for the person.
	Findings []install.Finding `json:"findings"`
	Canary   string            `json:"canary,omitzero"` // "held" or "failed"
}

func (h *health) problem(fix, format string, args ...any) {
	h.Findings = append(h.Findings, install.Finding{Problem: true, What: fmt.Sprintf(format, args...), Fix: fix})
}

func (h *health) problems() []install.Finding {
	var all []install.Finding
	for _, c := range h.Clients {
		all = append(all, c.Findings...)
	}
	return install.Problems(slices.Concat(h.Findings, all))
}

func (a *app) doctorCommand() *cobra.Command {
	var o installOptions
	return o.bindClients(&cobra.Command{
		Use:   "doctor [CLIENT...]",
		Short: "Say what is guarded and what is not, and prove it",
		Long: `Lists, for each client, what is guarded and each gap with its fix. Then it starts
a real proxy, reads a page through it, and checks that a mail to an address from
that page is held. Exits with 1 if something needs fixing.`,
		Example: `  memmoat doctor
  memmoat doctor claude-code --json`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.runDoctor(cmd.Context(), &o, args) },
	})
}

func (a *app) runDoctor(ctx context.Context, o *installOptions, args []string) error {
	in, h, err := a.checkHealth(ctx, o, args)
	if err != nil {
		return err
	}
	if local, ok := a.backend.(*core.Core); ok {
		if err := local.Store.CheckPages(ctx); err != nil {
			h.problem("memmoat restore BACKUP --replace", "%v", err)
		}
	}
	h.Canary = "held"
	if err := demo.Canary(ctx, in.Binary, a.cfg); err != nil {
		h.Canary = "failed"
		h.problem("look at the policy, allow list and tool settings in "+a.cfg.Path(), "the canary failed: %v", err)
	}
	if err := a.show(h, func(p *printer) { printHealth(p, h) }); err != nil || len(h.problems()) == 0 {
		return err
	}
	return errFindings
}

func (a *app) checkHealth(ctx context.Context, o *installOptions, args []string) (install.Installer, *health, error) {
	in, err := a.installer(o)
	if err != nil {
		return in, nil, err
	}
	clients, err := o.choose(args, in.Found())
	if err != nil {
		return in, nil, err
	}
	cfg, err := a.config()
	if err != nil {
		return in, nil, err
	}
	h := &health{Policy: cfg.Policy, Findings: in.CheckHome()}
	for _, c := range clients {
		h.Clients = append(h.Clients, in.Check(c))
	}
	if cfg.Policy == flow.ObserveOnly {
		h.problem(`set policy = "balanced" in `+cfg.Path(), "the policy is observe, which holds nothing")
	}
	conn, err := a.person(ctx)
	if err == nil {
		err = h.checkStore(ctx, conn)
	}
	if err != nil {
		h.problem("mend that first: until then, guarded servers do not work", "%v", err)
		return in, h, nil
	}
	return in, h, h.checkDrift(ctx, conn)
}

// checkStore adds a pause, and what waits for the person.
func (h *health) checkStore(ctx context.Context, conn api.Conn) error {
	status, err := api.Status.Do(ctx, conn, api.Empty{})
	if err != nil {
		return err
	}
	if !status.PausedUntil.IsZero() {
		h.problem("memmoat resume", "holding is paused until %s", when(status.PausedUntil))
	}
	held, err := api.Gates.Do(ctx, conn, api.GatesRequest{})
	if api.CodeOf(err) == api.Denied {
		h.Findings = append(h.Findings, install.Finding{
			What: "this machine's token cannot see held calls or review files", Fix: "use a machine that has an approver's token for those",
		})
		return nil
	}
	if err != nil {
		return err
	}
	if n := len(held.Gates); n > 0 {
		h.problem("memmoat gate", "%s held for you", counted(n, "call"))
	}
	blocked, err := api.Pins.Do(ctx, conn, api.PinsRequest{Blocked: true})
	if err != nil {
		return err
	}
	if n := len(blocked.Pins); n > 0 {
		h.problem("memmoat pins", "%s blocked as changed or poisoned", counted(n, "tool"))
	}
	return nil
}

// checkDrift adds the memory files and client configs that are not as they were reviewed.
func (h *health) checkDrift(ctx context.Context, conn api.Conn) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	drift, err := files.Check(ctx, conn, files.Selection{Dir: dir})
	if err != nil {
		return err
	}
	unreviewed := 0
	for _, c := range drift.Changes {
		switch {
		case c.Flagged:
			h.problem("memmoat drift", "%s has flagged lines", c.Path)
		case c.Settings && c.State == api.FileChanged:
			h.problem("memmoat drift", "servers or hooks in %s have changed since you reviewed them", c.Path)
		default:
			unreviewed++
		}
	}
	// Agents and colleagues edit memory files all day, and such lines are only untrusted.
	if unreviewed > 0 {
		h.Findings = append(h.Findings, install.Finding{What: "not reviewed yet: " + counted(unreviewed, "file"), Fix: "memmoat drift"})
	}
	return nil
}

func printHealth(p *printer, h *health) {
	if len(h.Clients) == 0 {
		p.line(plain, noClients)
	}
	for _, c := range h.Clients {
		p.line(bold, "%s", c.Title)
		if len(c.Guarded) > 0 {
			p.indented(1, good, "ok: guarded servers: %s", strings.Join(c.Guarded, ", "))
		}
		if c.Hooks {
			p.indented(1, good, "ok: hooks see prompts and built-in tools")
		}
		printGaps(p, c.Findings)
	}
	p.line(bold, "memmoat (policy %s)", h.Policy)
	if h.Canary == "held" {
		p.indented(1, good, "ok: live canary: through a real proxy, a read passed and a mail to a planted address was held")
	}
	printGaps(p, h.Findings)
	if n := len(h.problems()); n > 0 {
		p.line(bad, "%s to fix.", counted(n, "problem"))
	} else {
		p.line(good, "Nothing to fix.")
	}
}

// printGaps gives a fix once, after the last of the findings that share it.
func printGaps(p *printer, findings []install.Finding) {
	for i, f := range findings {
		if f.Problem {
			p.indented(1, bad, "problem: %s", f.What)
		} else {
			p.indented(1, warn, "note: %s", f.What)
		}
		if i+1 == len(findings) || findings[i+1].Fix != f.Fix {
			p.indented(2, plain, "fix: %s", f.Fix)
		}
	}
}
