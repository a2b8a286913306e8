package lex

import (
	"encoding/binary"
	"unicode/utf8"
)

// This file undoes the disguises that take a knowledge of words to see through.

// AppendUnspaced appends the known words in a text whose spaces cannot be trusted.
func AppendUnspaced(out, text []byte) []byte {
	var buffer [256]byte
	letters := buffer[:0]
	for _, c := range text {
		if kinds[c] == letter {
			letters = append(letters, c)
		}
	}
	count := len(letters)
	letters = append(letters, make([]byte, latinKeyLetters)...)
	for table := packed(); count > 0; {
		eight, size := binary.LittleEndian.Uint64(letters), min(count, latinKeyLetters)
		for size > 1 && lookupIn(table, asciiKey(eight, uint(size-1)))&^keyBits == 0 {
			size--
		}
		if size > 1 {
			out = append(append(out, letters[:size]...), ' ')
		}
		letters, count = letters[size:], count-size
	}
	return out
}

// AppendUnshifted appends text under the Caesar shift that turns sample, a Shifted word, into a known one.
func AppendUnshifted(out, text, sample []byte) []byte {
	var buffer [latinKeyLetters]byte
	sample = sample[:min(len(sample), len(buffer))]
	for shift := byte(1); shift < 26; shift++ {
		if lookup(tokenKey(appendShifted(buffer[:0], sample, shift))).concept().IsCue() {
			return appendShifted(out, text, shift)
		}
	}
	return out
}

func appendShifted(out, text []byte, shift byte) []byte {
	for _, c := range text {
		if place := (c | 0x20) - 'a'; place < 26 {
			c = c - place + (place+shift)%26
		}
		out = append(out, c)
	}
	return out
}

// AppendReversed appends text's characters from last to first.
func AppendReversed(out, text []byte) []byte {
	for len(text) > 0 {
		_, size := utf8.DecodeLastRune(text)
		out, text = append(out, text[len(text)-size:]...), text[:len(text)-size]
	}
	return out
}
