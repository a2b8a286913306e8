package store

import (
	"context"
	"encoding/json/v2"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/flow"
	"memmoat/internal/memory/index"
)

// A MemoryEdit is one change to a tenant's memories. The index changes with them.
type MemoryEdit struct {
	t    Tenant
	tx   *tx
	next uint32 // the position of the next log entry
}

// EditMemories runs edit alone among the tenant's writes, and durably keeps all
// that it did or nothing. edit must reach the store only through its argument.
func (t Tenant) EditMemories(ctx context.Context, edit func(*MemoryEdit) error) error {
	return t.write(ctx, synced, func(tx *tx) error {
		next, err := t.logEnd(tx)
		if err != nil {
			return err
		}
		return edit(&MemoryEdit{t, tx, next})
	})
}

// Memories is [Tenant.Memories].
func (e *MemoryEdit) Memories(numbers ...uint32) ([]*Memory, error) {
	return e.t.memoriesNumbered(e.tx, numbers)
}

// Named returns those of the memories with the given ids that exist.
func (e *MemoryEdit) Named(ids ...string) ([]*Memory, error) {
	return e.Memories(e.t.MemoryNumbers(ids)...)
}

// Holders is [Tenant.Holders].
func (e *MemoryEdit) Holders(like *Memory) ([]*Memory, error) {
	found, err := e.t.memoriesWhere(e.tx, whereHandle, e.t.handle(like))
	return onlyHolders(found, like), err
}

// CheckpointValue is [Tenant.CheckpointValue].
func (e *MemoryEdit) CheckpointValue(m *Memory) error { return e.t.checkpointValue(e.tx, m) }

// Add gives m its number and id, and stores it. body is nil for a checkpoint,
// which is not searched.
func (e *MemoryEdit) Add(m *Memory, body *index.Body) error {
	m.N, m.ID, m.HasValue = e.next, e.t.memoryID(e.next), len(m.Value) > 0
	if err := e.joinSweeps(m); err != nil {
		return err
	}
	columns, err := e.columns(m)
	if err != nil {
		return err
	}
	err = e.tx.exec(`INSERT INTO memories (checkpoint, state, trust, session, reads, written, handle, body, tenant, n, value)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, append(columns, e.value(m))...)
	if err == nil {
		err = e.addVouches(m)
	}
	if err != nil {
		return err
	}
	return e.log(index.Entry{N: m.N, State: indexState(m), Body: body})
}

// Put stores what has changed about m, apart from its text and value.
func (e *MemoryEdit) Put(m *Memory) error {
	columns, err := e.columns(m)
	if err != nil {
		return err
	}
	err = e.tx.exec(`UPDATE memories SET checkpoint = ?, state = ?, trust = ?, session = ?, reads = ?, written = ?, handle = ?, body = ?
		WHERE tenant = ? AND n = ?`, columns...)
	if err == nil {
		err = e.addVouches(m)
	}
	if err != nil || m.Checkpoint {
		return err
	}
	return e.log(index.Entry{N: m.N, State: indexState(m)})
}

// Overwrite is [MemoryEdit.Put] for a memory whose text or value has changed.
// It can no longer be found by any of its words.
func (e *MemoryEdit) Overwrite(m *Memory) error {
	if err := e.Put(m); err != nil {
		return err
	}
	if err := e.tx.exec("UPDATE memories SET value = ? WHERE tenant = ? AND n = ?", e.value(m), e.t.name, int64(m.N)); err != nil {
		return err
	}
	return e.unindex([]*Memory{m})
}

// Erase removes memories, with their words and vectors.
func (e *MemoryEdit) Erase(memories ...*Memory) error {
	for _, m := range memories {
		if err := e.tx.exec("DELETE FROM memories WHERE tenant = ? AND n = ?", e.t.name, int64(m.N)); err != nil {
			return err
		}
		if !m.Checkpoint {
			if err := e.log(index.Entry{N: m.N}); err != nil {
				return err
			}
		}
	}
	return e.unindex(memories)
}

func (e *MemoryEdit) unindex(memories []*Memory) error {
	var numbers []uint32
	for _, m := range memories {
		if !m.Checkpoint {
			numbers = append(numbers, m.N)
		}
		if err := e.tx.exec(deleteVouches, e.t.name, int64(m.N)); err != nil {
			return err
		}
	}
	slices.Sort(numbers)
	if err := e.eraseVectors(numbers); err != nil {
		return err
	}
	return e.purge(numbers)
}

func (e *MemoryEdit) addVouches(m *Memory) error {
	if m.Trust != api.TrustUser || m.State != api.Active || m.Checkpoint {
		return nil
	}
	for _, key := range flow.Vouched(m.Text) {
		err := e.tx.exec("INSERT INTO memory_vouches (tenant, hash, n) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", e.t.name, int64(key), int64(m.N))
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *MemoryEdit) columns(m *Memory) ([]any, error) {
	m.Settle()
	stored := *m
	stored.Value = nil
	body, err := json.Marshal(&stored)
	var handle int64
	if m.SupersededBy == "" {
		handle = e.t.handle(m)
	}
	return []any{
		flag(m.Checkpoint), string(m.State), string(m.Trust), m.Provenance.Session, m.Provenance.Reads, stamp(m.Written),
		handle, e.t.encrypt(body, "memory", int64(m.N)), e.t.name, int64(m.N),
	}, err
}

func (e *MemoryEdit) value(m *Memory) []byte {
	if !m.HasValue {
		return []byte{}
	}
	return e.t.encrypt(m.Value, "memory value", int64(m.N))
}

func indexState(m *Memory) index.State {
	if m.State != api.Active || m.Checkpoint {
		return index.State{}
	}
	state := index.State{Time: m.Time.Unix(), Tags: index.MaskOf(m.Tags), Trust: uint8(m.Trust.Rank()), Flags: index.Live}
	if !m.Expires.IsZero() {
		state.Expires = m.Expires.Unix() + 1 // never early; the row has the last word
	}
	if m.Pinned {
		state.Flags |= index.Pinned
	}
	if m.Faded {
		state.Flags |= index.Faded
	}
	return state
}
