package secret

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// nextRun returns the next run of at least minRun key characters that could be
// a key, or an empty span.
func nextRun(text string, from int) (start, end int) {
	for at := from; at+minRun <= len(text); at = end + 1 {
		at = skipShortWords(unsafe.Slice(unsafe.StringData(text), len(text)), at)
		var seen class
		for end = at; end < len(text) && classes[text[end]]&inKey != 0; end++ {
			seen |= classes[text[end]]
		}
		if end-at >= minRun && seen&(digit|upper) != 0 {
			return at, end
		}
	}
	return 0, 0
}

// skipShortWords looks for minRun bytes from + to ~, which all key characters
// are. It takes 64 bytes at a time, with a bit for each.
func skipShortWords(text []byte, at int) int {
	for ; at+64 <= len(text); at += 64 - minRun + 1 {
		b := (*[64]byte)(text[at:])
		runs := inRange(b[0:]) | inRange(b[8:])<<8 | inRange(b[16:])<<16 | inRange(b[24:])<<24 |
			inRange(b[32:])<<32 | inRange(b[40:])<<40 | inRange(b[48:])<<48 | inRange(b[56:])<<56
		runs &= runs >> 1
		runs &= runs >> 2
		runs &= runs >> 4
		if runs &= runs >> 8; runs != 0 {
			return at + bits.TrailingZeros64(runs)
		}
	}
	return at
}

// inRange errs only by also taking a * that follows a byte beyond ASCII.
func inRange(eight []byte) uint64 {
	const ones, gather = 0x0101010101010101, 0x0002040810204081
	word := binary.LittleEndian.Uint64(eight)
	return (word + ones*(0x80-'+')) &^ word & (ones * 0x80) * gather >> 56
}
