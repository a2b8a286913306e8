package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"maps"
	"slices"
	"sort"
	"strings"

	"memmoat/internal/flow"
)

// Facts are the keys that one read showed, by standing. They are stored packed
// with the read, which is one cheap write however many there are, and move to
// an index in batches, which keeps a look-up flat however long the session is.
type Facts struct {
	Prose, Links, Fields, Person []flow.Key
}

const (
	// indexEvery is how many reads make a batch.
	indexEvery = 256
	// batchBytes of facts end a batch early. That bounds how long indexing holds
	// the write lock, and how much a decision loads.
	batchBytes = 512 << 10
)

// packedStandings is the order of the lists in packed facts.
var packedStandings = [...]flow.Standing{flow.InProse, flow.LinkAsRead, flow.ByField, flow.ByPerson}

// Empty reports whether there are no keys.
func (f Facts) Empty() bool { return len(f.Prose)+len(f.Links)+len(f.Fields)+len(f.Person) == 0 }

// pack writes each list as a count and sorted 8-byte keys.
func (f Facts) pack() []byte {
	var packed []byte
	if f.Empty() {
		return []byte{}
	}
	for _, keys := range [][]flow.Key{f.Prose, f.Links, f.Fields, f.Person} {
		slices.Sort(keys)
		packed = binary.BigEndian.AppendUint64(slices.Grow(packed, 8+8*len(keys)), uint64(len(keys)))
		for _, key := range keys {
			packed = binary.BigEndian.AppendUint64(packed, uint64(key))
		}
	}
	return packed
}

// packedKeys is one list of packed facts, and the read that it came from.
type packedKeys struct {
	Sighting
	keys []byte
}

func (p packedKeys) len() int          { return len(p.keys) / 8 }
func (p packedKeys) at(i int) flow.Key { return flow.Key(binary.BigEndian.Uint64(p.keys[8*i:])) }

func (p packedKeys) has(key flow.Key) bool {
	i := sort.Search(p.len(), func(i int) bool { return p.at(i) >= key })
	return i < p.len() && p.at(i) == key
}

// A Sighting is how a session first met a key.
type Sighting struct {
	Standing flow.Standing
	Task     int64 // the last task in which it had this standing
	Seq      int64 // the read that showed it
}

// then folds in a later sighting: the first standing stays unless the person
// speaks, and a field that shows the key again renews it.
func (s Sighting) then(later Sighting) Sighting {
	switch {
	case s.Standing == flow.Unseen, later.Standing == flow.ByPerson:
		return later
	case s.Standing == later.Standing:
		s.Task = later.Task
	}
	return s
}

// unindexed returns the facts of a session's reads after seq from, in order.
func (t Tenant) unindexed(tx *tx, session SessionID, from int64) (lists []packedKeys, err error) {
	err = tx.query("SELECT id, task, facts FROM reads WHERE tenant = ? AND id BETWEEN ? AND ? AND length(facts) > 0 ORDER BY id",
		t.name, readID(session, from+1), lastReadID(session)).each(func(row *sql.Rows) error {
		var id, task int64
		var packed []byte
		if err := row.Scan(&id, &task, &packed); err != nil {
			return err
		}
		for _, standing := range packedStandings {
			if len(packed) < 8 || binary.BigEndian.Uint64(packed) > uint64(len(packed)/8-1) {
				return errDamaged("a session's record of what it read")
			}
			end := 8 + 8*binary.BigEndian.Uint64(packed)
			if end > 8 {
				lists = append(lists, packedKeys{Sighting{standing, task, id - readID(session, 0)}, packed[8:end]})
			}
			packed = packed[end:]
		}
		return nil
	})
	return lists, err
}

func (t Tenant) indexed(tx *tx, session SessionID, key flow.Key) (s Sighting, err error) {
	_, err = tx.query("SELECT standing, task, seq FROM sightings WHERE session = ? AND hash = ? AND tenant = ?",
		int64(session), int64(key), t.name).into(&s.Standing, &s.Task, &s.Seq)
	return s, err
}

// indexIfDue follows the read at seq last, whose facts take size bytes.
func (t Tenant) indexIfDue(tx *tx, session SessionID, last int64, size int) error {
	from := (last - 1) / indexEvery * indexEvery
	if last-from < indexEvery {
		if size < batchBytes/indexEvery {
			return nil
		}
		var waiting int64
		_, err := tx.query("SELECT sum(length(facts)) FROM reads WHERE tenant = ? AND id BETWEEN ? AND ?",
			t.name, readID(session, from+1), readID(session, last)).into(&waiting)
		if err != nil || waiting < batchBytes {
			return err
		}
	}
	return t.indexFacts(tx, session, from, last)
}

