package cli

import (
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/fence"
	"memmoat/internal/files"
	"memmoat/internal/sandbox"
)

func (a *app) sandboxCommand() *cobra.Command {
	var writable []string
	cmd := &cobra.Command{
		Use:   "sandbox [--write DIR]... -- AGENT [ARG...]",
		Short: "Run an agent where it cannot change memory files or settings",
		Long: `Run an agent that can write to the project, to caches and to its own state, and
not to any memory file, client config or hook. memmoat's key and store are out
of its reach; hooks and gated memory work through a socket that cannot approve.

It does not start while a memory file holds flagged lines that you have not
reviewed. Linux needs bubblewrap. The exit status is the agent's.`,
		Example: "  memmoat sandbox -- claude\n  memmoat sandbox --write ../shared-lib -- codex",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			backend, caller, err := a.dial(cmd.Context())
			if err != nil {
				return err
			}
			if err := a.checkBeforeSandbox(cmd, caller.Dir); err != nil {
				return err
			}
			if core.NamedSession() == "" {
				caller.Session, caller.Client = "sandbox:"+rand.Text(), "sandbox"
			}
			caller.Confined = true
			result, err := sandbox.Run(cmd.Context(), sandbox.Options{
				Command: args, Config: a.cfg, Dir: caller.Dir, Writable: writable, Core: backend.Connect(core.AsHost(caller)),
				Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr,
			})
			for _, path := range result.SetAside {
				fmt.Fprintf(a.stderr, "memmoat: a memory file appeared in the sandbox. So that no agent loads it, it is now %s\n", fence.Line(path))
			}
			if err == nil && result.Status != 0 {
				return exitStatus(result.Status)
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringArrayVar(&writable, "write", nil, "another `folder` that the agent may write to")
	return cmd
}

// checkBeforeSandbox names what has drifted, and refuses to lock flagged lines in.
func (a *app) checkBeforeSandbox(cmd *cobra.Command, dir string) error {
	person, err := a.person(cmd.Context())
	if err != nil {
		return err
	}
	drift, err := files.Check(cmd.Context(), person, files.Selection{Dir: dir})
	if err != nil {
		return err
	}
	dangerous := func(c api.FileChange) bool { return c.Flagged || c.Problem != "" && !c.Settings }
	for _, change := range drift.Changes {
		if change.State != api.FileNew || dangerous(change) {
			fmt.Fprintf(a.stderr, "memmoat: drift in %s: %s\n", fence.Line(change.Path), files.Describe(change))
		}
	}
	if slices.ContainsFunc(drift.Changes, dangerous) {
		fmt.Fprintln(a.stderr, "memmoat: the agent was not started. Look with `memmoat drift`, then `memmoat restore` or `memmoat accept` the file.")
		return errFindings
	}
	return nil
}
