package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"memmoat/internal/api"
	_ "memmoat/internal/seeded"
)

var trailStart = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// longTrail has a record a minute and a session every 1,000. For a while its clock
// is a year slow, and once it is a year fast.
func longTrail(t *testing.T) (Tenant, []api.Record) {
	tenant := openForTest(t).Tenant("a")
	records := make([]api.Record, 6*blockSize+100)
	for i := range records {
		r := api.Record{Seq: int64(i + 1), Time: trailStart.Add(time.Duration(i) * time.Minute), Kind: api.RecordCall, Session: fmt.Sprint("s", i/1000), Outcome: "pass"}
		switch {
		case i == blockSize:
			r.Time = r.Time.AddDate(1, 0, 0)
		case i > 3*blockSize-50 && i < 4*blockSize+50:
			r.Time = r.Time.AddDate(-1, 0, 0)
		case i%97 == 0:
			r.Outcome = "hold"
		case i == 5*blockSize-1:
			r.Session = "s0"
		}
		records[i] = r
	}
	for batch := range slices.Chunk(records, 2*blockSize+7) {
		if err := tenant.AppendAudit(t.Context(), batch); err != nil {
			t.Fatal(err)
		}
	}
	return tenant, records
}

func TestAQueryOfTheTrailMissesNothingWhenTheClockJumped(t *testing.T) {
	tenant, all := longTrail(t)
	// One block has no summary, as in a store from before them, and one has a forged one.
	tamper(t, tenant, "DELETE FROM settings WHERE name = '"+blockName(3*blockSize)+"'")
	tamper(t, tenant, "UPDATE settings SET value = (SELECT value FROM settings WHERE name = '"+blockName(blockSize)+"') WHERE name = '"+blockName(6*blockSize)+"'")
	rapid.Check(t, func(rt *rapid.T) {
		req := api.AuditRequest{
			Session: rapid.SampledFrom([]string{"", "", "s0", "s2", "s5", "s11", "s12", "s99"}).Draw(rt, "session"),
			Notable: rapid.Bool().Draw(rt, "notable"), Limit: rapid.SampledFrom([]int{1, 40, 2500}).Draw(rt, "limit"),
			After: rapid.Ptr(rapid.Int64Range(-1, int64(len(all))), true).Draw(rt, "after"),
		}
		if rapid.Bool().Draw(rt, "has since") {
			req.Since = all[rapid.IntRange(0, len(all)-1).Draw(rt, "since")].Time
		}
		want := slices.DeleteFunc(slices.Clone(all), func(r api.Record) bool {
			return r.Time.Before(req.Since) || req.Session != "" && r.Session != req.Session || req.Notable && r.Outcome == "pass" || req.After != nil && r.Seq <= *req.After
		})
		if n := min(len(want), req.Limit); req.After == nil {
			want = want[len(want)-n:]
		} else {
			want = want[:n]
		}
		if got, err := tenant.Audit(t.Context(), req); err != nil || !slices.Equal(got, want) {
			rt.Fatalf("got %d records and %v, want %d", len(got), err, len(want))
		}
	})
}

func TestAQueryOfTheTrailReadsOnlyBlocksThatCanAnswer(t *testing.T) {
	tenant, all := longTrail(t)
	// The first block would answer any query that read it.
	tamper(t, tenant, fmt.Sprintf("UPDATE audit SET session = 's12', at = %d WHERE seq = 1", stamp(all[blockSize].Time)))
	for _, req := range []api.AuditRequest{{Session: "s12"}, {Since: all[len(all)-10].Time}} {
		req.Limit = len(all)
		if got, err := tenant.Audit(t.Context(), req); err != nil || len(got) == 0 || got[0].Seq == 1 {
			t.Errorf("%+v: got %d records and %v", req, len(got), err)
		}
	}
}

func TestPruningTheTrailDropsItsSummaries(t *testing.T) {
	tenant, _ := longTrail(t)
	if err := tenant.Prune(t.Context(), trailStart.AddDate(5, 0, 0), time.Hour); err != nil {
		t.Fatal(err)
	}
	for last, kept := range map[int64]bool{blockSize: false, 2 * blockSize: true} {
		if summary, err := tenant.Setting(t.Context(), blockName(last)); err != nil || (summary != nil) != kept {
			t.Errorf("the summary up to %d is %q, %v", last, summary, err)
		}
	}
}