// indexFacts moves the facts of the reads after seq from, up to last, to the index.
func (t Tenant) indexFacts(tx *tx, session SessionID, from, last int64) error {
	lists, err := t.unindexed(tx, session, from)
	if err != nil || len(lists) == 0 {
		return err
	}
	batch := map[flow.Key][]Sighting{}
	for _, list := range lists {
		for i := range list.len() {
			batch[list.at(i)] = append(batch[list.at(i)], list.Sighting)
		}
	}
	// In order, to visit each page once.
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(batch)), keysPerInsert) {
		if err := t.indexKeys(tx, session, keys, batch); err != nil {
			return err
		}
	}
	return tx.exec("UPDATE reads SET facts = NULL WHERE tenant = ? AND id BETWEEN ? AND ? AND length(facts) > 0",
		t.name, readID(session, from+1), readID(session, last))
}

const (
	keysPerInsert   = 64
	insertSightings = "INSERT INTO sightings (session, hash, tenant, standing, task, seq) VALUES (?, ?, ?, ?, ?, ?)"
)

var insertNewSightings = insertSightings + strings.Repeat(", (?, ?, ?, ?, ?, ?)", keysPerInsert-1) + " ON CONFLICT DO NOTHING"

// indexKeys takes one statement if all the keys are new, as most are. Otherwise it
// folds each into what is known, which is harmless for those just inserted.
func (t Tenant) indexKeys(tx *tx, session SessionID, keys []flow.Key, batch map[flow.Key][]Sighting) error {
	after := func(s Sighting, key flow.Key) Sighting {
		for _, later := range batch[key] {
			s = s.then(later)
		}
		return s
	}
	row := func(args []any, key flow.Key, s Sighting) []any {
		return append(args, int64(session), int64(key), t.name, int64(s.Standing), s.Task, s.Seq)
	}
	if len(keys) == keysPerInsert {
		var args []any
		for _, key := range keys {
			args = row(args, key, after(Sighting{}, key))
		}
		if inserted, err := tx.change(insertNewSightings, args...); err != nil || inserted == keysPerInsert {
			return err
		}
	}
	for _, key := range keys {
		known, err := t.indexed(tx, session, key)
		if s := after(known, key); err == nil && s != known {
			err = tx.exec(insertSightings+" ON CONFLICT (session, hash) DO UPDATE SET standing = excluded.standing, task = excluded.task, seq = excluded.seq",
				row(nil, key, s)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Sightings answers how one session met keys, for the length of one decision.
type Sightings struct {
	tenant  Tenant
	session SessionID
	recent  []packedKeys
}

// Sightings loads the facts that are not yet indexed. If another process indexes
// them meanwhile they count twice, which changes no answer.
func (t Tenant) Sightings(ctx context.Context, session SessionID) (*Sightings, error) {
	s := &Sightings{tenant: t, session: session}
	return s, t.read(ctx, func(tx *tx) error {
		count, err := t.countReads(tx, session)
		if err == nil {
			s.recent, err = t.unindexed(tx, session, count-count%indexEvery)
		}
		return err
	})
}

// Of returns how the session met key.
func (s *Sightings) Of(ctx context.Context, key flow.Key) (sighting Sighting, err error) {
	err = s.tenant.peek(ctx, func(tx *tx) error {
		sighting, err = s.tenant.indexed(tx, s.session, key)
		return err
	})
	for _, list := range s.recent {
		if list.has(key) {
			sighting = sighting.then(list.Sighting)
		}
	}
	return sighting, err
}

// Unvouched returns every key that the session met in prose or as a link, and
// so must not vouch in a session that continues its context.
func (s *Sightings) Unvouched(ctx context.Context) (keys []flow.Key, err error) {
	err = s.tenant.peek(ctx, func(tx *tx) error {
		keys, err = tx.query("SELECT hash FROM sightings WHERE session = ? AND tenant = ? AND standing IN (?, ?)",
			int64(s.session), s.tenant.name, int64(flow.InProse), int64(flow.LinkAsRead)).collect(
			func(row *sql.Rows) (flow.Key, error) {
				var hash int64
				err := row.Scan(&hash)
				return flow.Key(hash), err
			})
		return err
	})
	for _, list := range s.recent {
		if list.Standing == flow.InProse || list.Standing == flow.LinkAsRead {
			for i := range list.len() {
				keys = append(keys, list.at(i))
			}
		}
	}
	return keys, err
}
