package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/moment"
)

func (a *app) quarantineCommand() *cobra.Command {
	list := func(cmd *cobra.Command, _ []string) error {
		req := api.MemoriesRequest{State: api.Quarantined, Below: true, Limit: api.MaxPage}
		return a.askAndShow(cmd, api.Memories, req, printQuarantine)
	}
	cmd := &cobra.Command{
		Use: "quarantine", Short: "Review flagged memories, and release or drop them", Args: cobra.NoArgs, RunE: list,
		Example: `  memmoat quarantine
  memmoat quarantine release m4k2x
  memmoat quarantine drop m7b9q`,
	}
	drop := a.forgetCommand()
	drop.Use, drop.Short, drop.Example, drop.PreRunE = "drop ID...", "Erase quarantined memories for good", "", a.checkSetAside
	cmd.AddCommand(&cobra.Command{Use: "list", Short: "List what is in quarantine, and why", Args: cobra.NoArgs, RunE: list},
		a.showMemoryCommand(), a.reviewCommand("release"), drop)
	return cmd
}

// checkSetAside keeps a mistyped id from erasing a memory that is in use.
func (a *app) checkSetAside(cmd *cobra.Command, ids []string) error {
	for _, id := range ids {
		res, err := a.ask(cmd, api.GetMemory, api.MemoryRef{ID: id})
		if err != nil {
			return err
		}
		if m := res.Memory; m.State != api.Quarantined && m.State != api.RolledBack {
			return fmt.Errorf("%s is %s, not quarantined, so nothing was erased: `memmoat forget` erases any memory", m.ID, m.State)
		}
	}
	return nil
}

func printQuarantine(p *printer, res api.MemoriesResult) {
	if len(res.Memories) == 0 {
		p.line(good, "Nothing is in quarantine.")
		return
	}
	for _, m := range res.Memories {
		p.line(bold, "%s  %s  from %s", m.ID, when(m.Written), m.Provenance.Origin)
		p.indented(1, warn, "%s", m.Reason)
		p.indented(1, plain, "%s", fence.Clip(cmp.Or(m.Text, "(checkpoint "+m.Key+")"), 300))
	}
	if res.Next != "" {
		p.line(warn, "These are the latest %d. More may appear as you settle them.", len(res.Memories))
	}
	p.line(dim, "Next: memmoat quarantine show ID, release ID or drop ID.")
}

// reviewCommand makes the command "release" or "approve".
func (a *app) reviewCommand(name string) *cobra.Command {
	approve, short := name == "approve", "Let memories be recalled, without raising their trust"
	if approve {
		short = "Trust memories as your own, so that their addresses vouch"
	}
	return &cobra.Command{Use: name + " ID...", Short: short, Args: cobra.MinimumNArgs(1), RunE: func(cmd *cobra.Command, ids []string) error {
		return a.askAndShow(cmd, api.ReviewMemories, api.ReviewMemoriesRequest{IDs: ids, Approve: approve}, func(p *printer, res api.MemoriesResult) {
			printMemories(p, res.Memories)
		})
	}}
}

func (a *app) traceCommand() *cobra.Command {
	return &cobra.Command{
		Use: "trace ID", Short: "Show what a memory came from, and what came from it", Args: cobra.ExactArgs(1),
		Example: `  memmoat trace m0fmj`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.askAndShow(cmd, api.Trace, api.MemoryRef{ID: args[0]}, func(p *printer, res api.TraceResult) {
				m := res.Memory
				p.line(bold, "%s (%s) %s", m.ID, m.Trust, summary(m))
				p.line(dim, "written %s in session %s, origin: %s", when(m.Written), m.Provenance.Session, m.Provenance.Origin)
				printFamily(p, "Ancestors: what its session had read", res.Ancestors, m.ID)
				printFamily(p, "Descendants: what was written after reading it", res.Descendants, m.ID)
				if res.More {
					p.line(dim, "Only the nearest %d are shown.", api.MaxPage)
				}
			})
		},
	}
}

