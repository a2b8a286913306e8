package store

import (
	"encoding/binary"
	"os"
	"runtime"
)

// A lastSession spares a connection the query that starts every call, for as long
// as nobody has committed anything. It can tell from the header of the journal's
// index, which every commit rewrites: see https://sqlite.org/walformat.html.
type lastSession struct {
	index   *os.File // no process removes it while the connection is open
	header  indexHeader
	tenant  string
	session *Session
	// unharmed is set by a write that changes some rows, and no session.
	unharmed bool
}

type indexHeader [48]byte

// commits counts the transactions in the journal.
func (h *indexHeader) commits() uint32 { return binary.NativeEndian.Uint32(h[8:]) }

// indexPath is "" where closing a second handle on the index would drop SQLite's
// own locks, or where reading it may lag behind its mapping.
func indexPath(database string) string {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		return ""
	}
	return database + "-shm"
}

func (l *lastSession) now() (header indexHeader, known bool) {
	if l.index == nil {
		return header, false
	}
	_, err := l.index.ReadAt(header[:], 0)
	return header, err == nil
}

// heldSessionAgain is [Tenant.heldSession] outside a transaction.
func (t Tenant) heldSessionAgain(tx *tx, holder string) (*Session, error) {
	l := &tx.last
	header, known := l.now()
	if !known || header != l.header || l.session == nil || l.tenant != t.name || l.session.Holder != holder {
		s, err := t.heldSession(tx, holder)
		if s == nil || err != nil {
			return nil, err
		}
		if path := tx.backend.journalIndex(); l.index == nil && path != "" {
			l.index, _ = os.Open(path) // without it, every call asks the database
		}
		l.header, l.tenant, l.session = header, t.name, s
	}
	s := *l.session
	return &s, nil
}

// committed follows a commit of the connection's own.
func (l *lastSession) committed() {
	if !l.unharmed {
		return
	}
	if header, known := l.now(); known && header.commits() == l.header.commits()+1 {
		l.header = header
	}
}
