package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/handoff"
)

func (a *app) handoffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "handoff",
		Short:   "Carry a task's state to the next session",
		Example: "  memmoat handoff write notes.md\n  memmoat handoff resume",
		Long: `A handoff is Markdown that passes the write gate, is kept in the store, and is
copied to an editable ` + handoff.FileName + `. Only the gated version is ever resumed.

` + handoff.Template,
		Args: cobra.NoArgs,
		RunE: listSubcommands,
	}
	cmd.AddCommand(a.handoffWriteCommand(), a.handoffResumeCommand(), a.handoffLogCommand(), a.handoffRollbackCommand())
	return cmd
}

// atDesk connects as the agent, never as the person: an agent's shell may be running this.
func (a *app) atDesk(run func(*cobra.Command, handoff.Desk, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dir, err := os.Getwd()
		if err != nil {
			return err
		}
		backend, caller, err := a.dial(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd, handoff.At(backend.Connect(caller), dir), args)
	}
}

func (a *app) handoffWriteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "write [FILE]",
		Short: "Pass a handoff through the gate, and checkpoint the work tree",
		Long: `Take a handoff from FILE, from standard input, or else from ` + handoff.FileName + `. The gate
refuses flagged text and external addresses that nobody vouched for, with exit
status 1, and keeps the draft. The checkpoint is a git commit of the work tree
that touches neither your branch nor your index.

` + handoff.Template,
		Args: cobra.MaximumNArgs(1),
		RunE: a.atDesk(func(cmd *cobra.Command, desk handoff.Desk, args []string) error {
			draft, err := a.handoffDraft(desk, args)
			if err != nil {
				return err
			}
			written, err := desk.Write(cmd.Context(), draft)
			if err != nil {
				return err
			}
			return cmp.Or(a.show(written, func(p *printer) { p.block(written.String()) }), findingsIf(!written.Persisted))
		}),
	}
}

func (a *app) handoffDraft(desk handoff.Desk, args []string) (draft handoff.Draft, _ error) {
	source := append(args, "-")[0]
	if len(args) > 0 || !isTerminal(a.stdin) {
		content, err := a.readWhole(source)
		if err != nil {
			return draft, err
		}
		if draft.Text, err = asText("the handoff", content); err != nil {
			return draft, err
		}
		if !isStream(source) {
			draft.Path = source
		}
	}
	if len(args) > 0 || strings.TrimSpace(draft.Text) != "" {
		return draft, nil
	}
	draft, err := desk.FileDraft()
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s: name a FILE or pipe the text in; `memmoat handoff --help` shows the form", handoff.FileName)
	}
	return draft, err
}

func (a *app) handoffResumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Print the next step and the last gated handoff",
		Long: `Print "resuming: <next step>" and the last gated handoff, fenced. Exit status 1
means that ` + handoff.FileName + ` was edited behind the gate; that edit is not printed.`,
		Args: cobra.NoArgs,
		RunE: a.atDesk(func(cmd *cobra.Command, desk handoff.Desk, _ []string) error {
			r, err := desk.Resume(cmd.Context())
			if err != nil {
				return err
			}
			return cmp.Or(a.show(r, func(p *printer) { p.block(handoff.Resumed(r)) }), findingsIf(r.Edit != nil))
		}),
	}
}

func (a *app) handoffLogCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List this project's handoffs and checkpoints",
		Args:  cobra.NoArgs,
		RunE: a.atDesk(func(cmd *cobra.Command, desk handoff.Desk, _ []string) error {
			log, err := desk.Log(cmd.Context(), limit)
			if err != nil {
				return err
			}
			return a.show(log, func(p *printer) {
				if len(log.Handoffs) == 0 {
					p.line(plain, "This project has no handoff yet.")
					return
				}
				rows := [][]string{{"ID", "TIME", "KIND", "TRUST", "CHECKPOINT", "NEXT STEP"}}
				for _, entry := range log.Handoffs {
					rows = append(rows, handoff.Row(entry))
				}
				p.table(rows)
			})
		}),
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "show this many")
	return cmd
}

func (a *app) handoffRollbackCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rollback [ID]",
		Short: "Take the handoff and the work tree back to a checkpoint",
		Long: `Go back to an entry of the log, by default the last. The present state is saved
first, as an entry of its own, so a rollback can be undone. Your branch, your
index, ignored files and clients' settings stay as they are.`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.atDesk(func(cmd *cobra.Command, desk handoff.Desk, args []string) (err error) {
			var id int64
			if len(args) > 0 {
				if id, err = handoffID(cmd, desk, args[0]); err != nil {
					return err
				}
			}
			rolled, err := desk.Rollback(cmd.Context(), id)
			if err != nil {
				return err
			}
			return a.show(rolled, func(p *printer) { p.block(rolled.String()) })
		}),
	}
}

// handoffID takes either column of the log: an ID, or the start of a checkpoint's hash.
func handoffID(cmd *cobra.Command, desk handoff.Desk, name string) (int64, error) {
	const shortestHash = 7
	if len(name) >= shortestHash {
		log, err := desk.Log(cmd.Context(), handoff.MaxLog)
		if err != nil {
			return 0, err
		}
		for _, entry := range log.Handoffs {
			if strings.HasPrefix(entry.Commit, strings.ToLower(name)) {
				return entry.ID, nil
			}
		}
	}
	id, err := strconv.ParseInt(name, 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%q is no ID or checkpoint in `memmoat handoff log`", name)
	}
	return id, nil
}
