package store

import (
	"context"
	"encoding/binary"
	"os"
	"runtime"
	"sync"

	"github.com/edsrzf/mmap-go"
)

// answers spares the queries that start every call, for as long as nobody has committed
// anything that could change them. It can tell from the header of the journal's
// index, which every commit rewrites: see https://sqlite.org/walformat.html.
type answers struct {
	mu     sync.Mutex
	index  mmap.MMap // no process cuts the file while this one has a connection; nil keeps nothing
	header indexHeader
	kept   map[question]any
	size   int
}

// A question names what a query asks.
type question struct {
	tenant, table, name string
	number              int64
}

const (
	maxAnswersSize = 16 << 20
	answerOverhead = 512
)

type indexHeader [48]byte

// commits counts the transactions in the journal.
func (h *indexHeader) commits() uint32 { return binary.NativeEndian.Uint32(h[8:]) }

// watch starts to keep answers about a database that has a connection open. It does not where
// closing a second handle on the index would drop SQLite's own locks, or where SQLite works on a copy.
func (a *answers) watch(database string) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		return
	}
	if file, err := os.Open(database + "-shm"); err == nil { // without it, every call asks the database
		a.index, _ = mmap.MapRegion(file, len(indexHeader{}), mmap.RDONLY, 0, 0)
		_ = file.Close()
	}
}

func (a *answers) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.index != nil {
		_ = a.index.Unmap()
	}
	a.index, a.kept = nil, nil
}

func (a *answers) now() (header indexHeader) {
	a.mu.Lock()
	defer a.mu.Unlock()
	copy(header[:], a.index)
	return header
}

func (a *answers) get(q question) (answer any, header indexHeader) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if copy(header[:], a.index); header != a.header {
		a.header, a.kept, a.size = header, nil, 0
	}
	return a.kept[q], header
}

// put keeps an answer that was asked for when the index had that header.
func (a *answers) put(q question, answer any, size int, header indexHeader) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.index == nil || header != a.header {
		return
	}
	if a.size += answerOverhead + size; a.kept == nil || a.size > maxAnswersSize {
		a.kept, a.size = map[question]any{}, answerOverhead+size
	}
	a.kept[q] = answer
}

// outlast carries the answers past a routine commit of this process's own, if it alone followed the header before.
func (a *answers) outlast(before indexHeader, stale question) {
	after := a.now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.header == before && after.commits() == before.commits()+1 {
		a.header = after
		delete(a.kept, stale)
	}
}

// peekOnce is [Tenant.peek] for an answer that may be known. ask also says how many
// bytes it takes, if they can be many. Callers share the answer, and must not change it.
func (t Tenant) peekOnce[T any](ctx context.Context, q question, ask func(*tx) (T, int, error)) (answer T, err error) {
	q.tenant = t.name
	kept, header := t.store.answers.get(q)
	if kept != nil {
		return kept.(T), nil
	}
	var size int
	err = t.peek(ctx, func(tx *tx) error {
		answer, size, err = ask(tx)
		return err
	})
	if err == nil {
		t.store.answers.put(q, answer, size, header)
	}
	return answer, err
}
