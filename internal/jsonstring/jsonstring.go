// Package jsonstring decodes JSON strings eight bytes at a time. Nearly all that
// memmoat reads arrives in one, and the JSON library, which goes byte by byte,
// would take a quarter as long as the scan.
package jsonstring

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Text returns the string in a JSON value, or "" if it is no string.
func Text(value []byte) string {
	text, _ := Append(nil, value)
	return unsafe.String(unsafe.SliceData(text), len(text)) // nothing else has text
}

// Append appends the string that src starts with, and returns how many bytes of
// src it took: 0 if src starts with no valid string. Half a surrogate pair
// becomes U+FFFD, and bytes that are not UTF-8 stay as they are.
func Append(dst, src []byte) (_ []byte, size int) {
	if !bytes.HasPrefix(src, []byte(`"`)) {
		return dst, 0
	}
	out := slices.Grow(dst, len(src))[:len(dst)+len(src)] // no escape is shorter than what it stands for
	for to, from := len(dst), 1; from < len(src); {
		if from+8 <= len(src) {
			word := binary.LittleEndian.Uint64(src[from : from+8 : from+8])
			binary.LittleEndian.PutUint64(out[to:to+8:to+8], word)
			found := special(word)
			if found == 0 {
				to, from = to+8, from+8
				continue
			}
			plain := bits.TrailingZeros64(found) / 8
			to, from = to+plain, from+plain
		}
		switch c := src[from]; {
		case c == '\\' && from+1 < len(src) && escapes[src[from+1]] != 0:
			out[to], to, from = escapes[src[from+1]], to+1, from+2
		case c == '\\':
			r, size := codePoint(src[from:])
			if size == 0 {
				return dst, 0
			}
			to, from = to+utf8.EncodeRune(out[to:], r), from+size
		case c == '"':
			return out[:to], from + 1
		case c < ' ':
			return dst, 0
		default:
			out[to], to, from = c, to+1, from+1
		}
	}
	return dst, 0
}

// special sets the top bit of the first quote, backslash or control character in word.
func special(word uint64) uint64 {
	const ones = 0x0101010101010101
	quoteOrControl, backslash := (word^ones*0x02)-ones*0x21, (word^ones*0x5C)-ones
	return (quoteOrControl | backslash) &^ word & (ones * 0x80)
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unitSize = len(`\u0000`)

// codePoint reads one \u escape, or the two of a surrogate pair.
func codePoint(src []byte) (r rune, size int) {
	if r = unit(src); r < 0 {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		if r = utf16.DecodeRune(r, unit(src[unitSize:])); r != utf8.RuneError {
			return r, 2 * unitSize
		}
	}
	return r, unitSize
}

// unit returns a negative number unless src starts with a \u escape.
func unit(src []byte) rune {
	if len(src) < unitSize || src[0] != '\\' || src[1] != 'u' {
		return -1
	}
	return rune(digits[src[2]])<<12 | rune(digits[src[3]])<<8 | rune(digits[src[4]])<<4 | rune(digits[src[5]])
}

var digits = func() (table [256]int8) {
	for b := range table {
		table[b] = -1
	}
	for value := range int8(16) {
		table["0123456789abcdef"[value]], table["0123456789ABCDEF"[value]] = value, value
	}
	return table
}()
