package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/agent"
	"memmoat/internal/collab"
	"memmoat/internal/fence"
	"memmoat/internal/llm"
	"memmoat/internal/secret"
)

func (a *app) collabCommand() *cobra.Command {
	var flags agentFlags
	cmd := &cobra.Command{
		Use:   "collab TASK...",
		Short: "Have a team of models plan, do, check and answer a task",
		Long: `A conductor plans the steps, workers do them in parallel, a verifier checks each,
and a synthesiser answers. "memmoat model list" shows who takes which role.

Exit status 1 means that a step failed, was skipped, or has a call that waits for you.`,
		Example: `  memmoat collab --budget 0.50 --config servers.json "Compare the three vendors' terms"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := untilSignal(cmd)
			defer stop()
			return a.collaborate(ctx, flags, strings.TrimSpace(strings.Join(args, " ")))
		},
	}
	flags.bind(cmd)
	return cmd
}

func (a *app) collaborate(ctx context.Context, flags agentFlags, task string) error {
	if task == "" {
		return errors.New("the task is empty")
	}
	models, err := a.chosenModels(flags.modelFlags)
	if err != nil {
		return err
	}
	setup, err := a.newSetup(ctx, "collab", "", flags)
	if err != nil {
		return err
	}
	name, _ := secret.Redact(task)
	setup.Agent, setup.Model = agent.Definition{Name: fence.Clip(name, progressWidth)}, llm.Strongest(models).String()
	t := &transcript{app: a}
	if t.runs, err = a.runs(); err != nil {
		return err
	}
	host, err := t.agentHost(ctx, setup, models, nil)
	if err != nil {
		return err
	}
	if t.journal, _, err = t.runs.Create(setup); err != nil {
		return err
	}
	team := collab.NewTeam(host, t.journal.ID, models, flags.budget)
	team.Record = t.record
	t.say("Mode: %s", team.Mode.Name)
	result, err := team.Run(ctx, task)
	err = t.end(ctx, result.State(), err)
	showErr := a.show(result, func(p *printer) { printCollaboration(p, result) })
	t.footer(result.Trust, result.Cost, nil)
	if err = errors.Join(err, showErr); err == nil && result.State() != agent.Done {
		return errFindings
	}
	return err
}

// printCollaboration prints the answer or, without one, the work that was paid for.
func printCollaboration(p *printer, result collab.Result) {
	if result.Answer != "" {
		p.block(result.Answer)
		return
	}
	for _, step := range result.Steps {
		if step.Output != "" {
			p.line(bold, "%s (%s)", step.ID, step.Status)
			p.quote(step.Output)
		}
	}
}
