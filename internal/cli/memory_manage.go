package cli

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/moment"
)

func (a *app) memoryCommand() *cobra.Command {
	cmd := a.listMemoriesCommand()
	cmd.Use, cmd.Short = "memory", "List, show, revise, pin, tag and tidy memories"
	cmd.Example = `  memmoat memory --trust user
  memmoat memory show m4k2x
  memmoat memory approve m4k2x`
	cmd.AddCommand(a.listMemoriesCommand(), a.showMemoryCommand(), a.reviseCommand(), a.reviewCommand("approve"))
	cmd.AddCommand(a.updateCommands()...)
	cmd.AddCommand(a.upkeepCommands()...)
	return cmd
}

func (a *app) listMemoriesCommand() *cobra.Command {
	req := api.MemoriesRequest{Below: true}
	cmd := &cobra.Command{Use: "list", Short: "List memories, latest first", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a.onlyLooks = true
		return a.actAndShow(cmd, false, api.Memories, req, func(p *printer, res api.MemoriesResult) {
			switch {
			case len(res.Memories) > 0:
				printMemories(p, res.Memories)
			case req.Namespace != "" || req.Trust != "" || len(req.Tags)+req.Offset > 0:
				p.line(plain, "No memory matches.")
			default:
				p.line(plain, "No memories. Add one with `memmoat remember TEXT`.")
			}
			if res.Next != "" {
				p.line(dim, "There may be more: add --offset %d.", req.Offset+len(res.Memories))
			}
		})
	}
	bindSelection(cmd, &req.Selection, api.DefaultListLimit)
	cmd.Flags().BoolVar(&req.All, "all", false, "also superseded, expired, quarantined and rolled back ones")
	return cmd
}

func printMemories(p *printer, memories []api.Memory) {
	rows := [][]string{{"ID", "TRUST", "DATE", "ORIGIN", "TEXT"}}
	for _, m := range memories {
		rows = append(rows, []string{m.ID, string(m.Trust), m.Time.Local().Format(time.DateOnly), fence.Clip(m.Provenance.Origin, 32), summary(m)})
	}
	p.table(rows)
}

// summary is a memory's text on one short line, after what is special about it.
func summary(m api.Memory) string {
	var notes []string
	for _, note := range []struct {
		applies bool
		text    string
	}{
		{m.Checkpoint, "checkpoint " + m.Key}, {m.Namespace != "", m.Namespace}, {m.State != api.Active, string(m.State)},
		{!m.Expires.IsZero() && m.Expires.Before(time.Now()), "expired"}, {m.Pinned, "pinned"}, {m.Faded, "faded"},
	} {
		if note.applies {
			notes = append(notes, note.text)
		}
	}
	if len(notes) == 0 {
		return fence.Clip(m.Text, 80)
	}
	return "(" + strings.Join(notes, ", ") + ") " + fence.Clip(m.Text, 80)
}

func (a *app) showMemoryCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show a memory with its provenance and history", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.onlyLooks = true
			return a.actAndShow(cmd, false, api.GetMemory, api.MemoryRef{ID: args[0]}, printMemory)
		},
	}
}

func printMemory(p *printer, res api.MemoryResult) {
	m := res.Memory
	var rows [][]string
	add := func(applies bool, name, value string) {
		if applies && value != "" {
			rows = append(rows, []string{name, value})
		}
	}
	add(true, "id", m.ID)
	add(true, "trust", string(m.Trust))
	add(true, "state", string(m.State))
	add(true, "reason", m.Reason)
	add(true, "superseded by", m.SupersededBy)
	add(true, "origin", m.Provenance.Origin)
	add(true, "agent", m.Provenance.Agent)
	add(true, "session", m.Provenance.Session+", after "+counted(int(m.Provenance.Reads), "read"))
	add(true, "written", when(m.Written))
	add(!m.Time.Equal(m.Written), "time", when(m.Time))
	add(!m.Expires.IsZero(), "expires", when(m.Expires))
	add(true, "namespace", m.Namespace)
	add(true, "key", m.Key)
	add(true, "tags", strings.Join(m.Tags, ", "))
	add(!m.Shared, "private", "yes")
	add(m.Pinned, "pinned", "yes")
	p.table(rows)
	p.block("\n" + m.Text + "\n" + string(m.Value))
	if len(res.History) > 0 {
		p.block("\nEarlier versions:")
		printMemories(p, res.History)
	}
}

