package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/agent"
	"memmoat/internal/approval"
	"memmoat/internal/core"
	"memmoat/internal/fence"
	"memmoat/internal/llm"
	"memmoat/internal/mcp/transport"
)

// agentFlags are shared by the commands whose model has tools.
type agentFlags struct {
	modelFlags
	config, client string
}

func (f *agentFlags) bind(cmd *cobra.Command) {
	f.modelFlags.bind(cmd)
	cmd.Flags().StringVar(&f.config, "config", "", "offer the tools of the MCP servers in this client config `FILE`")
	cmd.Flags().StringVar(&f.client, "client", "", "offer the tools of the MCP servers of the client with this `NAME`")
	cmd.MarkFlagsMutuallyExclusive("config", "client")
}

func (a *app) runCommand() *cobra.Command {
	var flags agentFlags
	var resume string
	var background bool
	cmd := &cobra.Command{
		Use:   "run {AGENT.md | --resume SESSION} [TASK...]",
		Short: "Run an agent behind the firewall",
		Long: `Runs the agent that a Markdown file describes, with memmoat's memory tools and
those of --config or --client. Every step is kept, encrypted, so a run can be resumed.

Exit status 1 means that a call waits for you. Decide it, then resume.`,
		Example: `  memmoat run triage.md --config servers.json "Sort today's tickets"
  memmoat run triage.md --background
  memmoat run --resume k3x9 "Now close the duplicates"`,
		Args: func(_ *cobra.Command, args []string) error {
			if resume == "" && len(args) == 0 {
				return errors.New("name an agent file, or a session to --resume")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := untilSignal(cmd)
			defer stop()
			var file string
			if resume == "" {
				file, args = args[0], args[1:]
			}
			r, err := a.takeRun(cmd, flags, file, resume)
			if err != nil {
				return err
			}
			if background {
				return r.detach(ctx, strings.Join(args, " "))
			}
			return r.once(ctx, strings.Join(args, " "))
		},
	}
	flags.bind(cmd)
	cmd.Flags().StringVar(&resume, "resume", "", "go on with this `SESSION`")
	cmd.Flags().BoolVarP(&background, "background", "b", false, "print the session's id and go on apart from the terminal")
	return cmd
}

// A liveRun is a run or chat that this process has taken up.
type liveRun struct {
	*transcript
	run   agent.Run
	setup agent.Setup // the run's, with this process's flags
	model llm.Model
}

func (a *app) runs() (agent.Runs, error) {
	cfg, err := a.config()
	if err != nil {
		return agent.Runs{}, err
	}
	return agent.Runs{Dir: filepath.Join(cfg.Home, "runs"), Cipher: core.LocalCipher(cfg, "runs")}, nil
}

// takeRun starts a run of the agent file, or resumes one.
func (a *app) takeRun(cmd *cobra.Command, flags agentFlags, file, resume string) (*liveRun, error) {
	runs, err := a.runs()
	if err != nil {
		return nil, err
	}
	r := &liveRun{transcript: &transcript{app: a, runs: runs}}
	if resume == "" {
		r.setup, err = a.newSetup(cmd.Context(), cmd.Name(), file, flags)
	} else if r.run, err = findRun(runs, resume); err == nil {
		r.setup, err = resumedSetup(r.run.Setup(), flags, cmd.Flags().Changed("budget"))
	}
	if err != nil {
		return nil, err
	}
	if r.model, err = a.agentModel(r.setup, flags.modelFlags); err != nil {
		return nil, err
	}
	if r.setup.Model = r.model.String(); resume == "" {
		r.journal, r.run, err = runs.Create(r.setup)
	} else {
		r.journal, r.run, err = runs.Resume(r.run.ID, r.setup)
	}
	return r, err
}

func (a *app) newSetup(ctx context.Context, command, file string, flags agentFlags) (setup agent.Setup, err error) {
	setup = agent.Setup{Command: command, Agent: agent.Assistant(), Budget: flags.budget, Config: flags.config, Client: flags.client}
	if setup.Dir, err = os.Getwd(); err != nil || file == "" {
		return setup, err
	}
	backend, caller, err := a.dial(ctx)
	if err != nil {
		return setup, err
	}
	setup.Agent, err = agent.Load(ctx, backend.Connect(caller), backend.Connect(core.AsPerson(caller)), file)
	if err == nil && !setup.Agent.Reviewed {
		fmt.Fprintf(a.stderr, "memmoat: %s has changes that you have not reviewed, so this run starts tainted. See `memmoat drift %[1]s`, accept with `memmoat baseline %[1]s`.\n", fence.Line(file))
	}
	return setup, err
}

// resumedSetup applies the flags that were given, and returns to the run's folder.
func resumedSetup(setup agent.Setup, flags agentFlags, newBudget bool) (_ agent.Setup, err error) {
	if setup.Command == "collab" {
		return setup, errors.New("a collaboration cannot be resumed: `memmoat sessions logs` has its steps")
	}
	if newBudget {
		setup.Budget = flags.budget
	}
	if flags.client != "" {
		setup.Config, setup.Client = "", flags.client
	}
	if flags.config != "" {
		setup.Client = ""
		setup.Config, err = filepath.Abs(flags.config)
	}
	return setup, errors.Join(err, os.Chdir(setup.Dir))
}

// agentModel takes the flag's model, or else the run's, the agent file's or the
// strongest. A file can only pick among the providers that the person chose.
func (a *app) agentModel(setup agent.Setup, flags modelFlags) (llm.Model, error) {
	if flags.names == nil && setup.Model != "" {
		flags.names = []string{setup.Model}
	}
	models, err := a.chosenModels(flags)
	if err != nil {
		return llm.Model{}, err
	}
	wanted, _, _ := strings.Cut(strings.ToLower(setup.Agent.Model), "/")
	switch {
	case flags.names != nil || wanted == "":
	case slices.ContainsFunc(models, func(m llm.Model) bool { return m.Provider == wanted }):
		return core.ModelSources(a.cfg).Resolve(setup.Agent.Model)
	default:
		return llm.Model{}, fmt.Errorf("the agent file asks for %q, which is not a provider that you chose: run `memmoat model use PROVIDER`, or pass --model", setup.Agent.Model)
	}
	return llm.Strongest(models), nil
}

// agentHost connects agents to the core and to the setup's servers, which do
// not inherit the models' keys. ask, if set, replaces the desktop's dialog.
func (t *transcript) agentHost(ctx context.Context, setup agent.Setup, models []llm.Model, ask approval.Asker) (agent.Host, error) {
	backend, caller, err := t.dial(ctx)
	if err != nil {
		return agent.Host{}, err
	}
	servers, err := t.offeredServers(setup.Config, setup.Client)
	if err != nil {
		return agent.Host{}, err
	}
	for i := range servers {
		if command, ok := servers[i].Dialer.(transport.Command); ok {
			for _, m := range models {
				command.Env = slices.Concat([]string{m.KeyVariable() + "="}, command.Env)
			}
			servers[i].Dialer = command
		}
	}
	options := t.endpointOptions(backend, caller, servers)
	if ask == nil {
		ask = options.Ask
	}
	options.Ask = t.announceHold(ask)
	return agent.Host{Connect: backend.Connect, Caller: caller, MCP: options}, nil
}

func (r *liveRun) open(ctx context.Context, ask approval.Asker) (*agent.Chat, error) {
	host, err := r.agentHost(ctx, r.setup, []llm.Model{r.model}, ask)
	if err != nil {
		return nil, err
	}
	chat, err := host.Chat(ctx, r.run, r.model, r.record)
	if err == nil && !r.json {
		chat.OnText = r.stream
	}
	return chat, err
}

// once runs one turn.
func (r *liveRun) once(ctx context.Context, text string) error {
	chat, err := r.open(ctx, nil)
	if err != nil {
		return r.end(ctx, agent.Failed, err)
	}
	defer chat.Close()
	if err := chat.Ask(ctx, text); err != nil {
		return r.end(ctx, agent.Failed, err)
	}
	report, err := chat.Reply(ctx)
	if err := r.end(ctx, report.State, err); err != nil {
		if report.Answer != "" { // it was paid for, and with --json it has not been shown
			err = errors.Join(err, r.show(report, func(*printer) {}))
		}
		return fmt.Errorf("%w\nTo go on: memmoat run --resume %s", err, r.run.ID)
	}
	r.footer(report.Trust, report.Cost, report.Held)
	if err := r.show(report, func(*printer) {}); err != nil || report.State != agent.Held {
		return err
	}
	r.say("Decide, then go on with: memmoat run --resume %s", r.run.ID)
	return errFindings
}

// detach asks the question here, where it is known who asks, and leaves the
// answering to a process of its own.
func (r *liveRun) detach(ctx context.Context, text string) error {
	chat, err := r.open(ctx, nil)
	if err == nil {
		err = chat.Ask(ctx, text)
	}
	if err := r.end(ctx, agent.Interrupted, err); err != nil {
		return err
	}
	if err := r.runs.Detach(ctx, r.run.ID, "run", "--home", r.cfg.Home, "--resume", r.run.ID); err != nil {
		return err
	}
	r.say("Running in the background. Follow it with: memmoat sessions logs -f %s", r.run.ID)
	return r.show(map[string]string{"session": r.run.ID}, func(p *printer) { p.line(plain, "%s", r.run.ID) })
}
