package lex

import (
	"encoding/binary"
	"math/bits"
)

// This file finds plain tokens 64 bytes at a time, with a bit for each byte. Going
// from word to word would make the processor guess, and guess wrong, at each one.

const (
	blockSize = 64
	// lastByte is left to the next block, which can see what follows it.
	lastByte = 1 << (blockSize - 1)
)

// A block is the stretch of text that the reader is in.
type block struct {
	start, end    int
	visible       uint64
	firsts, lasts uint64 // the first and the last byte of each token
	breaks        uint64 // line breaks
	letters       uint64 // words of one letter
	odd           uint64 // some byte of each token that needs a closer look

	bytes [blockSize + 8]byte // with room to load a word at the last place
}

// traits holds four bits for each byte, 16 apart, so that shifting and adding
// those of 16 bytes gives four masks at once. High and low tell the bytes of a
// word apart, and likewise the marks.
var traits = func() (table [256]uint64) {
	const visible, inWord, high, low = 1, 1 << 16, 1 << 32, 1 << 48
	for b, k := range kinds {
		switch {
		case k == wide:
			table[b] = visible | inWord | high | low
		case k == digit:
			table[b] = visible | inWord | low
		case k == letter && b < 'a':
			table[b] = visible | inWord | high
		case k == letter:
			table[b] = visible | inWord
		case b == '\'':
			table[b] = visible | high | low
		case b == '\n':
			table[b] = visible | high
		case k == stop:
			table[b] = visible | low
		case k == mark:
			table[b] = visible
		}
	}
	return table
}()

func (b *block) traits() (visible, inWord, high, low uint64) {
	t := &traits
	for i := blockSize - 16; i >= 0; i -= 16 {
		c := (*[16]byte)(b.bytes[i:])
		four := t[c[0]] + 2*(t[c[1]]+2*(t[c[2]]+2*(t[c[3]]+2*(t[c[4]]+2*(t[c[5]]+2*(t[c[6]]+2*t[c[7]])))))) +
			(t[c[8]]+2*(t[c[9]]+2*(t[c[10]]+2*(t[c[11]]+2*(t[c[12]]+2*(t[c[13]]+2*(t[c[14]]+2*t[c[15]])))))))<<8
		visible, inWord, high, low = visible<<16|four&0xFFFF, inWord<<16|uint64(uint32(four)>>16), high<<16|four>>32&0xFFFF, low<<16|four>>48
	}
	return visible, inWord, high, low
}

// load makes the block start at text[at].
func (b *block) load(text []byte, at int) {
	b.start, b.end = at, at+blockSize-1
	if rest := text[at:]; len(rest) >= len(b.bytes) {
		whole := [len(b.bytes)]byte(rest) // in two steps, the copy needs no call
		b.bytes = whole
	} else {
		clear(b.bytes[copy(b.bytes[:], rest):])
	}
	visible, inWord, high, low := b.traits()
	letters, digits := inWord&^low, inWord&low&^high
	smalls, capitals := letters&^high, letters&high
	// Capitals, then small letters: camelCase falls into its words.
	joined := smalls&(letters<<1) | capitals&(capitals<<1) | digits&(digits<<1)
	b.visible, b.firsts, b.lasts = visible, visible&^joined, visible&^(joined>>1)
	b.letters = b.firsts & b.lasts & letters
	b.breaks = high &^ inWord &^ low
	// A stop before a small letter or a digit ends nothing.
	stops := high&^capitals | low&^inWord&^((smalls|digits)>>1)
	// Where tokens touch, only camelCase needs no second look, unless it changes case as often as base64 does.
	touching := b.lasts & inWord & (inWord >> 1)
	touching &= low | low>>1 | touching>>2 | touching>>3
	// A word of 17 letters may be a blob.
	long := joined & (joined >> 1)
	long &= long >> 2
	long &= long >> 4
	long &= long >> 8
	b.odd = stops | touching | long | lastByte
}

// skipLineBreaks passes over those that follow a sentence, each of which would be read as an empty one.
func (r *Reader) skipLineBreaks() {
	b := &r.block
	if r.at < b.end && r.at >= b.start {
		ahead := uint(r.at-b.start) % blockSize
		blank := bits.TrailingZeros64((b.visible&^b.breaks | lastByte) >> ahead)
		r.continues = oneIf(r.continues)&oneIf(b.breaks>>ahead&(1<<(blank%blockSize)-1) == 0) != 0
		r.at += blank
	}
}

// usual reads plain words, numbers and marks from token n on, and returns the new count.
func (r *Reader) usual(s *Sentence, n int) int {
	b := &r.block
	for r.at < len(r.text) {
		if r.at < b.start || r.at >= b.end {
			b.load(r.text, r.at)
		}
		here := uint64(1) << (uint(r.at-b.start) % blockSize)
		odd := b.odd & -here
		firsts, lasts := (b.firsts|b.visible&here)&-here, b.lasts&-here&(odd&-odd-1)
		s.Letters += bits.OnesCount64(lasts & b.letters)
		start := int32(b.start)
		for ; lasts != 0 && uint(n) < maxTokens; n++ {
			first, last := uint(bits.TrailingZeros64(firsts|lastByte))%blockSize, uint(bits.TrailingZeros64(lasts))
			firsts, lasts = firsts&(firsts-1), lasts&(lasts-1)
			t := &s.buffer[n]
			t.Start, t.End, t.Key = start+int32(first), start+int32(last)+1, asciiKey(binary.LittleEndian.Uint64(b.bytes[first:]), last-first)
		}
		r.at = b.start + bits.TrailingZeros64(firsts)
		if n == maxTokens || odd != lastByte {
			return n
		}
		b.end = 0
	}
	return n
}
