package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/moment"
)

const followEvery = 200 * time.Millisecond

var recordKinds = []api.RecordKind{api.RecordSession, api.RecordCall, api.RecordFinding, api.RecordWrite, api.RecordDecision, api.RecordAlert}

func (a *app) auditCommand() *cobra.Command {
	var req api.AuditRequest
	var kinds []string
	var since string
	var follow bool
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show the audit trail, or verify it",
		Long:  "Show the latest records of the audit trail. With --json, each is one line.",
		Example: `  memmoat audit --notable --since 24h
  memmoat audit --session s12 --kind call
  memmoat audit --follow --json
  memmoat audit verify`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, kind := range kinds {
				if !slices.Contains(recordKinds, api.RecordKind(kind)) {
					return fmt.Errorf("there is no kind of record %q: use one of %v", kind, recordKinds)
				}
				req.Kinds = append(req.Kinds, api.RecordKind(kind))
			}
			var err error
			if req.Since, err = moment.Ago(since); err != nil {
				return err
			}
			a.onlyLooks = !follow
			return a.showAudit(cmd, req, follow)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&kinds, "kind", nil, fmt.Sprintf("only records of these kinds: %v", recordKinds))
	flags.StringVar(&req.Session, "session", "", "only this session, such as s12")
	flags.StringVar(&req.Subject, "subject", "", "only records whose tool, path or id holds this `text`")
	flags.StringVar(&req.Outcome, "outcome", "", "only this outcome, such as hold, block or quarantined")
	flags.BoolVar(&req.Notable, "notable", false, "only findings, alerts and calls that did not pass")
	flags.StringVar(&since, "since", "", "only records since this `time`, such as 2h, 30d or 2027-01-05")
	flags.IntVarP(&req.Limit, "limit", "n", 1000, "how many of the latest records, up to 10000; 0 for all")
	flags.BoolVarP(&follow, "follow", "f", false, "keep showing new records")
	cmd.AddCommand(a.auditVerifyCommand())
	return cmd
}

// showAudit prints the latest records or, with no limit, all of them page by page.
func (a *app) showAudit(cmd *cobra.Command, req api.AuditRequest, follow bool) error {
	ctx, stop := untilSignal(cmd)
	defer stop()
	const page = 10_000
	var last int64
	paging := req.Limit <= 0
	if paging {
		req.After, req.Limit = &last, page
	}
	for {
		res, err := a.ask(cmd, api.Audit, req)
		if err != nil {
			return err
		}
		for _, record := range res.Records {
			last = record.Seq
			if err := a.show(record, func(p *printer) { printRecord(p, record) }); err != nil {
				return err
			}
		}
		if paging && len(res.Records) == page {
			continue
		}
		if !follow {
			if last == 0 && !a.json {
				fmt.Fprintln(a.stderr, "No record matches.")
			}
			return nil
		}
		req.After, req.Limit, paging = &last, page, true
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followEvery):
		}
	}
}

func printRecord(p *printer, r api.Record) {
	s := plain
	switch {
	case r.Kind == api.RecordAlert, r.Outcome == string(api.Block):
		s = bad
	case r.Kind == api.RecordFinding, r.Outcome == string(api.Hold):
		s = warn
	}
	p.line(s, "%6d  %s  %-5s %-8s %-11s %s  %s", r.Seq, when(r.Time), r.Session, r.Kind, r.Outcome, r.Subject, r.Detail)
}

func (a *app) auditVerifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify", Short: "Check that no record was edited or removed; exit 1 if one was", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.onlyLooks = true
			report, err := a.ask(cmd, api.VerifyAudit, api.Empty{})
			if err != nil {
				return err
			}
			err = a.show(report, func(p *printer) {
				if report.Intact {
					p.line(good, "The audit trail is intact: %d records.", report.Records)
				} else {
					p.line(bad, "The audit trail is broken: %s. The %d before it are sound.", report.Problem, report.Records)
				}
			})
			return cmp.Or(err, findingsIf(!report.Intact))
		},
	}
}
