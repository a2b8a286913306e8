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
)

// An entry holds, from its low end: a concept, two flags, and 22 bits of its key.
type entry uint32

const (
	inflected    entry = 1 << 8
	startsPhrase entry = 1 << 9
	keyBits            = ^entry(1<<10 - 1)
)

func (e entry) concept() Concept { return Concept(e) }

func slotsOf(key uint32) (first, second uint32) {
	return key % slots, key * 0x9E3779B1 >> (32 - slotBits)
}

func lookup(key uint32) entry {
	first, second := slotsOf(key)
	a, b := slot(first), slot(second)
	if (a^entry(key))&keyBits != 0 {
		a = b
	}
	if (a^entry(key))&keyBits != 0 {
		a = 0
	}
	return a
}

func slot(i uint32) entry {
	s := table[i*4 : i*4+4]
	return entry(s[0]) | entry(s[1])<<8 | entry(s[2])<<16 | entry(s[3])<<24
}

// extend returns the key of a phrase with one more token.
func extend(phrase, key uint32) uint32 {
	return keyOf(uint64(bits.RotateLeft32(phrase, 7))<<32 | uint64(key))
}

// tag gives each token its concept. The longest phrase wins and becomes one
// token, as does a stretch of unknown characters in a script without spaces.
func tag(s *Sentence) {
	tokens := s.Tokens
	var concepts Set
	kept := 0
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		best := lookup(t.Key)
		for j, e, key := i+1, best, t.Key; e&startsPhrase != 0 && j < len(tokens); j++ {
			key = extend(key, tokens[j].Key)
			if e = lookup(key); e.concept() != Word {
				best, i, t.Key, t.End, t.Concept = e, j, key, tokens[j].End, Word
			}
		}
		t.Concept |= best.concept()
		t.Inflected = best&inflected != 0
		if t.glyph && t.Concept == Word && kept > 0 && tokens[kept-1].glyph && tokens[kept-1].Concept == Word {
			tokens[kept-1].End = t.End
			continue
		}
		concepts.Add(t.Concept)
		tokens[kept] = t
		kept++
	}
	s.Tokens, s.Concepts = tokens[:kept], concepts
}
