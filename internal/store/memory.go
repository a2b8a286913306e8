package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"memmoat/internal/api"
	"memmoat/internal/flow"
)

// A Memory is a stored memory or checkpoint. A checkpoint is loaded without its
// value: see [Tenant.CheckpointValue].
type Memory struct {
	api.Memory
	N uint32 `json:"-"`

	Fingerprint string   `json:"fingerprint,omitzero"` // equal for memories that say the same
	Vouched     []string `json:"vouched,omitzero"`     // the addresses in it that the person gave
	Flag        string   `json:"flag,omitzero"`        // why it is quarantined, apart from any sweep
	Marks       []Mark   `json:"marks,omitzero"`
	HasValue    bool     `json:"has_value,omitzero"`

	// Edited reports that the row is not as memmoat wrote it. The memory is then
	// quarantined and untrusted, and stays so once it is put back.
	Edited bool `json:"-"`
}

// A Mark says that a sweep has set a memory aside.
type Mark struct {
	Sweep  string          `json:"sweep"`
	State  api.MemoryState `json:"state"`
	Reason string          `json:"reason"`
}

// SetAside reports whether m is quarantined or rolled back.
func (m *Memory) SetAside() bool { return m.Flag != "" || len(m.Marks) > 0 }

// Owner returns the agent that alone may see m, or "" if it is shared.
func (m *Memory) Owner() string {
	if m.Shared {
		return ""
	}
	return m.Provenance.Agent
}

// Settle works out State and Reason, which follow from the other fields.
func (m *Memory) Settle() {
	switch {
	case m.Flag != "":
		m.State, m.Reason = api.Quarantined, m.Flag
	case len(m.Marks) > 0:
		m.State, m.Reason = m.Marks[0].State, m.Marks[0].Reason
	case m.SupersededBy != "":
		m.State, m.Reason = api.Superseded, ""
	default:
		m.State, m.Reason = api.Active, ""
	}
}

// checkDigits make a mistyped id, or another tenant's, name nothing.
const checkDigits = 3

func (t Tenant) memoryID(n uint32) string {
	number := strconv.FormatUint(uint64(n), 36)
	check := strconv.FormatUint(xxhash.Sum64String(t.name+" "+number)|1<<63, 36)
	return "m" + number + check[len(check)-checkDigits:]
}

// MemoryNumbers returns the numbers of those ids that can name a memory.
func (t Tenant) MemoryNumbers(ids []string) []uint32 {
	var numbers []uint32
	for _, id := range ids {
		if len(id) < 2+checkDigits {
			continue
		}
		n, err := strconv.ParseUint(id[1:len(id)-checkDigits], 36, 32)
		if err == nil && strings.EqualFold(t.memoryID(uint32(n)), id) {
			numbers = append(numbers, uint32(n))
		}
	}
	return numbers
}

// handle is what a memory that may be written again is found by.
func (t Tenant) handle(m *Memory) int64 {
	text := m.Fingerprint
	if m.Key != "" {
		text = ""
	}
	return int64(binary.BigEndian.Uint64(t.seal("memory handle", flag(m.Checkpoint), m.Namespace, m.Key, text)) | 1)
}

const selectMemories = `SELECT n, checkpoint, state, trust, session, reads, written, body,
	CASE WHEN checkpoint = 0 THEN value END FROM memories WHERE tenant = ? `

const selectNames = "SELECT n FROM memories WHERE tenant = ? "

// Each of these is written so that one index serves it.
const (
	whereHandle           = "AND handle = ? AND handle <> 0 ORDER BY n DESC"
	whereState            = "AND state = ? AND state <> 'active' AND n < ? ORDER BY n DESC LIMIT ?"
	whereCheckpoint       = "AND checkpoint = 1 AND n < ? ORDER BY n DESC LIMIT ?"
	whereVouches          = "AND n IN (SELECT n FROM memory_vouches WHERE tenant = ? AND hash = ?) AND state = 'active' LIMIT 100"
	whereSession          = "AND session = ? AND reads BETWEEN ? AND ?"
	whereLaterCheckpoints = "AND checkpoint = 1 AND n > ? AND session || '' = ?"
	deleteVouches         = "DELETE FROM memory_vouches WHERE tenant = ? AND n = ?"
)

