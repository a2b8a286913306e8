package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"memmoat/internal/memory/words"
)

// A Source is one tenant's stored index. It does not touch the data that it has handed over.
type Source interface {
	// PackedBlocks returns how many blocks have been packed.
	PackedBlocks(ctx context.Context) (uint32, error)
	// Bucket visits, in order, a bucket's rows in the blocks before end.
	Bucket(ctx context.Context, bucket int, end uint32, visit func(block uint32, row []byte) error) error
	// Log visits, in order, the entries that are still in the log, from a position on.
	Log(ctx context.Context, from uint32, visit func(position uint32, entry []byte) error) error
}

// An Index is a lazy cache of a [Source]. It is safe for concurrent use.
type Index struct {
	source Source

	mu sync.RWMutex
	*cache
}

// A doc is what ranking knows about a memory.
type doc struct {
	time, expires int64
	words.Shape
	space, origin, thread uint32
	talk                  uint32
	changed               uint32 // the position of its latest entry
	tags                  TagMask
	trust                 uint8
	flags                 Flags
}

type cache struct {
	packed  uint32 // the blocks that are read by bucket
	buckets [headBucket]atomic.Pointer[bucket]
	recent  map[words.Term][]posting // from the entries after those blocks

	docs    []doc   // by position in the log; the zero doc where no memory was created
	lengths []uint8 // of the same docs, kept close together for the scoring loop
	talks   []talk  // the first stands for none
	spaces  []Space
	spaceID map[Space]uint32

	// lastBlank is the position of the last entry that names no earlier memory and
	// creates none. Reindexing leaves those in place of changes to any memory.
	lastBlank uint32

	created, totalLength int
	live                 [User + 1]int
	liveByOrigin         map[uint32]int
}

// New returns an index that has read nothing yet.
func New(source Source) *Index { return &Index{source: source} }

// errGap means that entries which the cache needs have left the log.
var errGap = fmt.Errorf("%w: its log has a gap", ErrDamaged)

// view brings the cache up to date, so that it holds every write that was
// acknowledged before the call, and runs read on it.
func (x *Index) view(ctx context.Context, read func(*cache) error) error {
	if err := x.follow(ctx); err != nil {
		return err
	}
	x.mu.RLock()
	defer x.mu.RUnlock()
	return read(x.cache)
}

