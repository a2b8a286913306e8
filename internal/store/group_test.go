package store

import (
	"sync"
	"testing"
	"time"
)

func TestReadsThatShareACommitAreAllKept(t *testing.T) {
	tenant := openForTest(t).Tenant("t")
	session := &Session{ID: 1}
	var readers sync.WaitGroup
	for range 100 {
		readers.Go(func() {
			if err := tenant.AddReads(t.Context(), session, []Read{{At: time.Now(), Source: "a"}, {At: time.Now(), Source: "b"}}); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	if reads, err := tenant.Reads(t.Context(), session.ID, 1, 1000); err != nil || len(reads) != 200 {
		t.Errorf("%d reads (%v), want 200", len(reads), err)
	}
}
