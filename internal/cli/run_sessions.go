package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/agent"
	"memmoat/internal/fence"
)

func (a *app) sessionsCommand() *cobra.Command {
	var limit int
	var follow bool
	list := &cobra.Command{
		Use: "list", Short: "List runs, chats and collaborations, the latest first", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listRuns(limit) },
	}
	withRun := func(use, short string, do func(cmd *cobra.Command, runs agent.Runs, id string) error) *cobra.Command {
		return &cobra.Command{Use: use + " SESSION", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			runs, err := a.runs()
			if err != nil {
				return err
			}
			id, err := runs.Find(args[0])
			if err != nil {
				return err
			}
			return do(cmd, runs, id)
		}}
	}
	logs := withRun("logs", "Show what was said and done", func(cmd *cobra.Command, runs agent.Runs, id string) error {
		run, err := runs.Read(id)
		if err != nil {
			return err
		}
		return runs.Replay(cmd.Context(), run, follow, a.showRunEvent)
	})
	logs.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the session ends")
	kill := withRun("kill", "Stop a running session, which can be resumed", func(cmd *cobra.Command, runs agent.Runs, id string) error {
		if err := runs.Kill(cmd.Context(), id); err != nil {
			return err
		}
		return a.show(map[string]string{"stopped": id}, func(p *printer) { p.line(good, "Stopped %s.", id) })
	})
	remove := withRun("rm", "Delete a session's journal", func(_ *cobra.Command, runs agent.Runs, id string) error {
		if err := runs.Remove(id); err != nil {
			return err
		}
		return a.show(map[string]string{"deleted": id}, func(p *printer) { p.line(good, "Deleted %s.", id) })
	})

	cmd := &cobra.Command{
		Use: "sessions", Short: "List, follow and stop the agents that memmoat runs",
		Example: "  memmoat sessions\n  memmoat sessions logs ID", Args: cobra.NoArgs, RunE: list.RunE,
	}
	for _, c := range []*cobra.Command{cmd, list} {
		c.Flags().IntVar(&limit, "limit", 20, "list at most so many")
	}
	cmd.AddCommand(list, logs, kill, remove)
	return cmd
}

func findRun(runs agent.Runs, prefix string) (agent.Run, error) {
	id, err := runs.Find(prefix)
	if err != nil {
		return agent.Run{}, err
	}
	return runs.Read(id)
}

type runSummary struct {
	ID      string      `json:"id"`
	State   agent.State `json:"state"`
	PID     int         `json:"pid,omitzero"`
	Command string      `json:"command"`
	Agent   string      `json:"agent"`
	Model   string      `json:"model"`
	Active  time.Time   `json:"active"`
}

func (a *app) listRuns(limit int) error {
	runs, err := a.runs()
	if err != nil {
		return err
	}
	ids, err := runs.IDs()
	if err != nil {
		return err
	}
	var list []runSummary
	rows := [][]string{{"SESSION", "STATE", "ACTIVE", "COMMAND", "MODEL", "AGENT"}}
	for _, id := range ids[:max(0, min(limit, len(ids)))] {
		summary := runSummary{ID: id, State: "damaged"}
		if run, err := runs.Read(id); err == nil {
			state, process := run.State()
			setup := run.Setup()
			summary = runSummary{id, state, process.PID, setup.Command, setup.Agent.Name, setup.Model, run.Events[len(run.Events)-1].Time}
		}
		list = append(list, summary)
		rows = append(rows, []string{id, string(summary.State), when(summary.Active), summary.Command, summary.Model, fence.Clip(summary.Agent, 50)})
	}
	return a.show(map[string][]runSummary{"sessions": list}, func(p *printer) {
		if len(list) == 0 {
			p.line(dim, "No sessions yet. `memmoat run`, `chat` and `collab` start them.")
			return
		}
		p.table(rows)
	})
}

// showRunEvent prints an event, without credentials.
func (a *app) showRunEvent(event agent.Event) error {
	event = event.Redacted()
	return a.show(event, func(p *printer) {
		head := when(event.Time)
		if event.Step != "" {
			head += " [" + event.Step + "]"
		}
		switch {
		case event.Setup != nil:
			p.line(dim, "%s %s with %s, as process %d", head, event.Setup.Command, event.Setup.Model, event.Process.PID)
		case event.Turn != nil:
			p.line(bold, "%s %s", head, cmp.Or(event.Turn.Author, "prompt"))
			if event.Turn.Text != "" {
				p.quote(event.Turn.Text)
			}
			for _, call := range event.Turn.Calls {
				p.indented(1, plain, "→ %s %s", call.Name, call.Args)
			}
		case event.Outcome != nil:
			p.line(bold, "%s %s %s", head, event.Outcome.Tool, map[bool]string{false: "returned", true: "failed"}[event.Outcome.Failed])
			p.quote(event.Outcome.Text)
		default:
			p.line(dim, "%s %s", head, strings.Trim(string(event.End)+": "+event.Note, ": "))
		}
	})
}

// quote prints text so that none of its lines can pass for one of memmoat's.
func (p *printer) quote(text string) {
	p.block("  | " + strings.ReplaceAll(strings.TrimRight(fence.Block(text), "\n"), "\n", "\n  | "))
}
