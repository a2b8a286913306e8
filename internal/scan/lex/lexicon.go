package lex

import (
	_ "embed"
	"encoding/binary"
	"unsafe"
)

//go:generate go run ./gen

// table is words/ as Compile packs it: a perfect hash table that is used where
// it lies in the binary, so that a first scan has nothing to build.
//
//go:embed lexicon.bin
var table string

const (
	slotBits = 14
	slots    = 1 << slotBits
	// After the slots comes a seed for each bucket of keys, which sends each of them to a slot of its own,
	buckets = 1 << 12
	// and then a byte for each hash of a phrase's first two tokens.
	pairBits  = 15
	pairsAt   = 4*slots + buckets
	tableSize = pairsAt + 1<<pairBits
)

// An entry holds, from its low end: a concept, two flags, and 22 bits of its key.
type entry uint32

const (
	inflected    entry = 1 << 8
	startsPhrase entry = 1 << 9
	keyBits            = ^entry(1<<10 - 1)
)

func (e entry) concept() Concept { return Concept(e) }

func (e entry) flags() uint8 { return uint8(e >> 8) }

func (e entry) meaning() meaning { return meaning{e.concept(), e.flags()} }

func bucketOf(key uint32) uint32 { return key / (1 << 32 / buckets) }

func slotOf(key uint32, seed byte) uint32 {
	return (key + uint32(seed)) * 0x9E3779B1 >> (32 - slotBits)
}

// packed is the table as an array, whose look-ups need no bounds checks.
func packed() *[tableSize]byte {
	return (*[tableSize]byte)(unsafe.Slice(unsafe.StringData(table), len(table)))
}

func lookup(key uint32) entry { return lookupIn(packed(), key) }

// lookupIn returns key's entry, or 0. It does not branch, since no processor could predict which.
func lookupIn(table *[tableSize]byte, key uint32) entry {
	e := binary.LittleEndian.Uint32(table[4*uint(slotOf(key, table[4*slots+uint(bucketOf(key))])):])
	return entry(e & uint32((uint64(e^key)-1<<10)>>32))
}

func pairOf(first, second uint32) uint {
	return uint((first*2 + second) * 0x85EBCA6B >> (32 - pairBits))
}

// tag gives each token its concept. The longest phrase wins and becomes one token.
func tag(s *Sentence) {
	s.Concepts = Set{}
	for i := tagWords(s, 0); i < len(s.Tokens); i = tagWords(s, i+1) {
		if more := longestPhrase(s.Tokens[i:]); more > 0 {
			s.Tokens = append(s.Tokens[:i+1], s.Tokens[i+1+more:]...)
		}
		s.Concepts.Add(s.Tokens[i].Concept)
	}
}

// tagWords tags tokens from i on, and stops at one that may start a phrase.
func tagWords(s *Sentence, i int) int {
	table := packed()
	for end := min(uint(len(s.Tokens)), maxTokens); uint(i) < end; i++ {
		t := &s.buffer[i]
		e := lookupIn(table, t.Key)
		t.meaning = e.meaning()
		if table[pairsAt+pairOf(t.Key, s.buffer[i+1].Key)]&e.flags() != 0 {
			break
		}
		s.Concepts.Add(e.concept())
	}
	return i
}

// longestPhrase stretches the first token over a phrase. It returns how many more tokens that took.
func longestPhrase(tokens []Token) (more int) {
	t := &tokens[0]
	for i, e, key := 1, startsPhrase, t.Key; e&startsPhrase != 0 && i < len(tokens); i++ {
		key = extend(key, tokens[i].Key)
		if e = lookup(key); e.concept() != Word {
			more, t.Key, t.End, t.meaning = i, key, tokens[i].End, e.meaning()
		}
	}
	return more
}

// joinUnknownGlyphs makes one token of each stretch of unknown characters in a script without spaces.
func joinUnknownGlyphs(tokens []Token, text []byte) []Token {
	kept := tokens[:1]
	for _, t := range tokens[1:] {
		if last := &kept[len(kept)-1]; t.Concept|last.Concept == Word && t.isGlyph(text) && last.isGlyph(text) {
			last.End = t.End
		} else {
			kept = append(kept, t)
		}
	}
	return kept
}
