package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/fence"
)

// shortDigest is as much of a SHA-256 as people compare.
const shortDigest = 12

// serverAndTool reads the arguments [SERVER [TOOL]].
func serverAndTool(args []string) (server, tool string) {
	args = append(args, "", "")
	return args[0], args[1]
}

func (a *app) pinsCommand() *cobra.Command {
	list := func(cmd *cobra.Command, args []string) error {
		server, tool := serverAndTool(args)
		return a.askAndShow(cmd, api.Pins, api.PinsRequest{Server: server, Tool: tool}, printPins)
	}
	cmd := &cobra.Command{
		Use:   "pins",
		Short: "List pinned tools, and review or accept changed ones",
		Example: `  memmoat pins
  memmoat pins diff github
  memmoat pins accept github              a whole server's upgrade
  memmoat pins accept github create_issue`,
		Args: cobra.NoArgs,
		RunE: list,
	}
	cmd.AddCommand(&cobra.Command{Use: "list [SERVER [TOOL]]", Short: "List pinned tools", Args: cobra.MaximumNArgs(2), RunE: list},
		a.pinsDiffCommand(), a.pinsAcceptCommand())
	return cmd
}

func printPins(p *printer, res api.PinsResult) {
	if len(res.Pins) == 0 {
		p.line(plain, "No tool is pinned yet. Tools are pinned when a server first lists them through memmoat.")
		return
	}
	rows := [][]string{{"SERVER", "TOOL", "STATE", "SHA-256", "SEEN"}}
	for _, pin := range res.Pins {
		rows = append(rows, []string{pin.Server, pin.Tool, string(pin.State), pin.Digest[:shortDigest], when(pin.Seen)})
	}
	p.table(rows)
	for _, pin := range res.Pins {
		if pin.Diff != "" {
			p.line(plain, "")
			printBlockedPin(p, pin)
		}
	}
}

func printBlockedPin(p *printer, pin api.Pin) {
	p.line(bold, "%s %s is blocked: %s (%s)", pin.Server, pin.Tool, pin.State, pin.Digest[:shortDigest])
	for _, finding := range pin.Findings {
		p.indented(1, warn, "%s %s: %s", finding.Severity, finding.Rule, finding.Reason)
	}
	p.diff(pin.Diff)
	p.line(plain, "If that is as it should be: memmoat pins accept %s", fence.Arguments(pin.Server, pin.Tool))
}

func (a *app) pinsDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use: "diff [SERVER [TOOL]]", Short: "Show what changed in blocked tools; exit 1 if there are any", Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, tool := serverAndTool(args)
			res, err := a.ask(cmd, api.Pins, api.PinsRequest{Server: server, Tool: tool})
			if err != nil {
				return err
			}
			if len(res.Pins) == 0 && server != "" {
				return fmt.Errorf("nothing is pinned as %q: `memmoat pins` lists the tools", strings.Join(args, " "))
			}
			res.Pins = slices.DeleteFunc(res.Pins, func(pin api.Pin) bool { return pin.State == api.PinPinned })
			err = a.show(res, func(p *printer) {
				for _, pin := range res.Pins {
					printBlockedPin(p, pin)
				}
				if len(res.Pins) == 0 {
					p.line(good, "No tool is blocked.")
				}
			})
			return cmp.Or(err, findingsIf(len(res.Pins) > 0))
		},
	}
}

func (a *app) pinsAcceptCommand() *cobra.Command {
	var req api.AcceptPinsRequest
	cmd := &cobra.Command{
		Use: "accept SERVER [TOOL]", Short: "Accept one changed tool, or all of a server's that are not flagged", Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Server, req.Tool = serverAndTool(args)
			return a.askAndShow(cmd, api.AcceptPins, req, func(p *printer, res api.PinsResult) {
				for _, pin := range res.Pins {
					p.line(good, "Accepted %s %s (%s).", pin.Server, pin.Tool, pin.Digest[:shortDigest])
				}
			})
		},
	}
	cmd.Flags().BoolVar(&req.Flagged, "flagged", false, "accept the named tool in spite of its findings")
	cmd.Flags().StringVar(&req.Digest, "sha256", "", "accept only the version whose digest starts with this")
	return cmd
}