func (a *app) updateCommands() []*cobra.Command {
	command := func(use, short string, args cobra.PositionalArgs, fill func(*api.UpdateMemoryRequest, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			req := api.UpdateMemoryRequest{ID: args[0]}
			if err := fill(&req, args[1:]); err != nil {
				return err
			}
			return a.actAndShow(cmd, false, api.UpdateMemory, req, func(p *printer, m api.Memory) { p.line(plain, "Updated %s.", m.ID) })
		}}
	}
	pin := func(pinned bool) func(*api.UpdateMemoryRequest, []string) error {
		return func(req *api.UpdateMemoryRequest, _ []string) error {
			req.Pinned = &pinned
			return nil
		}
	}
	return []*cobra.Command{
		command("pin ID", "Rank a memory higher, and never let it fade", cobra.ExactArgs(1), pin(true)),
		command("unpin ID", "Take a pin off", cobra.ExactArgs(1), pin(false)),
		command("tag ID [TAG...]", "Set a memory's tags", cobra.MinimumNArgs(1), func(req *api.UpdateMemoryRequest, tags []string) error {
			req.Tags = new(strings.FieldsFunc(strings.Join(tags, ","), func(r rune) bool { return r == ',' })) // as --tag does
			return nil
		}),
		command("expire ID {TIME | 30d | never}", "Set when a memory stops being recalled", cobra.ExactArgs(2), func(req *api.UpdateMemoryRequest, args []string) error {
			if strings.TrimSpace(args[0]) == "" {
				return errors.New("the time is empty: give one, or never")
			}
			expires, err := moment.Ahead(args[0])
			req.Expires = &expires
			return err
		}),
	}
}

// plainCommand runs an operation that takes nothing.
func (a *app) plainCommand[Res any](use, short string, op api.Op[api.Empty, Res], text func(*printer, Res)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		stop := a.showElapsed(short)
		res, err := a.ask(cmd, op, api.Empty{})
		if stop(); err != nil {
			return err
		}
		return a.show(res, func(p *printer) { text(p, res) })
	}}
}

func (a *app) upkeepCommands() []*cobra.Command {
	return []*cobra.Command{
		a.plainCommand("namespaces", "List the namespaces that hold memories", api.Namespaces, func(p *printer, res api.NamespacesResult) {
			for _, name := range res.Namespaces {
				p.line(plain, "%s", cmp.Or(name, "(default)"))
			}
		}),

		a.plainCommand("stats", "Count memories", api.MemoryStats, func(p *printer, res api.MemoryStatsResult) {
			var rows [][]string
			for _, trust := range []api.Trust{api.TrustUser, api.TrustAgent, api.TrustNone} {
				rows = append(rows, []string{"active, " + string(trust), strconv.Itoa(res.ByTrust[trust])})
			}
			for _, state := range []api.MemoryState{api.Superseded, api.Quarantined, api.RolledBack} {
				rows = append(rows, []string{string(state), strconv.Itoa(res.ByState[state])})
			}
			p.table(append(rows, []string{"checkpoints", strconv.Itoa(res.Checkpoints)}))
		}),

		a.plainCommand("consolidate", "Fold duplicates, and let unused memories sink", api.Consolidate, func(p *printer, res api.ConsolidateResult) {
			p.line(plain, "Examined %d: %d folded, %d faded, %d revived. Nothing was deleted.", res.Examined, res.Folded, res.Faded, res.Revived)
		}),

		a.plainCommand("reindex", "Build the search index anew", api.Reindex, func(p *printer, _ api.Empty) { p.line(plain, "The index is rebuilt.") }),
		{Use: "embed", Short: "Give every memory a vector now", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			res, err := a.embedAll(cmd)
			if err != nil {
				return err
			}
			return a.show(res, func(p *printer) {
				if res.Model == "" {
					p.line(plain, "There is no embedding model. Get one with `memmoat model pull`.")
				} else {
					p.line(plain, "Every memory has a vector from %s.", res.Model)
				}
			})
		}},
	}
}

func (a *app) embedAll(cmd *cobra.Command) (api.EmbedResult, error) {
	defer a.progress("")
	for {
		res, err := a.ask(cmd, api.EmbedPending, api.Empty{})
		if err != nil || res.Pending == 0 {
			return res, err
		}
		a.progress("Embedding: %d to go", res.Pending)
	}
}
