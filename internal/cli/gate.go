package cli

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/memory/value"
)

// listedArguments is how much of a call the list shows; `gate show` has all of it.
const listedArguments = 400

func (a *app) gateCommand() *cobra.Command {
	var req api.GatesRequest
	list := func(cmd *cobra.Command, _ []string) error {
		return a.askAndShow(cmd, api.Gates, req, func(p *printer, res api.GatesResult) {
			if len(res.Gates) == 0 {
				p.line(good, "Nothing is held.")
				return
			}
			for _, gate := range slices.Backward(res.Gates) {
				printGate(p, gate)
				p.indented(1, dim, "%s", fence.Clip(gate.Arguments, listedArguments))
				p.line(plain, "")
			}
			if slices.ContainsFunc(res.Gates, func(gate api.Gate) bool { return gate.State == api.GatePending }) {
				p.line(plain, "Decide with `memmoat gate approve ID` or `memmoat gate deny ID`.")
			}
		})
	}
	cmd := &cobra.Command{
		Use:   "gate",
		Short: "List held calls, and approve or deny them",
		Example: `  memmoat gate
  memmoat gate approve g4k2m7qxab
  memmoat gate approve g4k2m7qxab --scope address`,
		Args: cobra.NoArgs,
		RunE: list,
	}
	listCmd := &cobra.Command{Use: "list", Short: "List held calls", Args: cobra.NoArgs, RunE: list}
	for _, c := range []*cobra.Command{cmd, listCmd} {
		c.Flags().BoolVar(&req.All, "all", false, "also list calls that were decided or have expired")
	}
	cmd.AddCommand(listCmd, a.gateShowCommand(), a.gateDecideCommand(true), a.gateDecideCommand(false), a.grantsCommand(), a.revokeCommand())
	return cmd
}

func printGate(p *printer, gate api.Gate) {
	p.line(bold, "%s  %s  %s  (%s, session %s)", gate.ID, gate.State, gate.Tool, when(gate.Created), gate.Session)
	p.indented(1, warn, "%s", gate.Reason)
	for _, trail := range gate.Addresses {
		p.indented(1, plain, "%s %s", trail.Address, trail.Origin)
	}
}

func (a *app) gateShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show a held call with all of its data", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.askAndShow(cmd, api.AwaitGate, api.AwaitRequest{ID: args[0]}, func(p *printer, gate api.Gate) {
				printGate(p, gate)
				arguments := jsontext.Value(gate.Arguments)
				if !value.TooDeep(arguments) { // the spaces grow with the square of the depth
					_ = arguments.Indent(jsontext.WithIndent("  "))
				}
				p.block(string(arguments))
			})
		},
	}
}

func (a *app) gateDecideCommand(approve bool) *cobra.Command {
	var reach string
	cmd := &cobra.Command{
		Use: "deny ID", Short: "Refuse a held call", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req := api.DecideRequest{ID: args[0], Approve: approve, Reach: api.Reach(strings.ToLower(reach))}
			if approve && !slices.Contains(api.Reaches(), req.Reach) {
				return fmt.Errorf("there is no --scope %.20q: use one of %v", reach, api.Reaches())
			}
			return a.askAndShow(cmd, api.Decide, req, func(p *printer, gate api.Gate) {
				if approve {
					p.line(good, "Approved %s (%s). It runs now if the agent is waiting, or else when it tries again.", gate.ID, gate.Tool)
				} else {
					p.line(plain, "Denied %s (%s).", gate.ID, gate.Tool)
				}
			})
		},
	}
	if approve {
		cmd.Use, cmd.Short = "approve ID", "Let a held call run"
		cmd.Flags().StringVar(&reach, "scope", string(api.ReachOnce), "once: this call; task or project: this tool there; address: these addresses from now on")
	}
	return cmd
}

func (a *app) grantsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "grants", Short: "List standing approvals", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.askAndShow(cmd, api.Grants, api.Empty{}, func(p *printer, res api.GrantsResult) {
				if len(res.Grants) == 0 {
					p.line(plain, "There are no standing approvals.")
					return
				}
				rows := [][]string{{"ID", "SCOPE", "ALLOWS", "WITHIN", "UNTIL"}}
				for _, g := range res.Grants {
					rows = append(rows, []string{g.ID, string(g.Reach), g.Subject, g.Within, when(g.Expires)})
				}
				p.table(rows)
			})
		},
	}
}

func (a *app) revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "Withdraw a standing approval", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.askAndShow(cmd, api.Revoke, api.GrantID{ID: args[0]}, func(p *printer, _ api.Empty) { p.line(plain, "Revoked %s.", args[0]) })
		},
	}
}