const editedReason = "its row was damaged, or edited behind memmoat's back"

func (t Tenant) scanMemory(row *sql.Rows) (*Memory, error) {
	var n, checkpoint, reads, written int64
	var state, trust, session, body, value sql.RawBytes
	if err := row.Scan(&n, &checkpoint, &state, &trust, &session, &reads, &written, &body, &value); err != nil {
		return nil, err
	}
	m := &Memory{N: uint32(n)}
	plain, whole := t.decrypt(body, "memory", n)
	whole = whole && json.Unmarshal(plain, m) == nil
	if whole && m.HasValue && !m.Checkpoint {
		m.Value, whole = t.decrypt(value, "memory value", n)
	}
	if !whole || checkpoint != flag(m.Checkpoint) || string(state) != string(m.State) || string(trust) != string(m.Trust) ||
		string(session) != m.Provenance.Session || reads != m.Provenance.Reads || written != stamp(m.Written) {
		m.ID, m.Edited, m.Flag, m.Trust, m.Vouched = t.memoryID(m.N), true, editedReason, api.TrustNone, nil
		m.Settle()
	}
	return m, nil
}

func (t Tenant) memoriesWhere(tx *tx, where string, args ...any) ([]*Memory, error) {
	return tx.query(selectMemories+where, append([]any{t.name}, args...)...).collect(t.scanMemory)
}

func (t Tenant) peekMemories(ctx context.Context, where string, args ...any) (found []*Memory, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		found, err = t.memoriesWhere(tx, where, args...)
		return err
	})
	return found, err
}

// Memories returns the memories with the given numbers that exist, in that order.
func (t Tenant) Memories(ctx context.Context, numbers ...uint32) (found []*Memory, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		found, err = t.memoriesNumbered(tx, numbers)
		return err
	})
	return found, err
}

func (t Tenant) memoriesNumbered(tx *tx, numbers []uint32) ([]*Memory, error) {
	const where, perQuery = "AND n IN (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", 10
	found := make([]*Memory, 0, len(numbers))
	for chunk := range slices.Chunk(numbers, perQuery) {
		args := make([]any, perQuery)
		for i := range args {
			args[i] = int64(chunk[min(i, len(chunk)-1)])
		}
		some, err := t.memoriesWhere(tx, where, args...)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(some, func(a, b *Memory) int { return cmp.Compare(slices.Index(chunk, a.N), slices.Index(chunk, b.N)) })
		found = append(found, some...)
	}
	return found, nil
}

// Holders returns, latest first, the memories that are not superseded and have
// like's namespace and key, or its fingerprint if it has no key.
func (t Tenant) Holders(ctx context.Context, like *Memory) ([]*Memory, error) {
	found, err := t.peekMemories(ctx, whereHandle, t.handle(like))
	return onlyHolders(found, like), err
}

func onlyHolders(found []*Memory, like *Memory) []*Memory {
	return slices.DeleteFunc(found, func(m *Memory) bool {
		return m.Checkpoint != like.Checkpoint || m.Namespace != like.Namespace || m.Key != like.Key || m.Key == "" && m.Fingerprint != like.Fingerprint
	})
}

// Vouchers returns active memories that held key when they were the person's. The caller must check them.
func (t Tenant) Vouchers(ctx context.Context, key flow.Key) ([]*Memory, error) {
	return t.peekMemories(ctx, whereVouches, t.name, int64(key))
}

// MemoriesBefore returns up to limit memories and checkpoints with lower numbers
// than before, latest first. A state that is not empty must be one but active.
func (t Tenant) MemoriesBefore(ctx context.Context, before uint32, state api.MemoryState, limit int) ([]*Memory, error) {
	if state == "" {
		return t.peekMemories(ctx, "AND n < ? ORDER BY n DESC LIMIT ?", int64(before), limit)
	}
	return t.peekMemories(ctx, whereState, string(state), int64(before), limit)
}

