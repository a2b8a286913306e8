package memory

import (
	"context"
	"slices"
	"sync"

	"memmoat/internal/api"
	"memmoat/internal/memory/index"
	"memmoat/internal/store"
)

const (
	rowCacheBytes = 64 << 20
	rowOverhead   = 640 // about what a decoded row takes besides its text and value
)

// A rowCache keeps the authenticated rows of recent hits. It needs no telling
// when one changes, since the next search gives that memory another version.
type rowCache struct {
	mu    sync.RWMutex
	rows  map[rowKey]cachedRow
	bytes int
}

type rowKey struct {
	shelf *shelf
	n     uint32
}

type cachedRow struct {
	*store.Memory
	version uint32
}

func (r cachedRow) size() int {
	if r.Memory == nil {
		return 0
	}
	return rowOverhead + len(r.Text) + len(r.Value)
}

// get returns a row for each hit, or nil, and the numbers of those that are nil.
func (c *rowCache) get(shelf *shelf, hits []index.Hit) (rows []*store.Memory, missing []uint32) {
	rows = make([]*store.Memory, len(hits))
	c.mu.RLock()
	defer c.mu.RUnlock()
	for i, hit := range hits {
		if row, ok := c.rows[rowKey{shelf, hit.N}]; ok && row.version == hit.Version {
			rows[i] = row.Memory
		} else {
			missing = append(missing, hit.N)
		}
	}
	return rows, missing
}

// put makes room by dropping rows at random.
func (c *rowCache) put(key rowKey, row cachedRow) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rows == nil {
		c.rows = map[rowKey]cachedRow{}
	}
	c.bytes += row.size() - c.rows[key].size()
	c.rows[key] = row
	if c.bytes <= rowCacheBytes {
		return
	}
	for key, row := range c.rows {
		delete(c.rows, key)
		if c.bytes -= row.size(); c.bytes <= rowCacheBytes {
			return
		}
	}
}

// loadHits is [Service.load] for hits. Other calls share the rows, so they must not be changed.
func (s *Service) loadHits(ctx context.Context, caller api.Caller, hits []index.Hit) ([]*store.Memory, error) {
	shelf := s.shelf(caller)
	rows, missing := s.rows.get(shelf, hits)
	if len(missing) == 0 {
		return rows, nil
	}
	loaded, err := s.load(ctx, caller, missing...)
	if err != nil {
		return nil, err
	}
	for i, hit := range hits {
		if len(loaded) == 0 || loaded[0].N != hit.N {
			continue
		}
		if rows[i], loaded = loaded[0], loaded[1:]; !rows[i].Edited {
			s.rows.put(rowKey{shelf, hit.N}, cachedRow{rows[i], hit.Version})
		}
	}
	return slices.DeleteFunc(rows, func(m *store.Memory) bool { return m == nil }), nil
}

// unshared returns a copy of m that a caller may change.
func unshared(m api.Memory) api.Memory {
	m.Value, m.Tags, m.Supersedes = slices.Clone(m.Value), slices.Clone(m.Tags), slices.Clone(m.Supersedes)
	return m
}
