package cli

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
)

func (a *app) checkpointCommand() *cobra.Command {
	list := func(cmd *cobra.Command, args []string) error {
		return a.actAndShow(cmd, false, api.Checkpoints, api.CheckpointsRequest{Name: cmp.Or(args...), Limit: api.MaxPage}, func(p *printer, res api.MemoriesResult) {
			if len(res.Memories) == 0 {
				p.line(plain, "No checkpoints.")
				return
			}
			printMemories(p, res.Memories)
		})
	}
	cmd := &cobra.Command{
		Use: "checkpoint", Short: "Save, list and resume an agent's state", Args: cobra.NoArgs, RunE: list,
		Example: `  echo '{"state": {"step": 3}, "messages": []}' | memmoat checkpoint save migration
  memmoat checkpoint resume migration --json`,
	}
	var id string
	resume := &cobra.Command{
		Use: "resume [NAME]", Short: "Print the latest checkpoint", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req := api.ResumeCheckpointRequest{ID: id, Name: cmp.Or(args...)}
			return a.actAndShow(cmd, !isTerminal(a.stdout), api.ResumeCheckpoint, req, func(p *printer, c api.Checkpoint) { p.block(c.Text) })
		},
	}
	resume.Flags().StringVar(&id, "id", "", "an earlier version, by its `id`")
	cmd.AddCommand(&cobra.Command{
		Use: "save NAME [FILE]", Short: `Save a JSON object with "state", "messages" and "note", from FILE or standard input`,
		Args: cobra.RangeArgs(1, 2), RunE: a.saveCheckpoint,
	}, &cobra.Command{
		Use: "list [NAME]", Short: "List checkpoints, or the versions of one", Args: cobra.MaximumNArgs(1), RunE: list,
	}, resume)
	return cmd
}

func (a *app) saveCheckpoint(cmd *cobra.Command, args []string) error {
	text, err := a.readInput(cmp.Or(cmp.Or(args[1:]...), "-"))
	if err != nil {
		return err
	}
	var saved api.Checkpoint // what `resume --json` prints can be saved again
	if err := json.Unmarshal([]byte(text), &saved, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
		const form = `a checkpoint is a JSON object with "state", "messages" and "note"`
		if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
			return fmt.Errorf("%s: the value at %.80q does not fit", form, mismatch.JSONPointer)
		}
		return fmt.Errorf("%s: %w", form, err)
	}
	saved.Name = args[0]
	return a.storeAndShow(cmd, true, api.SaveCheckpoint, saved.CheckpointRequest)
}
