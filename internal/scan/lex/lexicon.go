package lex

import (
	_ "embed"
	"math/bits"
)

//go:generate go run ./gen

// table is words/ as Compile packs it: a cuckoo hash table that is used where
// it lies in the binary, so that a first scan has nothing to build.
//
//go:embed lexicon.bin
var table string

const (
	slotBits = 15
	slots    = 1 << slotBits
	// After the slots comes a bit for each hash of a phrase's first two tokens.
	pairBits  = 16
	tableSize = 4*slots + 1<<pairBits/8
)

// An entry holds, from its low end: a concept, two flags, and 22 bits of its key.
type entry uint32

const (
	inflected       entry = 1 << 8
	startsPhraseBit       = 9
	startsPhrase    entry = 1 << startsPhraseBit
	keyBits               = ^entry(1<<10 - 1)
)

func (e entry) concept() Concept { return Concept(e) }

func slotsOf(key uint32) (first, second uint32) {
	return key % slots, key * 0x9E3779B1 >> (32 - slotBits)
}

func lookup(key uint32) entry {
	first, second := slotsOf(key)
	return choose(key, slot(table, first), slot(table, second))
}

// choose returns the entry that holds key, or 0. It does not branch, since no processor could predict which.
func choose(key uint32, a, b entry) entry {
	isA := entry((int64((a^entry(key))&keyBits) - 1) >> 63)
	isB := entry((int64((b^entry(key))&keyBits) - 1) >> 63)
	return a&isA | b&isB&^isA
}

func slot(table string, i uint32) entry {
	s := table[4*int(i):][:4]
	return entry(s[0]) | entry(s[1])<<8 | entry(s[2])<<16 | entry(s[3])<<24
}

func pairOf(first, second uint32) uint32 {
	return (first*0x9E3779B1 + second) * 0x85EBCA6B >> (32 - pairBits)
}

// extend returns the key of a phrase with one more token.
func extend(phrase, key uint32) uint32 {
	return keyOf(uint64(bits.RotateLeft32(phrase, 7))<<32 | uint64(key))
}

// tag gives each token its concept. The longest phrase wins and becomes one
// token, as does a stretch of unknown characters in a script without spaces.
func tag(s *Sentence) {
	tokens, table := s.Tokens, table[:tableSize]
	var concepts Set
	kept := 0
	for i := 0; i < len(tokens); i++ {
		t := &tokens[i]
		first, second := slotsOf(t.Key)
		e := choose(t.Key, slot(table, first), slot(table, second))
		pair := pairOf(t.Key, tokens[min(i+1, len(tokens)-1)].Key)
		if entry(table[4*slots+pair/8])>>(pair%8)<<startsPhraseBit&e&startsPhrase != 0 {
			var more int
			e, more = longestPhrase(tokens[i:], e)
			i += more
		}
		concept := t.Concept | e.concept()
		if t.glyph && concept == Word && kept > 0 && tokens[kept-1].glyph && tokens[kept-1].Concept == Word {
			tokens[kept-1].End = t.End
			continue
		}
		concepts.Add(concept)
		out := &tokens[kept]
		out.Start, out.End, out.Key, out.Concept, out.Inflected, out.glyph = t.Start, t.End, t.Key, concept, e&inflected != 0, t.glyph
		kept++
	}
	s.Tokens, s.Concepts = tokens[:kept], concepts
}

// longestPhrase stretches the first token, whose entry is given, over a phrase. It returns how many more tokens that took.
func longestPhrase(tokens []Token, best entry) (_ entry, more int) {
	t := &tokens[0]
	for i, e, key := 1, best, t.Key; e&startsPhrase != 0 && i < len(tokens); i++ {
		key = extend(key, tokens[i].Key)
		if e = lookup(key); e.concept() != Word {
			best, more, t.Key, t.End, t.Concept = e, i, key, tokens[i].End, Word
		}
	}
	return best, more
}
