package store

import (
	"database/sql"
	"strings"
	"testing"
)

// Without statistics SQLite likes to walk a whole tenant by its primary key, which
// only shows in large stores.
func TestRowsAreFoundByTheirIndexes(t *testing.T) {
	s, err := OpenSQLite(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for query, want := range map[string]string{
		selectMemories + whereHandle:        "memories_by_handle",
		selectMemories + whereState:         "memories_set_aside",
		selectMemories + whereCheckpoint:    "memories_checkpoints",
		selectMemories + whereVouches:       "(tenant=? AND n=?)",
		selectNames + whereSession:          "memories_by_session",
		selectNames + whereLaterCheckpoints: "memories_checkpoints",
		selectAudit + "AND " + isNotable:    "audit_notable",
		deleteVouches:                       "memory_vouches_by_memory",
	} {
		var plan string
		err := s.Tenant("t").peek(t.Context(), func(tx *tx) error {
			return tx.query("EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?"))...).each(func(row *sql.Rows) error {
				var number int
				var step string
				err := row.Scan(&number, &number, &number, &step)
				plan += step + "; "
				return err
			})
		})
		if err != nil || !strings.Contains(plan, want) {
			t.Errorf("%s\nruns as %s (%v)", query, plan, err)
		}
	}
}
