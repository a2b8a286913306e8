package store

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"memmoat/internal/api"
)

func appendRecords(t *testing.T, tenant Tenant, n int, at time.Time) {
	t.Helper()
	records := make([]api.Record, n)
	for i := range records {
		records[i] = api.Record{Time: at, Kind: api.RecordCall, Subject: fmt.Sprint("tool_", i), Outcome: "pass"}
	}
	if err := tenant.AppendAudit(t.Context(), records); err != nil {
		t.Fatal(err)
	}
}

func tamper(t *testing.T, tenant Tenant, statement string) {
	t.Helper()
	if err := tenant.write(t.Context(), committed, func(tx *tx) error { return tx.script(statement) }); err != nil {
		t.Fatal(err)
	}
}

func wantBreach(t *testing.T, tenant Tenant, seq int64, problem string) api.AuditReport {
	t.Helper()
	report, err := tenant.VerifyAudit(t.Context())
	if err != nil || report.Intact != (seq == 0) || report.FirstBad != seq || !strings.Contains(report.Problem, problem) {
		t.Fatalf("got %+v, %v; want record %d %s", report, err, seq, problem)
	}
	return report
}

func TestVerifyNamesTheFirstEditedOrRemovedRecord(t *testing.T) {
	for _, test := range []struct {
		statement string
		seq       int64
		problem   string
	}{
		{"UPDATE audit SET outcome = 'hold' WHERE seq IN (4, 7)", 4, "edited"},
		{"UPDATE audit SET at = at + 1 WHERE seq = 10", 10, "edited"},
		{"DELETE FROM audit WHERE seq = 1", 1, "removed"},
		{"DELETE FROM audit WHERE seq = 5", 5, "removed"},
		{"DELETE FROM audit WHERE seq > 8", 9, "removed"},
		{"DELETE FROM audit", 1, "removed"},
	} {
		t.Run(test.statement, func(t *testing.T) {
			tenant := openForTest(t).Tenant("a")
			appendRecords(t, tenant, 10, time.Now())
			wantBreach(t, tenant, 0, "")
			tamper(t, tenant, test.statement)
			wantBreach(t, tenant, test.seq, test.problem)
			appendRecords(t, tenant, 20, time.Now())
			wantBreach(t, tenant, test.seq, test.problem)
		})
	}
}

func TestVerifyMissesItsHead(t *testing.T) {
	tenant := openSQLiteForTest(t, t.TempDir()).Tenant("a")
	appendRecords(t, tenant, 3, time.Now())
	if err := os.Remove(tenant.auditHeadPath()); err != nil {
		t.Fatal(err)
	}
	wantBreach(t, tenant, 4, "head")
}

func TestRetentionLeavesAChainThatVerifies(t *testing.T) {
	tenant := openForTest(t).Tenant("a")
	now := time.Now()
	appendRecords(t, tenant, 50, now.AddDate(-2, 0, 0))
	appendRecords(t, tenant, keptRecords+20, now)
	for _, step := range []struct {
		now  time.Time
		left int64
	}{{now, keptRecords + 20}, {now.AddDate(30, 0, 0), keptRecords}} {
		if err := tenant.Prune(t.Context(), step.now, 365*24*time.Hour); err != nil {
			t.Fatal(err)
		}
		if report := wantBreach(t, tenant, 0, ""); report.Records != step.left {
			t.Errorf("%d records are left, want %d", report.Records, step.left)
		}
	}
}

func TestAuditFiltersTakeTextAsText(t *testing.T) {
	s := openForTest(t)
	appendRecords(t, s.Tenant("a"), 12, time.Now())
	after := int64(9)
	for _, test := range []struct {
		tenant string
		req    api.AuditRequest
		want   int
	}{
		{"a", api.AuditRequest{Subject: "ool_1"}, 3},
		{"a", api.AuditRequest{Subject: "%"}, 0},
		{"a", api.AuditRequest{After: &after}, 3},
		{"a", api.AuditRequest{Kinds: []api.RecordKind{api.RecordAlert, api.RecordCall}}, 12},
		{"a", api.AuditRequest{Notable: true}, 0},
		{"b", api.AuditRequest{}, 0},
	} {
		test.req.Limit = 100
		if records, err := s.Tenant(test.tenant).Audit(t.Context(), test.req); err != nil || len(records) != test.want {
			t.Errorf("%+v: got %d records, %v; want %d", test.req, len(records), err, test.want)
		}
	}
}
