package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/agent"
	"memmoat/internal/api"
	"memmoat/internal/collab"
	"memmoat/internal/fence"
	"memmoat/internal/llm"
	"memmoat/internal/moment"
)

// toolless returns a team that has no tools and keeps no journal.
func (a *app) toolless(cmd *cobra.Command, flags modelFlags) (*collab.Team, error) {
	models, err := a.chosenModels(flags)
	if err != nil {
		return nil, err
	}
	backend, caller, err := a.dial(cmd.Context())
	if err != nil {
		return nil, err
	}
	return collab.NewTeam(agent.Host{Connect: backend.Connect, Caller: caller}, cmd.Name()+"-"+rand.Text(), models, flags.budget), nil
}

func (a *app) secondOpinionCommand() *cobra.Command {
	var flags modelFlags
	var limit int
	cmd := &cobra.Command{
		Use:   "review",
		Short: "Get a model's second opinion on held calls, quarantined memories and drift",
		Long: `Shows each item, alone and without tools, to the verifier's model. It can warn.
It cannot approve, and no warning is no proof: the item may have talked it round.

Exit status 1 means a warning, and 2 that an item got no opinion.`,
		Args:    cobra.NoArgs,
		Example: `  memmoat review --limit 10 --budget 0.5`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			team, err := a.toolless(cmd, flags)
			if err != nil {
				return err
			}
			person, err := a.person(cmd.Context())
			if err != nil {
				return err
			}
			items, err := collab.Waiting(cmd.Context(), person, team.Host.Caller.Dir)
			if err != nil {
				return err
			}
			shown := items[:max(0, min(limit, len(items)))]
			return a.showOpinions(team.Review(cmd.Context(), shown), len(items)-len(shown))
		},
	}
	flags.bind(cmd)
	cmd.Flags().IntVar(&limit, "limit", 50, "review at most so many items")
	return cmd
}

func (a *app) showOpinions(opinions []collab.Opinion, left int) error {
	err := a.show(map[string]any{"opinions": opinions, "unreviewed": left}, func(p *printer) {
		for _, o := range opinions {
			p.line(bold, "%s %s: %s", o.Kind, o.ID, o.Why)
			switch {
			case o.Warning != "":
				p.indented(1, bad, "The model warns: %s", o.Warning)
			case o.Error != "":
				p.indented(1, warn, "No opinion: %s", o.Error)
			default:
				p.indented(1, plain, "No warning, which is not an approval.")
			}
		}
		if left > 0 {
			p.line(warn, "%d more were not reviewed: raise --limit.", left)
		} else if len(opinions) == 0 {
			p.line(good, "Nothing waits for you.")
		}
	})
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(opinions, func(o collab.Opinion) bool { return o.Error != "" }):
		return errors.New("some items got no opinion")
	case slices.ContainsFunc(opinions, func(o collab.Opinion) bool { return o.Warning != "" }):
		return errFindings
	}
	return nil
}

func (a *app) briefCommand() *cobra.Command {
	var flags modelFlags
	var since string
	var save bool
	cmd := &cobra.Command{
		Use:   "brief",
		Short: "Sum up recent memories and events",
		Long:  "With no language model chosen, lists them instead.",
		Args:  cobra.NoArgs,
		Example: `  memmoat brief
  memmoat brief --since 7d --save`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			from, err := moment.Ago(since)
			if err != nil {
				return err
			}
			person, err := a.person(cmd.Context())
			if err != nil {
				return err
			}
			recent, err := collab.Gather(cmd.Context(), person, from)
			if err != nil {
				return err
			}
			team, err := a.toolless(cmd, flags)
			if errors.Is(err, llm.ErrNoModel) && !save || len(recent.Memories)+len(recent.Events) == 0 {
				return a.show(recent, func(p *printer) { printRecent(p, recent, from) })
			}
			if err != nil {
				return err
			}
			brief, err := team.Brief(cmd.Context(), recent, save)
			if err != nil {
				return err
			}
			return a.show(brief, func(p *printer) { printBrief(p, brief) })
		},
	}
	flags.bind(cmd)
	cmd.Flags().StringVar(&since, "since", "24h", "look back to a `time`, or so far, such as 7d")
	cmd.Flags().BoolVar(&save, "save", false, "also remember the brief")
	return cmd
}

func printBrief(p *printer, brief collab.Brief) {
	p.quote(brief.Text)
	note := fmt.Sprintf("Written by a model. Trust: %s", brief.Trust)
	if brief.Trust == api.TrustNone {
		note += ", like some of what it read"
	}
	if p.line(dim, "%s.", note); brief.Saved != nil {
		p.line(dim, "%s", brief.Saved.Message)
	}
}

func printRecent(p *printer, recent collab.Recent, since time.Time) {
	p.line(bold, "Since %s: memories %d, notable events %d.", when(since), len(recent.Memories), len(recent.Events))
	var rows [][]string
	for _, m := range recent.Memories {
		rows = append(rows, []string{when(m.Written), m.ID, string(m.Trust), fence.Clip(m.Text, 100)})
	}
	for _, e := range recent.Events {
		rows = append(rows, []string{when(e.Time), string(e.Kind), e.Outcome, fence.Clip(e.Subject+": "+e.Detail, 100)})
	}
	p.table(rows)
}
