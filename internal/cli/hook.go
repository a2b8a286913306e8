package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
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
			// The event is read on another core while the store opens.
			parse := sync.OnceValues(func() (*hook.Event, error) { return hook.Parse(args[0], a.stdin) })
			go func() { _, _ = parse() }()
			backend, caller, unreachable := a.dial(cmd.Context())
			if local, ok := backend.(*core.Core); ok {
				local.LeaveJournal()
			}
			event, err := parse()
			if err != nil {
				return errors.Join(err, a.noteUnheard()) // status 2, on which every client blocks
			}
			caller.Dir = cmp.Or(event.Dir, caller.Dir)
			_, err = a.stdout.Write(event.Answer(cmd.Context(), a.hookCore(backend, caller), unreachable))
			return err
		},
	}
}

// hookCore takes a nil backend if there is none to be had.
func (a *app) hookCore(backend core.Backend, caller api.Caller) hook.Core {
	wall := hook.Core{Session: caller.Session, Dir: caller.Dir, State: a.stateFolder()}
	if backend == nil {
		return wall
	}
	wall.Host, wall.Remote = backend.Connect(core.AsHost(caller)), a.cfg.Server.URL != ""
	wall.Waiter = approval.Waiter{Agent: wall.Host, Person: backend.Connect(core.AsPerson(caller)), Wait: min(a.cfg.HoldWait.Duration, hook.MaxWait)}
	if a.cfg.Desktop {
		wall.Waiter.Ask = approval.Dialog
	}
	return wall
}

// stateFolder is known even when the settings in it are what failed.
func (a *app) stateFolder() string {
	folder, _ := config.ChosenHome(a.home)
	return folder
}

// abandonHook ends a hook that is stuck, before the client stops waiting for it.
func (a *app) abandonHook() {
	err := fmt.Errorf("no verdict within %s, so this is refused: `memmoat doctor` may help", hook.Deadline)
	fmt.Fprintln(a.stderr, "memmoat:", errors.Join(err, a.noteUnheard()))
	os.Exit(2)
}

// noteUnheard is for an event that got no answer. It may have been a result, which
// reaches the agent all the same.
func (a *app) noteUnheard() error {
	caller, _ := core.AgentCaller(config.Default("")) // with no session there is nothing to taint
	return hook.Core{Session: caller.Session, State: a.stateFolder()}.NoteMissed()
}
