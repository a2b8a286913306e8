package mcp

import (
	"slices"
	"sync"
)

// A recent is a map that forgets its oldest entries, so that what a client
// never comes back for costs bounded memory. The zero value is ready.
type recent[V any] struct {
	mu      sync.Mutex
	entries []recentEntry[V] // oldest first
	size    int
}

type recentEntry[V any] struct {
	key   string
	value V
	size  int
}

const maxRecent, maxRecentBytes = 1000, 16 << 20

// put stores a value that keeps about size bytes alive.
func (r *recent[V]) put(key string, value V, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(key); i >= 0 {
		r.remove(i)
	}
	for len(r.entries) > 0 && (len(r.entries) == maxRecent || r.size+size > maxRecentBytes) {
		r.remove(0)
	}
	r.entries, r.size = append(r.entries, recentEntry[V]{key, value, size}), r.size+size
}

func (r *recent[V]) get(key string) (value V, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(key); i >= 0 {
		return r.entries[i].value, true
	}
	return value, false
}

// take removes an entry. Only one caller gets it.
func (r *recent[V]) take(key string) (value V, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(key); i >= 0 {
		value, ok = r.entries[i].value, true
		r.remove(i)
	}
	return value, ok
}

func (r *recent[V]) index(key string) int {
	return slices.IndexFunc(r.entries, func(e recentEntry[V]) bool { return e.key == key })
}

func (r *recent[V]) remove(i int) {
	r.size -= r.entries[i].size
	r.entries = slices.Delete(r.entries, i, i+1)
}
