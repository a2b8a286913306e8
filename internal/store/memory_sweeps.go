package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"slices"

	"memmoat/internal/api"
)

// A Sweep is a taint or a rollback, with what is needed to undo it.
type Sweep struct {
	api.Sweep
	Mark    Mark     `json:"mark"`
	Numbers []uint32 `json:"numbers"`
}

// Sweeps returns the sweeps that stand, latest first.
func (t Tenant) Sweeps(ctx context.Context) (sweeps []*Sweep, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		sweeps, err = tx.query("SELECT id, body FROM memory_sweeps WHERE tenant = ?", t.name).collect(t.scanSweep)
		return err
	})
	slices.SortFunc(sweeps, func(a, b *Sweep) int { return b.Time.Compare(a.Time) })
	return sweeps, err
}

func (t Tenant) scanSweep(row *sql.Rows) (*Sweep, error) {
	var id string
	var body []byte
	sweep := new(Sweep)
	if err := row.Scan(&id, &body); err != nil {
		return sweep, err
	}
	plain, whole := t.decrypt(body, "sweep "+id, 0)
	if !whole {
		return sweep, errDamaged("the record of sweep " + id)
	}
	return sweep, json.Unmarshal(plain, sweep)
}

// Sweep returns the sweep with the given id, or nil.
func (e *MemoryEdit) Sweep(id string) (*Sweep, error) {
	return e.tx.query("SELECT id, body FROM memory_sweeps WHERE tenant = ? AND id = ?", e.t.name, id).first(e.t.scanSweep)
}

// PutSweep records a sweep. Whatever the given sessions write from now on joins it.
func (e *MemoryEdit) PutSweep(sweep *Sweep, sessions ...string) error {
	body, err := json.Marshal(sweep)
	if err != nil {
		return err
	}
	for _, session := range sessions {
		err := e.tx.exec("INSERT INTO memory_tainted_sessions (tenant, session, sweep) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", e.t.name, session, sweep.ID)
		if err != nil {
			return err
		}
	}
	return e.tx.exec("INSERT INTO memory_sweeps (tenant, id, body) VALUES (?, ?, ?) ON CONFLICT (tenant, id) DO UPDATE SET body = excluded.body",
		e.t.name, sweep.ID, e.t.encrypt(body, "sweep "+sweep.ID, 0))
}

// CloseSweep lets nothing more join a sweep.
func (e *MemoryEdit) CloseSweep(id string) error {
	return e.tx.exec("DELETE FROM memory_tainted_sessions WHERE tenant = ? AND sweep = ?", e.t.name, id)
}

// DeleteSweep removes the record of a sweep that has been undone.
func (e *MemoryEdit) DeleteSweep(id string) error {
	return e.tx.exec("DELETE FROM memory_sweeps WHERE tenant = ? AND id = ?", e.t.name, id)
}

// joinSweeps adds a new memory to the sweeps that have marked it or its session.
func (e *MemoryEdit) joinSweeps(m *Memory) error {
	q := e.tx.query("SELECT sweep FROM memory_tainted_sessions WHERE tenant = ? AND session = ?", e.t.name, m.Provenance.Session)
	ids, err := q.collect(func(row *sql.Rows) (id string, err error) {
		err = row.Scan(&id)
		return id, err
	})

	if err != nil {
		return err
	}
	for _, mark := range m.Marks {
		ids = append(ids, mark.Sweep)
	}
	slices.Sort(ids)
	m.Marks = nil
	for _, id := range slices.Compact(ids) {
		sweep, err := e.Sweep(id)
		if err == nil && sweep != nil {
			m.Marks, sweep.Numbers = append(m.Marks, sweep.Mark), append(sweep.Numbers, m.N)
			sweep.Count++
			err = e.PutSweep(sweep)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
