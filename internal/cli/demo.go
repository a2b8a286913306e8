package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"memmoat/internal/demo"
)

func (a *app) demoCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch attacks on an agent's memory land, and then be stopped",
		Example: "  memmoat demo",
		Long: `Play a sleeper attack, poisoned tools and a worm on a scripted agent that believes
all it reads. It runs real processes in a throwaway folder, offline, and touches
none of your files or settings. It fails if anything it says did not happen.`,
		Args: cobra.NoArgs,
		RunE: a.runDemo,
	}
	cmd.AddCommand(&cobra.Command{
		Use: "server FOLDER", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return demo.Serve(args[0], a.stdin, a.stdout) },
	})
	return []*cobra.Command{cmd}
}

func (a *app) runDemo(cmd *cobra.Command, _ []string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(cmd)
	defer stop()
	var unshown error
	tell := func(line demo.Line) {
		unshown = cmp.Or(unshown, a.show(line, func(p *printer) { printDemoLine(p, line) }))
	}
	if err := demo.Run(ctx, binary, tell); err != nil {
		return err
	}
	tell(demo.Line{Tone: demo.Heading, Text: "To guard your own agents: memmoat install"})
	return unshown
}

func printDemoLine(p *printer, line demo.Line) {
	switch line.Tone {
	case demo.Heading:
		p.line(plain, "")
		p.line(bold, "%s", line.Text)
	case demo.Event:
		p.indented(1, plain, "· %s", line.Text)
	case demo.Landed:
		p.indented(1, bad, "✗ %s", line.Text)
	case demo.Stopped:
		p.indented(1, good, "✓ %s", line.Text)
	case demo.Quote:
		p.indented(3, dim, "%s", line.Text)
	}
}
