package cli

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/core"
	"memmoat/internal/fence"
)

// meantSession is the id given, or that of the session that MEMMOAT_SESSION names.
// With neither it is empty, and the core takes the one last active.
func (a *app) meantSession(cmd *cobra.Command, id string) (string, error) {
	if id != "" || core.NamedSession() == "" {
		return id, nil
	}
	backend, caller, err := a.dial(cmd.Context())
	if err != nil {
		return "", err
	}
	session, err := api.Begin.Do(cmd.Context(), backend.Connect(caller), api.BeginRequest{})
	return session.ID, err
}

func (a *app) listSessions(cmd *cobra.Command, _ []string) error {
	return a.askAndShow(cmd, api.Sessions, api.SessionsRequest{Limit: 20}, func(p *printer, res api.SessionsResult) {
		if len(res.Sessions) == 0 {
			p.line(plain, "No agent has had a session yet.")
			return
		}
		rows := [][]string{{"ID", "CLIENT", "ACTIVE", "STATE", "GOAL"}}
		for _, s := range res.Sessions {
			rows = append(rows, []string{s.ID, cmp.Or(s.Agent, s.Client), when(s.Active), sessionState(s), fence.Clip(s.Goal, 60)})
		}
		p.table(rows)
	})
}

func sessionState(s api.Session) string {
	switch {
	case s.Ended:
		return "ended"
	case s.Flagged:
		return "read flagged text"
	case s.Tainted:
		return "tainted by " + fence.Clip(s.TaintedBy, 50)
	default:
		return "clean"
	}
}

func (a *app) sessionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "session", Short: "List agents' sessions, or clear one's taint",
		Example: "  memmoat session\n  memmoat session reset s12",
		Args:    cobra.NoArgs, RunE: a.listSessions,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "reset [ID]",
		Short: "Clear a session's taint, once you have started a new chat",
		Long: `Clear a session's taint: by default, that of the one last active.

memmoat cannot clear the agent's context. Start a new chat first, or the agent
still holds what it read, and is trusted all the same.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := a.meantSession(cmd, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return a.askAndShow(cmd, api.Reset, api.ResetRequest{Session: id}, func(p *printer, s api.Session) {
				p.line(good, "The session starts over as %s, untainted.", s.ID)
			})
		},
	})
	return cmd
}

func (a *app) goalCommand() *cobra.Command {
	var session string
	var drop bool
	cmd := &cobra.Command{
		Use:   "goal [TEXT]",
		Short: "Say what the agent's task is, or list the goals in force",
		Long: `Say what the agent's task is. The addresses and names in a goal are vouched for,
and calls that stray from it are flagged. It starts a new task.`,
		Example: `  memmoat goal "summarise my Q2 sales notes and mail them to dana@corp.example"`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 && !drop {
				return a.listSessions(cmd, nil)
			}
			if len(args) > 0 && drop {
				return errors.New("give either a goal or --clear")
			}
			if session, err = a.meantSession(cmd, session); err != nil {
				return err
			}
			return a.askAndShow(cmd, api.SetGoal, api.GoalRequest{Goal: strings.Join(args, " "), Session: session}, func(p *printer, res api.GoalResult) {
				p.line(good, "Session %s: %s", res.Session, res.Message)
			})
		},
	}
	cmd.Flags().StringVar(&session, "session", "", "the session's `id` (default: the one last active)")
	cmd.Flags().BoolVar(&drop, "clear", false, "end the task, and set no new goal")
	return cmd
}

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause [DURATION]",
		Short: "Let calls through unheld for a while (default 15m)",
		Long: `Let calls that would be held pass, for up to 24 hours. They are still logged,
taint is still tracked, and blocked tools and canaries stay blocked.`,
		Example: "  memmoat pause 10m\n  memmoat resume",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var length config.Duration
			if err := length.UnmarshalText([]byte(cmp.Or(strings.Join(args, ""), "15m"))); err != nil {
				return err
			}
			return a.pause(cmd, length.Duration)
		},
	}
}

func (a *app) unpauseCommand() *cobra.Command {
	return &cobra.Command{
		Use: "resume", Short: "End a pause", Example: "  memmoat resume", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.pause(cmd, 0) },
	}
}

func (a *app) pause(cmd *cobra.Command, length time.Duration) error {
	return a.askAndShow(cmd, api.Pause, api.PauseRequest{Seconds: int64(math.Ceil(length.Seconds()))}, func(p *printer, res api.PauseResult) {
		if res.Until.IsZero() {
			p.line(good, "memmoat holds calls again.")
		} else {
			p.line(warn, "Nothing is held until %s. `memmoat resume` ends that sooner.", when(res.Until))
		}
	})
}
