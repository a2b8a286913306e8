package store

import (
	"context"
	"database/sql"
	"strings"
	"time"
)

// A Read is one text that entered a session's context. Reads are the links of
// lineage: what a session writes descends from all that it has read.
type Read struct {
	Session SessionID
	Seq     int64 // its place in the session, from 1
	At      time.Time
	// Source is "server/tool", with a space and the URL or path if there was one;
	// or "file PATH"; or a stored text, such as "memory m12"; or "session s5", for
	// all that another session had read. It is empty for the agent's own words,
	// which are no link.
	Source string
	Origin string    // the source behind a stored text or a session, or the tool that got the agent's own words
	Saved  time.Time // of a stored text
	Taints bool
	Facts  Facts // given when adding a read; not returned
}

// seqBits is how much of a read's id is its place in the session.
const seqBits = 32

func readID(session SessionID, seq int64) int64 { return int64(session)<<seqBits | seq }

// lastReadID is the greatest id that a read of session can have.
func lastReadID(session SessionID) int64 { return readID(session+1, 0) - 1 }

const selectReads = "SELECT id, at, source, origin, saved, taints FROM reads WHERE tenant = ? "

func scanRead(row *sql.Rows) (Read, error) {
	var r Read
	var id, at, saved int64
	err := row.Scan(&id, &at, &r.Source, &r.Origin, &saved, &r.Taints)
	r.Session, r.Seq = SessionID(id>>seqBits), id&(1<<seqBits-1)
	r.At, r.Saved = unstamp(at), unstamp(saved)
	return r, err
}

func (t Tenant) reads(ctx context.Context, where string, args ...any) (all []Read, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		all, err = tx.query(selectReads+where, append([]any{t.name}, args...)...).collect(scanRead)
		return err
	})
	return all, err
}

// ReadAt returns one read of a session, or the zero Read.
func (t Tenant) ReadAt(ctx context.Context, session SessionID, seq int64) (Read, error) {
	reads, err := t.reads(ctx, "AND id = ?", readID(session, seq))
	return append(reads, Read{})[0], err
}

// Reads returns a session's reads from seq from to seq to, in order.
func (t Tenant) Reads(ctx context.Context, session SessionID, from, to int64) ([]Read, error) {
	return t.reads(ctx, "AND id BETWEEN ? AND ? AND source <> '' ORDER BY id", readID(session, from), readID(session, min(to, 1<<seqBits-1)))
}

// EachRead visits all of the tenant's reads, by session and in order. visit must
// not use the store.
func (t Tenant) EachRead(ctx context.Context, visit func(Read)) error {
	return t.peek(ctx, func(tx *tx) error {
		return tx.query(selectReads+"AND source <> '' ORDER BY id", t.name).each(func(row *sql.Rows) error {
			read, err := scanRead(row)
			if err == nil {
				visit(read)
			}
			return err
		})
	})
}

// LatestReads returns how many reads a session has, and the last that tainted it.
func (t Tenant) LatestReads(ctx context.Context, s *Session) (count int64, tainting Read, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		if count, err = t.countReads(tx, s.ID); err != nil || !s.Tainted() {
			return err
		}
		tainting, err = tx.query(selectReads+"AND id BETWEEN ? AND ? AND taints = 1 ORDER BY id DESC LIMIT 1",
			t.name, readID(s.ID, 0), lastReadID(s.ID)).first(scanRead)
		return err
	})
	return count, tainting, err
}

func (t Tenant) countReads(tx *tx, session SessionID) (int64, error) {
	last := readID(session, 0)
	_, err := tx.query("SELECT id FROM reads WHERE tenant = ? AND id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1",
		t.name, last, lastReadID(session)).into(&last)
	return last - readID(session, 0), err
}

// AddReads records reads that change nothing else about the session.
func (t Tenant) AddReads(ctx context.Context, s *Session, reads []Read) error {
	return t.writeTogether(ctx, func(tx *tx) error {
		tx.routine = len(reads) > 0
		return t.addReads(tx, s, reads)
	})
}

func (t Tenant) addReads(tx *tx, s *Session, reads []Read) error {
	if len(reads) == 0 {
		return nil
	}
	seq, err := t.countReads(tx, s.ID)
	if err != nil {
		return err
	}
	for len(reads) > 0 && err == nil {
		n := min(len(reads), readsPerInsert, int(indexEvery-seq%indexEvery)) // never past the end of a batch
		err = t.insertReads(tx, s, seq, reads[:n])
		seq, reads = seq+int64(n), reads[n:]
	}
	return err
}

// readsPerInsert lets a recall's reads take one statement.
const readsPerInsert = 10

// insertReads puts reads after the session's read seq.
func (t Tenant) insertReads(tx *tx, s *Session, seq int64, reads []Read) error {
	const insert, row = "INSERT INTO reads (id, tenant, at, task, source, origin, saved, taints, facts) VALUES ", "(?, ?, ?, ?, ?, ?, ?, ?, ?)"
	args, largest := make([]any, 0, 9*len(reads)), 0
	for _, r := range reads {
		seq++
		facts := r.Facts.pack()
		largest = max(largest, len(facts))
		args = append(args, readID(s.ID, seq), t.name, stamp(r.At), s.Task.Number, r.Source, r.Origin, stamp(r.Saved), flag(r.Taints), facts)
	}
	if err := tx.exec(insert+row+strings.Repeat(", "+row, len(reads)-1), args...); err != nil {
		return err
	}
	return t.indexIfDue(tx, s.ID, seq, largest)
}