// MemoriesFrom returns up to limit memories, without checkpoints, from a number on.
func (t Tenant) MemoriesFrom(ctx context.Context, from uint32, limit int) ([]*Memory, error) {
	return t.peekMemories(ctx, "AND n >= ? AND checkpoint = 0 ORDER BY n LIMIT ?", int64(from), limit)
}

// CheckpointsBefore is [Tenant.MemoriesBefore] for checkpoints alone.
func (t Tenant) CheckpointsBefore(ctx context.Context, before uint32, limit int) ([]*Memory, error) {
	return t.peekMemories(ctx, whereCheckpoint, int64(before), limit)
}

// CheckpointValue loads the value of the checkpoint m.
func (t Tenant) CheckpointValue(ctx context.Context, m *Memory) error {
	return t.peek(ctx, func(tx *tx) error { return t.checkpointValue(tx, m) })
}

func (t Tenant) checkpointValue(tx *tx, m *Memory) error {
	var value []byte
	if _, err := tx.query("SELECT value FROM memories WHERE tenant = ? AND n = ?", t.name, int64(m.N)).into(&value); err != nil {
		return err
	}
	var whole bool
	if m.Value, whole = t.decrypt(value, "memory value", int64(m.N)); !whole {
		m.Edited, m.Flag, m.Trust = true, editedReason, api.TrustNone
		m.Settle()
	}
	return nil
}

// A MemoryName is the two ways to name a memory.
type MemoryName struct {
	N  uint32
	ID string
}

// WrittenBy lists what a session wrote with from to to reads behind it.
func (t Tenant) WrittenBy(ctx context.Context, session string, from, to int64) ([]MemoryName, error) {
	return t.memoryNames(ctx, whereSession, session, from, to)
}

// WrittenAfter lists what was written after a time.
func (t Tenant) WrittenAfter(ctx context.Context, after time.Time) ([]MemoryName, error) {
	return t.memoryNames(ctx, "AND written > ?", stamp(after))
}

func (t Tenant) memoryNames(ctx context.Context, where string, args ...any) (found []MemoryName, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		q := tx.query(selectNames+where, append([]any{t.name}, args...)...)
		found, err = q.collect(func(row *sql.Rows) (d MemoryName, err error) {
			err = row.Scan(&d.N)
			d.ID = t.memoryID(d.N)
			return d, err
		})
		return err
	})
	return found, err
}

// CheckpointsOf returns the numbers of the checkpoints that a session saved after memory n.
func (t Tenant) CheckpointsOf(ctx context.Context, session string, n uint32) ([]uint32, error) {
	found, err := t.memoryNames(ctx, whereLaterCheckpoints, int64(n), session)
	numbers := make([]uint32, len(found))
	for i, d := range found {
		numbers[i] = d.N
	}
	return numbers, err
}

// ReadsOf returns every read of the given sources.
func (t Tenant) ReadsOf(ctx context.Context, sources map[string]bool) (reads []Read, err error) {
	if len(sources) == 1 {
		for source := range sources {
			return t.reads(ctx, "AND source = ?", source)
		}
	}
	err = t.EachRead(ctx, func(read Read) {
		if sources[read.Source] {
			reads = append(reads, read)
		}
	})
	return reads, err
}

// MemoryStats counts memories and checkpoints.
func (t Tenant) MemoryStats(ctx context.Context) (api.MemoryStatsResult, error) {
	stats := api.MemoryStatsResult{ByState: map[api.MemoryState]int{}, ByTrust: map[api.Trust]int{}}
	err := t.peek(ctx, func(tx *tx) error {
		q := tx.query("SELECT checkpoint, state, trust, count(*) FROM memories WHERE tenant = ? GROUP BY 1, 2, 3", t.name)
		return q.each(func(row *sql.Rows) error {
			var m api.Memory
			var count int
			if err := row.Scan(&m.Checkpoint, &m.State, &m.Trust, &count); err != nil {
				return err
			}
			if m.Checkpoint && m.State != api.Quarantined {
				stats.Checkpoints += count
				return nil
			}
			if stats.ByState[m.State] += count; m.State == api.Active {
				stats.ByTrust[m.Trust] += count
			}
			return nil
		})
	})
	return stats, err
}
