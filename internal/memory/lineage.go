package memory

import (
	"context"
	"math"
	"slices"
	"strings"

	"memmoat/internal/store"
)

// Lineage is not stored link by link. A memory says how many of its session's
// reads came before it, and descends from all of those.

// sessionSource starts the source of a read by which one session took on all that another had read.
const sessionSource = "session "

// A lineage finds what descends from given points.
type lineage struct {
	shelf   *shelf
	readers map[string][]store.Read   // of stored texts and sessions, by source
	reached map[store.SessionID]int64 // the first read of each session that is known to descend
	pending []branch
	found   map[uint32]bool
}

// A branch is what a session wrote with from to to reads behind it.
type branch struct {
	session  store.SessionID
	from, to int64
	parent   string
	depth    int
}

// An heir is a memory that descends from parent.
type heir struct {
	n      uint32
	parent string
	depth  int
}

func newLineage(shelf *shelf, readers map[string][]store.Read) *lineage {
	return &lineage{shelf: shelf, readers: readers, reached: map[store.SessionID]int64{}, found: map[uint32]bool{}}
}

// loadLineage starts from each read that start picks.
func loadLineage(ctx context.Context, shelf *shelf, start func(store.Read) bool) (*lineage, error) {
	l := newLineage(shelf, map[string][]store.Read{})
	return l, shelf.EachRead(ctx, func(read store.Read) {
		if start != nil && start(read) {
			l.reach(read.Session, read.Seq, "", 1)
		}
		if _, stored := idIn(read.Source); stored || strings.HasPrefix(read.Source, sessionSource) {
			l.readers[read.Source] = append(l.readers[read.Source], store.Read{Session: read.Session, Seq: read.Seq, At: read.At})
		}
	})
}

// idIn returns the id in the source of a read of a memory or a checkpoint.
func idIn(source string) (string, bool) {
	if id, ok := strings.CutPrefix(source, memorySource); ok {
		return id, true
	}
	return strings.CutPrefix(source, checkpointSource)
}

// reach notes that all that session wrote from its read seq on descends from parent.
func (l *lineage) reach(session store.SessionID, seq int64, parent string, depth int) {
	known, ok := l.reached[session]
	if !ok {
		known = math.MaxInt64
	}
	if seq < known {
		l.reached[session] = seq
		l.pending = append(l.pending, branch{session, seq, known - 1, parent, depth})
	}
}

// reachReaders follows the memory or checkpoint id into the sessions that read it.
func (l *lineage) reachReaders(id string, depth int) {
	for _, read := range slices.Concat(l.readers[memorySource+id], l.readers[checkpointSource+id]) {
		l.reach(read.Session, read.Seq, id, depth)
	}
}

// descend returns the heirs, nearest first, and stops once it has more than limit.
func (l *lineage) descend(ctx context.Context, limit int) (heirs []heir, err error) {
	for ; len(l.pending) > 0 && len(heirs) <= limit; l.pending = l.pending[1:] {
		b := l.pending[0]
		written, err := l.shelf.WrittenBy(ctx, b.session.String(), b.from, b.to)
		if err != nil {
			return nil, err
		}
		for _, m := range written {
			if !l.found[m.N] {
				l.found[m.N], heirs = true, append(heirs, heir{m.N, b.parent, b.depth})
				l.reachReaders(m.ID, b.depth+1)
			}
		}
		if err := l.reachInheritors(ctx, b); err != nil {
			return nil, err
		}
	}
	return heirs, nil
}

// reachInheritors follows a branch into the sessions that took its session over after it began.
func (l *lineage) reachInheritors(ctx context.Context, b branch) error {
	inheritors := l.readers[sessionSource+b.session.String()]
	if len(inheritors) == 0 {
		return nil
	}
	first, err := l.shelf.Reads(ctx, b.session, b.from, b.from)
	for _, read := range inheritors {
		if len(first) == 0 || !read.At.Before(first[0].At) {
			l.reach(read.Session, read.Seq, b.parent, b.depth)
		}
	}
	return err
}
