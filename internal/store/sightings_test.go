package store

import (
	"testing"
	"time"

	"memmoat/internal/flow"
)

func TestLargeReadsAreIndexedEarlyAndKeepTheirStanding(t *testing.T) {
	const reads, keysEach = 9, batchBytes / 8 / 4 // two batches, so that the second meets known keys
	tenant, session := openForTest(t).Tenant("t"), &Session{ID: 1}
	for range reads {
		fields := make([]flow.Key, keysEach)
		for i := range fields {
			fields[i] = flow.Key(i % 100)
		}
		if err := tenant.AddReads(t.Context(), session, []Read{{At: time.Now(), Facts: Facts{Prose: []flow.Key{7}, Fields: fields}}}); err != nil {
			t.Fatal(err)
		}
		session.Task.Number++
	}
	sightings, err := tenant.Sightings(t.Context(), session.ID)
	if err != nil {
		t.Fatal(err)
	}
	if first := sightings.recent[0].Seq; first != reads {
		t.Errorf("a decision loads the reads from %d on, want only the last", first)
	}
	for key, want := range map[flow.Key]Sighting{7: {flow.InProse, reads - 1, 1}, 8: {flow.ByField, reads - 1, 1}, 100: {}} {
		if got, err := sightings.Of(t.Context(), key); got != want || err != nil {
			t.Errorf("key %d: got %+v, %v; want %+v", key, got, err, want)
		}
	}
}
