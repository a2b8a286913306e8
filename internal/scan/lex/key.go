package lex

import (
	"math/bits"
)

const (
	latinKeyLetters = 8
	otherKeyLetters = 7 // short enough to drop most Russian endings

	golden = 0x9E3779B97F4A7C15
)

// keying lets one multiplication drop what follows a token and hash the rest.
var keying = func() (table struct {
	folds   [256]uint64       // by a token's first byte: letters lose their case, and digits their value
	factors [blockSize]uint64 // by the place of its last byte
}) {
	for b, k := range kinds {
		table.folds[b] = [wide + 1]uint64{letter: 0x2020202020202020, digit: 1<<64 - 1}[k]
	}
	for last := range table.factors {
		table.factors[last] = uint64(golden) << (8 * max(latinKeyLetters-1-last, 0))
	}
	return table
}()

// asciiKey returns the key of the word, number or mark in the little-endian bytes, up to the one at last.
func asciiKey(bytes uint64, last uint) uint32 {
	return uint32((bytes | keying.folds[byte(bytes)]) * keying.factors[last%blockSize] >> 32)
}

func tokenKey(token []byte) uint32 {
	var bytes uint64
	for i, c := range token[:min(len(token), latinKeyLetters)] {
		bytes |= uint64(c) << (8 * i % 64)
	}
	return asciiKey(bytes, uint(min(len(token), latinKeyLetters)-1))
}

func markKey(c byte) uint32 { return asciiKey(uint64(c), 0) }

// mixedKey hashes what is not ASCII.
func mixedKey(value uint64) uint32 {
	high, low := bits.Mul64(value^0x2D358DCCAA6C78A5, golden)
	return uint32((high ^ low) >> 16)
}

var blobKey = mixedKey(0)

// extend returns the key of a phrase with one more token.
func extend(phrase, key uint32) uint32 { return mixedKey(uint64(phrase)<<32 | uint64(key)) }
