package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"memmoat/internal/api"
	"memmoat/internal/memory/index"
	"memmoat/internal/memory/words"
	"memmoat/internal/store"
)

// fadeAfter is how long a memory that no agent recalls keeps its rank.
const fadeAfter = 90 * 24 * time.Hour

// consolidate reads every memory, which also finds edited rows. It decides on
// what it read, but changes a memory only as it is at that moment, so that no
// write in between is lost.
func (s *Service) consolidate(ctx context.Context, caller api.Caller, _ api.Empty) (res api.ConsolidateResult, err error) {
	c := consolidation{res: &res, now: time.Now(), used: map[string]bool{}, first: map[uint64]uint32{}, alike: map[uint32][]uint32{}}
	shelf := s.shelf(caller)
	err = shelf.EachRead(ctx, func(read store.Read) {
		if id, ok := idIn(read.Source); ok && c.now.Sub(read.At) < fadeAfter {
			c.used[id] = true
		}
	})
	for from := uint32(0); err == nil; {
		var batch []*store.Memory
		if batch, err = shelf.MemoriesFrom(ctx, from, batchSize); len(batch) == 0 {
			break
		}
		from = batch[len(batch)-1].N + 1
		if stale := c.examine(batch); len(stale) > 0 {
			err = shelf.EditMemories(ctx, func(e *store.MemoryEdit) error { return c.fade(e, stale) })
		}
		err = cmp.Or(err, s.quarantineEdited(ctx, caller, batch...))
	}
	for first, others := range c.alike {
		if err != nil {
			break
		}
		err = shelf.EditMemories(ctx, func(e *store.MemoryEdit) error { return c.fold(e, append(others, first)) })
	}
	if err != nil {
		return res, explainDamage(err)
	}
	return res, s.decided(caller, "memories", "consolidated", fmt.Sprintf("%d folded, %d faded", res.Folded, res.Faded))
}

type consolidation struct {
	res   *api.ConsolidateResult
	now   time.Time
	used  map[string]bool     // by id
	first map[uint64]uint32   // the first memory with each gist
	alike map[uint32][]uint32 // the others, by that first one
}

// gist is the same for memories in one space that differ only in letter case,
// spacing or a final stop.
func gist(m *store.Memory) string {
	return m.Owner() + "\x00" + m.Namespace + "\x00" + strings.TrimRight(strings.Join(strings.Fields(strings.ToLower(m.Text)), " "), ".!")
}

func (c *consolidation) foldable(m *store.Memory) bool {
	return recallable(m, c.now) && m.Key == "" && !m.HasValue
}

func (c *consolidation) shouldFade(m *store.Memory) bool {
	return !m.Pinned && !c.used[m.ID] && c.now.Sub(m.Written) > fadeAfter && c.now.Sub(m.Time) > fadeAfter
}

// examine notes duplicates, and returns the memories that should fade or revive.
func (c *consolidation) examine(batch []*store.Memory) (stale []uint32) {
	c.res.Examined += len(batch)
	for _, m := range batch {
		if recallable(m, c.now) && m.Faded != c.shouldFade(m) {
			stale = append(stale, m.N)
		}
		if !c.foldable(m) {
			continue
		}
		hash := xxhash.Sum64String(gist(m))
		if first, ok := c.first[hash]; ok {
			c.alike[first] = append(c.alike[first], m.N)
		} else {
			c.first[hash] = m.N
		}
	}
	return stale
}

func (c *consolidation) fade(e *store.MemoryEdit, numbers []uint32) error {
	memories, err := e.Memories(numbers...)
	for _, m := range memories {
		if m.Faded = c.shouldFade(m); m.Faded {
			c.res.Faded++
		} else {
			c.res.Revived++
		}
		err = cmp.Or(err, e.Put(m))
	}
	return err
}

// fold keeps the most trusted and then the latest of the memories, with its own
// trust. The others become its history, unless that would lose something.
func (c *consolidation) fold(e *store.MemoryEdit, numbers []uint32) error {
	memories, err := e.Memories(numbers...)
	if memories = slices.DeleteFunc(memories, func(m *store.Memory) bool { return !c.foldable(m) }); err != nil || len(memories) < 2 {
		return err
	}
	keeper := slices.MaxFunc(memories, func(a, b *store.Memory) int {
		return cmp.Or(cmp.Compare(a.Trust.Rank(), b.Trust.Rank()), a.Time.Compare(b.Time))
	})
	for _, m := range memories {
		tags := union(keeper.Tags, m.Tags)
		outlives := !keeper.Expires.IsZero() && (m.Expires.IsZero() || m.Expires.After(keeper.Expires))
		if m == keeper || gist(m) != gist(keeper) || outlives || len(tags) > api.MaxTags {
			continue
		}
		if m.Trust == keeper.Trust && m.Provenance.Agent == keeper.Provenance.Agent {
			keeper.Tags, keeper.Pinned = tags, keeper.Pinned || m.Pinned
		} else if len(tags) > len(keeper.Tags) || keeper.Trust != api.TrustUser && m.Provenance.Agent != keeper.Provenance.Agent {
			continue // one writer's labels, or hold on a fact, do not pass to another
		}
		keeper.Supersedes = union(keeper.Supersedes, []string{m.ID})
		c.res.Folded++
	}
	if err := e.Put(keeper); err != nil {
		return err
	}
	return takePlace(e, keeper)
}

func (s *Service) reindex(ctx context.Context, caller api.Caller, _ api.Empty) (api.Empty, error) {
	return api.Empty{}, s.shelf(caller).EditMemories(ctx, func(e *store.MemoryEdit) error {
		return e.Reindex(func(m *store.Memory) *index.Body { return describe(m, words.Analyze(m.Text)) })
	})
}
