package bench

import (
	"fmt"
	"testing"
	"time"

	"memmoat/internal/api"
)

const recordsADay = 10_000

// BenchmarkAudit lists and verifies a trail. The biggest is a year's.
func BenchmarkAudit(b *testing.B) {
	isolate(b)
	for _, size := range sizes(1000, 2*recordsADay, 365*recordsADay) {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s := newSite(b)
			all := s.ways(b)
			s.fillTrail(b, size)
			for _, f := range []feature{listing, notable, lastHour, oneSession, verifying} {
				b.Run(string(f), func(b *testing.B) { all.measure(b, f, always("")) })
			}
		})
	}
}

// fillTrail adds calls that end now. One in 5,000 was held.
func (s site) fillTrail(b *testing.B, size int) {
	c, now := s.open(b), time.Now()
	defer c.Close()
	for left := size; left > 0; {
		var batch []api.Record
		for ; left > 0 && len(batch) < recordsADay; left-- {
			record := api.Record{
				Time: now.Add(-time.Duration(left) * (24 * time.Hour / recordsADay)), Kind: api.RecordCall, Session: fmt.Sprint("s", 1+left/300),
				Subject: "wiki/read_page", Outcome: string(api.Pass), Detail: "read https://wiki.example/" + madeUpWord(uint64(left)),
			}
			if left%5000 == 1 {
				record.Outcome = string(api.Hold)
			}
			batch = append(batch, record)
		}
		check(b, c.Store.Tenant(c.Config.Tenant).AppendAudit(b.Context(), batch))
	}
}
