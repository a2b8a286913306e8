package index

import (
	"encoding/binary"
	"maps"
	"slices"

	"memmoat/internal/memory/words"
)

// BlockSize is the number of log entries that are packed together.
const BlockSize = 1024

// A packed block has a row for each of these buckets. Filler words have their
// own, since they are many and seldom asked for.
const (
	wordBuckets  = 256
	fillerBucket = wordBuckets
	headBucket   = wordBuckets + 1 // the entries without their terms

	// Buckets is the number of rows in a packed block.
	Buckets = wordBuckets + 2
)

func bucketOf(term words.Term) int {
	if term.IsFiller() {
		return fillerBucket
	}
	return int(term % wordBuckets)
}

// keyOf tells apart the terms of one bucket.
func keyOf(term words.Term) uint32 { return uint32(term / wordBuckets) }

// A posting is a memory's number, and how often a term occurs in it.
type posting uint32

const (
	countBits = 3
	maxCount  = 1<<countBits - 1

	// MaxEntries is the length of the longest log that can be indexed.
	MaxEntries = 1 << (32 - countBits)
)

func (p posting) memory() uint32 { return uint32(p >> countBits) }
func (p posting) count() int     { return int(p & maxCount) }

// post adds a memory to the lists of its terms.
func post(lists map[words.Term][]posting, e Entry) {
	terms := e.Body.Terms
	for i := 0; i < len(terms); {
		term, first := terms[i], i
		for i < len(terms) && terms[i] == term {
			i++
		}
		lists[term] = append(lists[term], posting(e.N<<countBits)|posting(min(i-first, maxCount)))
	}
}

// Pack folds the entries of one block into a row for each bucket. A row of
// terms is a series of keys, each with its postings as 16-bit offsets into the
// block.
func Pack(entries []Entry) [Buckets][]byte {
	var rows [Buckets][]byte
	lists := make(map[words.Term][]posting)
	for _, e := range entries {
		rows[headBucket] = e.appendHead(rows[headBucket])
		if e.Body != nil {
			post(lists, e)
		}
	}
	var list []byte
	for _, term := range slices.Sorted(maps.Keys(lists)) {
		list = list[:0]
		for _, p := range lists[term] {
			list = binary.LittleEndian.AppendUint16(list, uint16(p%(BlockSize<<countBits)))
		}
		row := &rows[bucketOf(term)]
		*row = appendSized(binary.LittleEndian.AppendUint32(*row, keyOf(term)), list)
	}
	return rows
}

// Purge returns a row of a packed block without any trace of the words of the
// memories that are gone.
func Purge(block uint32, bucket int, row []byte, gone func(n uint32) bool) ([]byte, error) {
	r := reader{data: row}
	kept := make([]byte, 0, len(row))
	var body Body
	var list []byte
	for r.more() {
		if bucket == headBucket {
			e := r.head(&body)
			if gone(e.N) {
				e = Entry{N: e.N}
			}
			kept = e.appendHead(kept)
			continue
		}
		key := r.fixed(4)
		list = list[:0]
		for offsets := r.sized(); len(offsets) >= 2; offsets = offsets[2:] {
			if !gone(unpack(block, offsets).memory()) {
				list = append(list, offsets[:2]...)
			}
		}
		if len(list) > 0 {
			kept = appendSized(append(kept, key...), list)
		}
	}
	return kept, r.err
}

func unpack(block uint32, offset []byte) posting {
	const size = BlockSize << countBits
	return posting(block*size + uint32(binary.LittleEndian.Uint16(offset))%size)
}

// A bucket holds the packed postings of its terms, by key.
type bucket map[uint32][]posting

func (b bucket) add(block uint32, row []byte) error {
	r := reader{data: row}
	for r.more() {
		key := binary.LittleEndian.Uint32(r.fixed(4))
		offsets := r.sized()
		list := slices.Grow(b[key], len(offsets)/2)
		for ; len(offsets) >= 2; offsets = offsets[2:] {
			list = append(list, unpack(block, offsets))
		}
		b[key] = list
	}
	return r.err
}