func (x *Index) follow(ctx context.Context) error {
	x.mu.RLock()
	c, from := x.cache, uint32(0)
	if c != nil {
		from = c.next()
	}
	x.mu.RUnlock()
	if c == nil {
		return x.reload(ctx, nil)
	}
	entries, err := x.readLog(ctx, from)
	if errors.Is(err, errGap) {
		return x.reload(ctx, c)
	}
	if err != nil || len(entries) == 0 {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.next() < from {
		return nil
	}
	for _, e := range entries[min(int(x.next()-from), len(entries)):] {
		x.apply(e)
	}
	return nil
}

func (x *Index) readLog(ctx context.Context, from uint32) ([]Entry, error) {
	var entries []Entry
	err := x.source.Log(ctx, from, func(position uint32, data []byte) error {
		if position != from+uint32(len(entries)) {
			return errGap
		}
		e, err := Decode(data)
		entries = append(entries, e)
		return err
	})
	return entries, err
}

// reload replaces the cache, unless another call has replaced stale already.
func (x *Index) reload(ctx context.Context, stale *cache) error {
	x.mu.Lock()
	if x.cache != stale {
		x.mu.Unlock()
		return x.follow(ctx)
	}
	defer x.mu.Unlock()
	c, err := x.load(ctx)
	if errors.Is(err, errGap) { // writers packed two blocks meanwhile
		c, err = x.load(ctx)
	}
	if err == nil {
		x.cache = c
	}
	return err
}

// maxReservedBlocks bounds what is allocated on the word of a position, which may be damaged.
const maxReservedBlocks = 2048

func (x *Index) load(ctx context.Context) (*cache, error) {
	packed, err := x.source.PackedBlocks(ctx)
	if err != nil {
		return nil, err
	}
	// Another core fetches and decrypts while this one decodes.
	var entries []Entry
	heads := make(chan []byte, 8)
	go func() {
		defer close(heads)
		err = x.source.Bucket(ctx, headBucket, packed, func(_ uint32, row []byte) error {
			heads <- row
			return nil
		})
		if err == nil {
			entries, err = x.readLog(ctx, packed*BlockSize)
		}
	}()
	size := min(packed+1, maxReservedBlocks) * BlockSize
	c := &cache{
		packed: packed, recent: make(map[words.Term][]posting),
		docs: make([]doc, 0, size), lengths: make([]uint8, 0, size),
		talks: []talk{{}}, spaces: []Space{{}}, spaceID: map[Space]uint32{{}: 0}, liveByOrigin: make(map[uint32]int),
	}
	var body Body
	var damage error
	for row := range heads {
		r := reader{data: row}
		for r.more() {
			c.apply(r.head(&body))
		}
		damage = cmp.Or(damage, r.err)
	}
	if err = cmp.Or(err, damage); err != nil {
		return nil, err
	}
	if c.next() != packed*BlockSize {
		return nil, ErrDamaged
	}
	for _, e := range entries {
		c.apply(e)
	}
	return c, nil
}

// next returns the position of the first entry that the cache has not seen.
func (c *cache) next() uint32 { return uint32(len(c.docs)) }

func (c *cache) apply(e Entry) {
	var created doc
	position := c.next()
	if e.Body == nil && e.N >= position {
		c.lastBlank = position
	}
	if e.Body != nil && e.N == position {
		created = doc{Shape: e.Body.Shape, space: c.intern(e.Body.Space), origin: e.Body.Origin, thread: e.Body.Thread}
		c.created++
		c.totalLength += int(e.Body.Length)
		post(c.recent, e)
	}
	c.docs, c.lengths = append(c.docs, created), append(c.lengths, created.Length)
	if e.N >= c.next() {
		return
	}
	d := &c.docs[e.N]
	c.tally(d, -1)
	d.changed = position
	d.time, d.expires, d.tags, d.trust, d.flags = e.State.Time, e.State.Expires, e.State.Tags, e.State.Trust, e.State.Flags
	c.tally(d, +1)
	if created.Speaker != 0 {
		c.joinTalk(e.N)
	}
}

func (c *cache) tally(d *doc, change int) {
	if d.flags&Live != 0 {
		c.live[d.trust] += change
		c.liveByOrigin[d.origin] += change
	}
}

func (c *cache) intern(space Space) uint32 {
	if last := len(c.docs) - 1; last >= 0 && c.spaces[c.docs[last].space] == space {
		return c.docs[last].space
	}
	id, ok := c.spaceID[space]
	if !ok {
		id = uint32(len(c.spaces))
		c.spaces, c.spaceID[space] = append(c.spaces, space), id
	}
	return id
}

// postings are the memories that hold a term, in order: the packed ones, then the recent.
type postings [2][]posting

func (p postings) len() int { return len(p[0]) + len(p[1]) }

// between appends the postings of the memories from first to last, and drops
// those before first, so that the next call has less to search.
func (p *postings) between(found []posting, first, last uint32) []posting {
	for i := range p {
		if list := p[i]; len(list) > 0 && list[0].memory() < first {
			at, _ := slices.BinarySearch(list, posting(first<<countBits))
			p[i] = list[at:]
		}
		for _, posting := range p[i] {
			if posting.memory() > last {
				return found
			}
			found = append(found, posting)
		}
	}
	return found
}

func (c *cache) postings(ctx context.Context, source Source, term words.Term) (postings, error) {
	slot := &c.buckets[bucketOf(term)]
	if slot.Load() == nil {
		b := make(bucket)
		if err := source.Bucket(ctx, bucketOf(term), c.packed, b.add); err != nil {
			return postings{}, err
		}
		slot.Store(&b)
	}
	return postings{(*slot.Load())[keyOf(term)], c.recent[term]}, nil
}

// Spaces returns the spaces that hold a memory which can be recalled at now.
func (x *Index) Spaces(ctx context.Context, now int64) ([]Space, error) {
	var spaces []Space
	err := x.view(ctx, func(c *cache) error {
		seen := make([]bool, len(c.spaces))
		for i := range c.docs {
			if d := &c.docs[i]; d.liveAt(now) && !seen[d.space] {
				seen[d.space] = true
				spaces = append(spaces, c.spaces[d.space])
			}
		}
		return nil
	})
	return spaces, err
}

func (d *doc) liveAt(now int64) bool { return d.flags&Live != 0 && (d.expires == 0 || d.expires > now) }
