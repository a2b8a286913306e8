package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"

	"memmoat/internal/api"
)

// Handoffs returns at most limit of a project's handoffs, from the one with ID upTo backwards.
func (t Tenant) Handoffs(ctx context.Context, project string, upTo int64, limit int) (all []api.Handoff, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		all, err = t.handoffs(tx, project, upTo, limit)
		return err
	})
	return all, err
}

func (t Tenant) handoffs(tx *tx, project string, upTo int64, limit int) ([]api.Handoff, error) {
	q := tx.query("SELECT seq, body, seal FROM handoffs WHERE tenant = ? AND project = ? AND seq <= ? ORDER BY seq DESC LIMIT ?", t.name, project, upTo, int64(limit))
	return q.collect(func(row *sql.Rows) (h api.Handoff, _ error) {
		var seq int64
		var body, seal []byte
		if err := row.Scan(&seq, &body, &seal); err != nil {
			return h, err
		}
		if !t.sealed(seal, "handoffs", project, seq, body) {
			return h, errDamaged("a handoff")
		}
		err := json.Unmarshal(body, &h)
		return h, err
	})

}

// AddHandoff durably appends to a project's log, and returns the new entry's ID.
func (t Tenant) AddHandoff(ctx context.Context, project string, h api.Handoff) (int64, error) {
	err := t.write(ctx, synced, func(tx *tx) error {
		if _, err := tx.query("SELECT coalesce(max(seq), 0) + 1 FROM handoffs WHERE tenant = ? AND project = ?", t.name, project).into(&h.ID); err != nil {
			return err
		}
		return t.saveHandoff(tx, project, h)
	})
	return h.ID, err
}

// SetHandoffCommit gives an entry its commit, once.
func (t Tenant) SetHandoffCommit(ctx context.Context, project string, ref api.HandoffRef) error {
	return t.write(ctx, synced, func(tx *tx) error {
		found, err := t.handoffs(tx, project, ref.ID, 1)
		if err != nil {
			return err
		}
		if len(found) == 0 || found[0].ID != ref.ID || found[0].Commit != "" {
			return api.Errorf(api.Conflict, "there is no handoff %d without a checkpoint", ref.ID)
		}
		found[0].Commit = ref.Commit
		return t.saveHandoff(tx, project, found[0])
	})
}

func (t Tenant) saveHandoff(tx *tx, project string, h api.Handoff) error {
	body, err := encode(h)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO handoffs (tenant, project, seq, body, seal) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (tenant, project, seq) DO UPDATE SET body = excluded.body, seal = excluded.seal`,
		t.name, project, h.ID, body, t.seal("handoffs", project, h.ID, body))
}
