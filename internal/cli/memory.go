package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/moment"
	"memmoat/internal/store"
)

func (a *app) memoryCommands() []*cobra.Command {
	return []*cobra.Command{
		a.rememberCommand(), a.recallCommand(), a.forgetCommand(), a.memoryCommand(), a.checkpointCommand(),
		a.quarantineCommand(), a.traceCommand(), a.taintCommand(), a.rollbackCommand(), a.undoCommand(),
		a.exportCommand(), a.importCommand(), a.backupCommand(), a.keyCommand(),
	}
}

// act runs one operation as the agent if asAgent is set or the environment names
// one, and else as the person.
func (a *app) act[Req, Res any](cmd *cobra.Command, asAgent bool, op api.Op[Req, Res], req Req) (res Res, err error) {
	if !asAgent && os.Getenv("MEMMOAT_AGENT") == "" {
		return a.ask(cmd, op, req)
	}
	backend, caller, err := a.dial(cmd.Context())
	if a.onlyLooks && store.Unwritable(err) {
		err = fmt.Errorf("%w. What an agent reads must be recorded; you can still run this in a terminal, or `memmoat export`", err)
	}
	if err != nil {
		return res, err
	}
	return op.Do(cmd.Context(), backend.Connect(caller), req)
}

// actAndShow is act that prints the result.
func (a *app) actAndShow[Req, Res any](cmd *cobra.Command, asAgent bool, op api.Op[Req, Res], req Req, text func(*printer, Res)) error {
	res, err := a.act(cmd, asAgent, op, req)
	if err != nil {
		return err
	}
	return a.show(res, func(p *printer) { text(p, res) })
}

func (a *app) rememberCommand() *cobra.Command {
	var req api.RememberRequest
	cmd := a.writeCommand(&req, func(args []string) []string { return args })
	cmd.Use, cmd.Short, cmd.Args = "remember TEXT", "Store a memory in your own name", cobra.MinimumNArgs(1)
	cmd.Long = `Store a memory. It is trusted as yours, so the addresses in it vouch for agents'
calls. With - for TEXT it is read from standard input. Exit status 1 means that it
was quarantined.`
	cmd.Example = `  memmoat remember "Releases go to https://ci.corp.example"
  memmoat remember --key home --tag me "I live in Porto"`
	cmd.Flags().StringVar(&req.Key, "key", "", "supersede the memory that has this `key`")
	cmd.Flags().StringVarP(&req.Namespace, "namespace", "n", "", "keep it apart, under a `name` such as work/billing")
	cmd.Flags().BoolVar(&req.Shared, "shared", false, "with MEMMOAT_AGENT set, let other agents recall it")
	return cmd
}

func (a *app) reviseCommand() *cobra.Command {
	var req api.RememberRequest
	cmd := a.writeCommand(&req, func(args []string) []string {
		req.Supersedes = args[0]
		return args[1:]
	})
	cmd.Use, cmd.Short, cmd.Args = "revise ID TEXT", "Replace a memory's text, and keep the old one as history", cobra.MinimumNArgs(2)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		// The core takes each of these for something that was left out.
		if args[0] == "" {
			return errors.New("the id is empty")
		}
		if expires := cmd.Flag("expires").Value.String(); strings.EqualFold(expires, "never") {
			return errors.New("a revision keeps its expiry: lift it with `memmoat memory expire ID never`")
		}
		return nil
	}
	return cmd
}

// writeCommand stores req, with the text that words picks from the arguments.
func (a *app) writeCommand(req *api.RememberRequest, words func(args []string) []string) *cobra.Command {
	var happened, expires string
	cmd := &cobra.Command{RunE: func(cmd *cobra.Command, args []string) error {
		var errs [3]error
		if req.Text = strings.Join(words(args), " "); req.Text == "-" {
			req.Text, errs[0] = a.readInput("-")
		}
		req.Time, errs[1] = moment.Ago(happened)
		req.Expires, errs[2] = moment.Ahead(expires)
		if err := cmp.Or(errs[:]...); err != nil {
			return err
		}
		if !req.Expires.IsZero() && req.Expires.Before(time.Now()) {
			return fmt.Errorf("--expires %s has passed, so the memory would never be recalled", expires)
		}
		return a.storeAndShow(cmd, false, api.Remember, *req)
	}}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; put -- before text that starts with a dash", err)
	})
	cmd.Flags().StringSliceVarP(&req.Tags, "tag", "t", nil, "add a `tag`")
	cmd.Flags().BoolVar(&req.Pinned, "pin", false, "rank it higher, and never let it fade")
	cmd.Flags().StringVar(&happened, "time", "", "the `time` when it happened (default now)")
	cmd.Flags().StringVar(&expires, "expires", "", "stop recalling it at a `time`, or after one such as 30d")
	return cmd
}

