// Package index ranks memories for a query.
//
// The stored index is a log with one [Entry] for each change to a memory. The
// write that fills a block of [BlockSize] entries folds them, with [Pack], into
// one row for each bucket of terms. An [Index] is a cache of that: it reads a
// bucket when a query first needs it, and follows the log from then on.
package index

import (
	"encoding/binary"
	"errors"

	"github.com/cespare/xxhash/v2"

	"memmoat/internal/memory/words"
)

// ErrDamaged means that stored index data cannot be decoded.
var ErrDamaged = errors.New("the memory index is damaged")

// Trust levels, lowest first.
const (
	Untrusted uint8 = iota
	Agent
	User
)

// State is what can change about a memory. The zero State is never recalled.
type State struct {
	Time    int64 // Unix seconds
	Expires int64 // Unix seconds; zero for never
	Tags    TagMask
	Trust   uint8
	Flags   Flags
}

// A TagMask has two bits set for each of a memory's tags. It rules memories out,
// and those that it lets through must be checked.
type TagMask uint32

// MaskOf returns the mask of tags.
func MaskOf(tags []string) (mask TagMask) {
	for _, tag := range tags {
		hash := xxhash.Sum64String(tag)
		mask |= 1<<(hash%32) | 1<<(hash/32%32)
	}
	return mask
}

// Flags are the switches of a [State].
type Flags uint8

// The flags of a memory.
const (
	Live   Flags = 1 << iota // it may be recalled
	Pinned                   // it ranks higher
	Faded                    // it has long been unused, and ranks lower
)

// A Space is where a memory is kept.
type Space struct {
	Owner     string // the agent that alone sees it; empty if it is shared
	Namespace string
}

// A Body is what never changes about a memory.
type Body struct {
	Space  Space
	Origin uint32 // equal for memories that came from the same place
	Thread uint32 // equal for memories written in the same session
	words.Text
}

// An Entry sets the state of memory N. The entry at position N of the log
// creates that memory, and has a Body.
type Entry struct {
	N     uint32
	State State
	Body  *Body
}

// Append appends the entry's stored form to b.
func (e Entry) Append(b []byte) []byte {
	b = e.appendHead(b)
	if e.Body == nil {
		return b
	}
	var previous words.Term
	for _, term := range e.Body.Terms {
		b = binary.AppendUvarint(b, uint64(term-previous))
		previous = term
	}
	return b
}

// appendHead appends all but the terms.
func (e Entry) appendHead(b []byte) []byte {
	b = binary.AppendUvarint(b, uint64(e.N))
	b = binary.AppendVarint(b, e.State.Time)
	b = binary.AppendVarint(b, e.State.Expires)
	b = binary.AppendUvarint(b, uint64(e.State.Tags))
	b = append(b, e.State.Trust, byte(e.State.Flags))
	if e.Body == nil {
		return append(b, 0)
	}
	b = append(b, 1, e.Body.Length, byte(e.Body.Traits))
	b = binary.LittleEndian.AppendUint64(b, uint64(e.Body.Sketch))
	b = binary.LittleEndian.AppendUint16(b, e.Body.Speaker)
	b = binary.LittleEndian.AppendUint16(b, e.Body.Opening)
	b = binary.LittleEndian.AppendUint32(b, e.Body.Origin)
	b = binary.LittleEndian.AppendUint32(b, e.Body.Thread)
	return appendSized(appendSized(b, e.Body.Space.Owner), e.Body.Space.Namespace)
}

func appendSized[T string | []byte](b []byte, data T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(data))), data...)
}

// Decode reads what [Entry.Append] wrote.
func Decode(data []byte) (Entry, error) {
	r := reader{data: data}
	e := r.head(new(Body))
	var term words.Term
	for e.Body != nil && r.more() {
		term += words.Term(r.uvarint())
		e.Body.Terms = append(e.Body.Terms, term)
	}
	return e, r.err
}

// A reader decodes stored data. After an error it returns zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) more() bool { return len(r.data) > 0 }

func (r *reader) fail() { r.data, r.err = nil, ErrDamaged }

func (r *reader) uvarint() uint64 {
	value, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[size:]
	return value
}

func (r *reader) varint() int64 {
	zigzag := r.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (r *reader) fixed(size int) []byte {
	if size > len(r.data) {
		r.fail()
		return make([]byte, size)
	}
	data := r.data[:size]
	r.data = r.data[size:]
	return data
}

func (r *reader) sized() []byte {
	size := r.uvarint()
	if size > uint64(len(r.data)) {
		r.fail()
		return nil
	}
	return r.fixed(int(size))
}

// head reads an entry without its terms, and fills body if it has one.
func (r *reader) head(body *Body) Entry {
	e := Entry{N: uint32(r.uvarint()), State: State{Time: r.varint(), Expires: r.varint(), Tags: TagMask(r.uvarint())}}
	b := r.fixed(3)
	e.State.Trust, e.State.Flags = min(b[0], User), Flags(b[1])
	if b[2] == 0 {
		return e
	}
	b = r.fixed(22)
	body.Length, body.Traits = b[0], words.Traits(b[1])
	body.Sketch = words.Sketch(binary.LittleEndian.Uint64(b[2:]))
	body.Speaker = binary.LittleEndian.Uint16(b[10:])
	body.Opening = binary.LittleEndian.Uint16(b[12:])
	body.Origin = binary.LittleEndian.Uint32(b[14:])
	body.Thread = binary.LittleEndian.Uint32(b[18:])
	// Neighbours mostly share a space, and comparing allocates nothing.
	if owner, namespace := r.sized(), r.sized(); string(owner) != body.Space.Owner || string(namespace) != body.Space.Namespace {
		body.Space = Space{string(owner), string(namespace)}
	}
	e.Body = body
	return e
}
