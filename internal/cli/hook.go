package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/approval"
	"memmoat/internal/config"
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
			time.AfterFunc(hook.Deadline, a.abandonHook) // never stopped: the client waits for the store to close, too
			event, err := hook.Parse(args[0], a.stdin)
			if err != nil {
				return errors.Join(err, noteUnheard()) // status 2, on which every client blocks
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
	caller.Dir = cmp.Or(event.Dir, caller.Dir)
	if err != nil {
		usual, _ := config.Home() // for when the settings are what failed
		return hook.Core{Session: caller.Session, Dir: caller.Dir, State: cmp.Or(caller.State, a.home, usual)}, err
	}
	host := backend.Connect(core.AsHost(caller))
	waiter := approval.Waiter{Agent: host, Person: backend.Connect(core.AsPerson(caller)), Wait: min(a.cfg.HoldWait.Duration, hook.MaxWait)}
	if a.cfg.Desktop {
		waiter.Ask = approval.Dialog
	}
	return hook.Core{Host: host, Waiter: waiter, Session: caller.Session, Dir: caller.Dir, State: caller.State, Remote: a.cfg.Server.URL != ""}, nil
}

// abandonHook ends a hook that is stuck, before the client stops waiting for it.
func (a *app) abandonHook() {
	err := fmt.Errorf("no verdict within %s, so this is refused: `memmoat doctor` may help", hook.Deadline)
	fmt.Fprintln(a.stderr, "memmoat:", errors.Join(err, noteUnheard()))
	os.Exit(2)
}

// noteUnheard is for an event that got no answer. It may have been a result, which
// reaches the agent all the same.
func noteUnheard() error {
	caller, _ := core.AgentCaller(config.Default("")) // with no session there is nothing to taint
	return hook.NoteMissed(caller.Session)
}