func printFamily(p *printer, title string, relatives []api.Relative, id string) {
	p.line(plain, "")
	if p.line(bold, "%s", title); len(relatives) == 0 {
		p.indented(1, dim, "nothing")
	}
	printRelatives(p, relatives, id)
}

func printRelatives(p *printer, relatives []api.Relative, of string) {
	for _, r := range relatives {
		switch {
		case r.Of != of:
		case r.Memory == nil:
			p.indented(r.Depth, plain, "%s", r.Source)
		default:
			p.indented(r.Depth, plain, "%s (%s) %s", r.Memory.ID, r.Memory.Trust, summary(*r.Memory))
			printRelatives(p, relatives, r.Memory.ID)
		}
	}
}

func (a *app) taintCommand() *cobra.Command {
	var req api.TaintRequest
	cmd := &cobra.Command{
		Use:   "taint {ID | --session ID | --source NAME}",
		Short: "Quarantine all that came from a poisoned memory, session or source",
		Example: `  memmoat taint --source evil.example --preview
  memmoat taint m4k2x
  memmoat undo`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.ID = cmp.Or(args...)
			return a.askAndShow(cmd, api.Taint, req, printSweep)
		},
	}
	cmd.Flags().StringVar(&req.Session, "session", "", "the `id` of a session, such as s12")
	cmd.Flags().StringVar(&req.Source, "source", "", "any part of a source's `name`, such as a host, a path or a tool")
	bindPreview(cmd, &req.Preview)
	return cmd
}

func bindPreview(cmd *cobra.Command, preview *bool) {
	cmd.Flags().BoolVar(preview, "preview", false, "show what would be set aside, and change nothing")
	cmd.Flags().BoolVar(preview, "dry-run", false, "the same as --preview")
}

func (a *app) rollbackCommand() *cobra.Command {
	var req api.RollbackRequest
	cmd := &cobra.Command{
		Use:   "rollback TIME",
		Short: "Take memory back to a time",
		Long:  "Set aside every memory written after TIME, and bring back what those superseded.",
		Example: `  memmoat rollback --preview "2026-05-08 14:30"
  memmoat rollback 2h`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.To, err = moment.Ago(args[0]); err != nil {
				return err
			}
			return a.askAndShow(cmd, api.Rollback, req, printSweep)
		},
	}
	bindPreview(cmd, &req.Preview)
	return cmd
}

func printSweep(p *printer, sweep api.Sweep) {
	const shown = 50
	if len(sweep.Memories) > 0 {
		printMemories(p, sweep.Memories[:min(len(sweep.Memories), shown)])
	}
	switch {
	case sweep.ID != "":
		p.line(bold, "The %s set aside %d and brought back %d. Undo it with `memmoat undo %s`.", sweep.What, sweep.Count, sweep.Restored, sweep.ID)
	case sweep.Count == 0:
		p.line(plain, "The %s reaches no memory.", sweep.What)
	default:
		p.line(bold, "The %s would set aside %d and bring back %d. Nothing has changed.", sweep.What, sweep.Count, sweep.Restored)
	}
}

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "undo [ID]", Short: "Undo a taint or a rollback, by default the latest", Args: cobra.MaximumNArgs(1),
		Example: `  memmoat undo list
  memmoat undo`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.askAndShow(cmd, api.UndoSweep, api.UndoSweepRequest{ID: cmp.Or(args...)}, func(p *printer, sweep api.Sweep) {
				p.line(plain, "Undid the %s, which had set aside %d.", sweep.What, sweep.Count)
			})
		},
	}
	cmd.AddCommand(a.plainCommand("list", "List the taints and rollbacks that stand", api.Sweeps, func(p *printer, res api.SweepsResult) {
		if len(res.Sweeps) == 0 {
			p.line(plain, "There is nothing to undo.")
		}
		for _, sweep := range res.Sweeps {
			p.line(plain, "%s  %s  %s: %d set aside", sweep.ID, when(sweep.Time), sweep.What, sweep.Count)
		}
	}))
	return cmd
}
