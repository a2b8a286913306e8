package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/core"
	"memmoat/internal/embed"
	"memmoat/internal/llm"
)

// defaultBudget is the most that one command spends unasked, in US dollars.
const defaultBudget = 2.0

func (a *app) modelCommands() []*cobra.Command {
	model := &cobra.Command{
		Use: "model", Short: "Get an embedding model, and choose language models",
		Example: "  memmoat model pull\n  memmoat model list", Args: cobra.NoArgs, RunE: listSubcommands,
	}
	model.AddCommand(a.modelPullCommand(), a.modelListCommand(), a.modelUseCommand(), a.modelDropCommand())
	return []*cobra.Command{
		model, a.vaultCommand(), a.runCommand(), a.chatCommand(), a.sessionsCommand(), a.collabCommand(), a.secondOpinionCommand(), a.briefCommand(),
	}
}

// modelFlags are shared by the commands that call a language model.
type modelFlags struct {
	names  []string
	budget float64
}

func (f *modelFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.names, "model", nil, "use `PROVIDER[/MODEL]` instead of the config's models")
	cmd.Flags().Float64Var(&f.budget, "budget", defaultBudget, "spend at most so many US `dollars`")
}

func (a *app) chosenModels(f modelFlags) ([]llm.Model, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	if !(f.budget >= 0 && f.budget <= 1e6) {
		return nil, errors.New("--budget must be from 0 to 1000000 dollars")
	}
	return core.ModelSources(cfg).Chosen(f.names...)
}

// A lineup is what a set of models would do.
type lineup struct {
	Mode   llm.Mode    `json:"mode"`
	Models []llm.Model `json:"models"`
	Roles  []casting   `json:"roles"`
}

type casting struct {
	llm.Role
	Model string `json:"model"`
	Why   string `json:"why"`
}

func newLineup(models []llm.Model, budget float64) *lineup {
	if len(models) == 0 {
		return nil
	}
	l := &lineup{Mode: llm.DetectMode(models), Models: models}
	for _, role := range []llm.Role{llm.Conductor, llm.Worker, llm.Verifier, llm.Synthesiser} {
		if l.Mode != llm.Solo || role == llm.Worker {
			m, why := llm.Cast(role, models, budget)
			l.Roles = append(l.Roles, casting{role, m.String(), why})
		}
	}
	return l
}

type modelList struct {
	Embedding string  `json:"embedding,omitempty"`
	Chosen    *lineup `json:"chosen,omitempty"`
	// Unchosen providers have a key, but are sent nothing.
	Unchosen []string `json:"unchosen"`
	// Possible is the lineup if those were chosen too.
	Possible  *lineup  `json:"possible,omitempty"`
	Providers []string `json:"providers"`
}

func (a *app) modelListCommand() *cobra.Command {
	var flags modelFlags
	cmd := &cobra.Command{
		Use: "list", Short: "Show the mode, and which model would do what, and why", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			list, err := a.listModels(flags)
			if err != nil {
				return err
			}
			return a.show(list, list.print)
		},
	}
	flags.bind(cmd)
	return cmd
}

func (a *app) listModels(flags modelFlags) (modelList, error) {
	chosen, err := a.chosenModels(flags)
	if err != nil && !errors.Is(err, llm.ErrNoModel) {
		return modelList{}, err
	}
	sources := core.ModelSources(a.cfg)
	list := modelList{Chosen: newLineup(chosen, flags.budget), Providers: llm.Providers()}
	possible := slices.Clone(chosen)
	for _, name := range list.Providers {
		m, err := sources.Resolve(name)
		if err == nil && m.KeyFrom != "" && !slices.ContainsFunc(chosen, func(c llm.Model) bool { return c.Provider == name }) {
			list.Unchosen, possible = append(list.Unchosen, name), append(possible, m)
			list.Possible = newLineup(possible, flags.budget)
		}
	}
	embedder, err := embed.Configured(a.cfg.Home, sources)
	if embedder != nil {
		list.Embedding = embedder.ID()
	}
	return list, err
}

func (l modelList) print(p *printer) {
	if l.Embedding == "" {
		p.line(plain, "Embeddings: none, so recall matches words only. `memmoat model pull` adds meaning.")
	} else {
		p.line(plain, "Embeddings: %s", l.Embedding)
	}
	if l.Chosen != nil {
		l.Chosen.print(p)
	} else {
		p.line(plain, "No language model is chosen. `memmoat model use PROVIDER[/MODEL]` chooses one.")
		p.line(dim, "Providers: %s", strings.Join(l.Providers, ", "))
	}
	if l.Possible != nil {
		p.line(plain, "")
		p.line(warn, "Has a key but is not chosen, so is sent nothing: %s.", strings.Join(l.Unchosen, ", "))
		p.line(plain, "After `memmoat model use %s`:", strings.Join(l.Unchosen, " "))
		l.Possible.print(p)
	}
}

func (l *lineup) print(p *printer) {
	best := llm.Strongest(l.Models)
	size := fmt.Sprintf("up to %d nodes and %d workers", l.Mode.MaxNodes, l.Mode.MaxWorkers)
	if l.Mode == llm.Solo {
		size = "one agent"
	}
	p.line(bold, "Mode: %s (%s), since the strongest model, %s, is of the %s tier", l.Mode.Name, size, best, best.Tier)
	rows := [][]string{{"MODEL", "CONTEXT", "$/M IN, OUT", "KEY", "TIER"}}
	for _, m := range l.Models {
		rows = append(rows, []string{
			m.String(), strconv.Itoa(m.Context), fmt.Sprintf("%.3g, %.3g", m.PriceIn, m.PriceOut), cmp.Or(m.KeyFrom, "none"), fmt.Sprintf("%s (%s)", m.Tier, m.Basis),
		})
	}
	p.line(plain, "")
	p.table(rows)
	rows = [][]string{{"ROLE", "MODEL", "NEEDS", "WHY"}}
	for _, role := range l.Roles {
		needs := fmt.Sprintf("%s, %dk", role.MinTier, role.MinContext/1000)
		if role.Structured {
			needs += ", JSON"
		}
		rows = append(rows, []string{role.Name, role.Model, needs, role.Why})
	}
	p.line(plain, "")
	p.table(append(rows, []string{"run, chat", best.String(), "", "the strongest"}))
}
