package store

import (
	"context"
	"database/sql"
	"slices"

	"memmoat/internal/api"
)

// watchedCanaries is how many of the canaries last shown are looked for in calls.
const watchedCanaries = 32

// MarkCanary notes that a session's canary was shown to its agent, or was tripped.
func (t Tenant) MarkCanary(ctx context.Context, session SessionID, tripped bool) error {
	return t.write(ctx, committed, func(tx *tx) error {
		return tx.exec(`INSERT INTO canaries (tenant, session, tripped) VALUES (?, ?, ?)
			ON CONFLICT (tenant, session) DO UPDATE SET tripped = canaries.tripped + excluded.tripped`, t.name, int64(session), flag(tripped))
	})
}

// ShownCanaries returns the latest sessions whose canaries were shown, and always own if its was.
// They come in order, once each, in a slice that callers share and must not change.
func (t Tenant) ShownCanaries(ctx context.Context, own SessionID) ([]SessionID, error) {
	return t.peekOnce(ctx, question{table: "canaries", number: int64(own)}, func(tx *tx) ([]SessionID, int, error) {
		q := tx.query(`SELECT session FROM (SELECT session FROM canaries WHERE tenant = ? ORDER BY session DESC LIMIT ?) AS latest
			UNION ALL SELECT session FROM canaries WHERE tenant = ? AND session = ?`, t.name, watchedCanaries, t.name, int64(own))
		shown, err := q.collect(func(row *sql.Rows) (id SessionID, err error) {
			err = row.Scan(&id)
			return id, err
		})
		slices.Sort(shown)
		return slices.Compact(shown), 0, err
	})
}

// Canaries counts the canaries of the sessions from first to last.
func (t Tenant) Canaries(ctx context.Context, first, last SessionID) (c api.Canaries, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		_, err := tx.query(`SELECT (SELECT count(*) FROM sessions WHERE tenant = ? AND id BETWEEN ? AND ?), count(*), count(nullif(tripped, 0))
			FROM canaries WHERE tenant = ? AND session BETWEEN ? AND ?`,
			t.name, int64(first), int64(last), t.name, int64(first), int64(last)).into(&c.Planted, &c.Shown, &c.Tripped)
		return err
	})
	return c, err
}
