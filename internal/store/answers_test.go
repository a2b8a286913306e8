package store

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

// One store keeps committing reads, which leave its answers in place, while another changes the session.
func TestAKeptAnswerNeverHidesAnotherProcessesCommit(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	here, there := openSQLiteForTest(t, dir).Tenant("t"), openSQLiteForTest(t, dir).Tenant("t")
	session, err := here.StartSession(ctx, &Session{Holder: "h"}, 0)
	if err != nil {
		t.Fatal(err)
	}
	var busy sync.WaitGroup
	defer busy.Wait()
	busy.Go(func() {
		for range 300 {
			_, _ = here.HeldSession(ctx, "h")
			if err := here.AddReads(ctx, session, []Read{{At: time.Now(), Source: "a"}}); err != nil {
				t.Error(err)
			}
		}
	})
	for i := range 300 {
		source := fmt.Sprint("page ", i)
		if _, err := there.UpdateSession(ctx, session.ID, func(s *Session) []Read { s.TaintedBy = source; return nil }); err != nil {
			t.Fatal(err)
		}
		if got, err := here.HeldSession(ctx, "h"); err != nil || got.TaintedBy != source {
			t.Fatalf("got %+v (%v), want it tainted by %s", got, err, source)
		}
	}
}
