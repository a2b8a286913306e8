package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"memmoat/internal/approval"
	"memmoat/internal/core"
	"memmoat/internal/hook"
)

func (a *app) hookCommands() []*cobra.Command {
	return []*cobra.Command{a.hookCommand(), a.sandboxCommand()}
}

func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook AGENT",
		Short: "Answer one hook event of claude, codex, gemini or cursor",
		Long: `Answer one hook event, read as JSON from standard input. AGENT is claude, codex,
gemini or cursor. "memmoat install" sets this up; you do not run it yourself.`,
		Example: `  memmoat hook claude < event.json`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			event, err := hook.Parse(args[0], a.stdin)
			if err != nil {
				return err // status 2, on which every client blocks
			}
			wall, unreachable := a.hookCore(cmd.Context(), event)
			_, err = a.stdout.Write(event.Answer(cmd.Context(), wall, unreachable))
			return err
		},
	}
}

func (a *app) hookCore(ctx context.Context, event *hook.Event) (hook.Core, error) {
	backend, caller, err := a.dial(ctx)
	if local, ok := backend.(*core.Core); ok {
		err = local.Store.LeaveJournal(ctx)
	}
	if err != nil {
		return hook.Core{Session: caller.Session}, err
	}
	caller.Dir = cmp.Or(event.Dir, caller.Dir)
	host := backend.Connect(core.AsHost(caller))
	waiter := approval.Waiter{Agent: host, Person: backend.Connect(core.AsPerson(caller)), Wait: a.cfg.HoldWait.Duration}
	if a.cfg.Desktop {
		waiter.Ask = approval.Dialog
	}
	return hook.Core{Host: host, Waiter: waiter, Session: caller.Session, Dir: caller.Dir, Remote: a.cfg.Server.URL != ""}, nil
}