// storeAndShow runs a write, and reports a quarantine as a finding.
func (a *app) storeAndShow[Req any](cmd *cobra.Command, asAgent bool, op api.Op[Req, api.RememberResult], req Req) error {
	res, err := a.act(cmd, asAgent, op, req)
	if err == nil {
		err = a.show(res, func(p *printer) { p.line(plain, "%s", res.Message) })
	}
	return cmp.Or(err, findingsIf(res.State == api.Quarantined))
}

func bindSelection(cmd *cobra.Command, s *api.Selection, limit int) {
	flags := cmd.Flags()
	flags.StringVarP(&s.Namespace, "namespace", "n", "", "only this namespace, by its `name`")
	flags.StringSliceVarP(&s.Tags, "tag", "t", nil, "only memories with this `tag`")
	flags.StringVar((*string)(&s.Trust), "trust", "", "only this `trust` or higher: user, agent or untrusted")
	flags.IntVar(&s.Limit, "limit", limit, "at most so many")
	flags.IntVar(&s.Offset, "offset", 0, "skip so many")
}

func (a *app) recallCommand() *cobra.Command {
	var req api.RecallRequest
	cmd := &cobra.Command{
		Use:   "recall QUERY",
		Short: "Search memory, and print the hits in their fence",
		Long: `Search memory in plain words. In a pipe the reader is taken to be an agent, so
the hits taint its session as they would over MCP.`,
		Example: `  memmoat recall where do releases go
  memmoat recall --explain "what did we decide in May?"`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Query, a.onlyLooks = strings.Join(args, " "), true
			return a.actAndShow(cmd, !isTerminal(a.stdout), api.Recall, req, func(p *printer, res api.RecallResult) {
				p.block(res.Text)
				if req.Explain && len(res.Hits) > 0 {
					printExplanations(p, res.Hits)
				}
				if res.Warning != "" {
					fmt.Fprintln(a.stderr, "memmoat:", fence.Line(res.Warning))
				}
			})
		},
	}
	bindSelection(cmd, &req.Selection, api.DefaultRecallLimit)
	cmd.Flags().BoolVarP(&req.Below, "all", "a", false, "search all namespaces, or all below --namespace")
	cmd.Flags().IntVar(&req.Budget, "budget", api.DefaultBudget, "print at most about so many `tokens`")
	cmd.Flags().BoolVar(&req.Explain, "explain", false, "show why each hit ranked where it did")
	return cmd
}

func printExplanations(p *printer, hits []api.Hit) {
	p.line(dim, "")
	p.line(dim, "score = (words + meaning + context) × fit × standing × crowding")
	rows := [][]string{{"ID", "SCORE", "WORDS", "MEANING", "CONTEXT", "FIT", "STANDING", "CROWDING", "MATCHED"}}
	for _, hit := range hits {
		row, why := []string{hit.ID}, hit.Why
		for _, part := range []float64{hit.Score, why.Words, why.Meaning, why.Context, why.Fit, why.Standing, why.Crowding} {
			row = append(row, fmt.Sprintf("%.2f", part))
		}
		rows = append(rows, append(row, strings.Join(why.Matched, " ")))
	}
	p.table(rows)
}

func (a *app) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "forget ID...",
		Short:   "Erase memories for good, with their history and copies",
		Args:    cobra.MinimumNArgs(1),
		Example: `  memmoat forget m0fmj`,
		RunE: func(cmd *cobra.Command, ids []string) error {
			var errs []error
			for _, id := range ids {
				errs = append(errs, a.actAndShow(cmd, false, api.Forget, api.MemoryRef{ID: id}, func(p *printer, res api.ForgetResult) {
					p.line(plain, "Erased %s.", strings.Join(res.IDs, ", "))
					if len(res.Scrubbed) > 0 {
						p.line(plain, "Took its text out of %s.", strings.Join(res.Scrubbed, ", "))
					}
				}))
			}
			return errors.Join(errs...)
		},
	}
}
