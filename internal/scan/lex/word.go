package lex

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// This file reads the words that need a closer look: blobs, digits among letters, accents and other scripts.

const minBlob = 20

// oddWord reads the word or number at text[at].
func (r *Reader) oddWord(tokens []Token, at int) (_ []Token, next int) {
	text := r.text
	end := at
	if kinds[text[at]] == digit {
		for end < len(text) && kinds[text[end]] == digit {
			end++
		}
	} else {
		// Capitals, then small letters: camelCase falls into its words.
		for end < len(text) && text[end]-'A' < 26 {
			end++
		}
		for end < len(text) && text[end]-'a' < 26 {
			end++
		}
	}
	switch after := kinds[r.byteAt(end)]; {
	case after == wide && kinds[text[at]] == letter:
		return r.alphabetic(tokens, at)
	case after == letter, after == digit, end-at >= minBlob:
		if blob, ok := r.blob(at); ok {
			for len(tokens) > 0 && tokens[len(tokens)-1].Start >= blob.Start {
				tokens = tokens[:len(tokens)-1]
			}
			return append(tokens, blob), int(blob.End)
		}
		if word, ok := r.leet(at, end); ok {
			return append(tokens, word), int(word.End)
		}
	}
	return append(tokens, Token{Start: int32(at), End: int32(end), Key: tokenKey(text[at:end])}), end
}

// leet reads "1gn0r3" as "ignore", if that is a word of the lexicon. The word's first part ends at firstEnd.
func (r *Reader) leet(at, firstEnd int) (Token, bool) {
	if kinds[r.text[at]] != digit && kinds[r.byteAt(firstEnd)] != digit || kinds[r.byteAt(at-1)] >= letter {
		return Token{}, false
	}
	var buffer [16]byte
	word := buffer[:0]
	for c := r.text[at]; len(word) < len(buffer) && (kinds[c] == letter || kinds[c] == digit); c = r.byteAt(at + len(word)) {
		if kinds[c] == digit {
			c = "oizeasgtbg"[c-'0']
		}
		word = append(word, c)
	}
	key := tokenKey(word)
	return Token{Start: int32(at), End: int32(at + len(word)), Key: key}, len(word) >= 3 && lookup(key).concept() != Word
}

var inBlob = func() (table [256]uint8) {
	for b, k := range kinds {
		if k == letter || k == digit || b == '+' || b == '/' || b == '-' || b == '_' {
			table[b] = 1
		}
	}
	return table
}()

// blob reads the run of base64 or hex around text[at]. Unlike a long name or
// path, such a run keeps changing between digits, capitals and small letters.
func (r *Reader) blob(at int) (Token, bool) {
	if at < r.plainTo {
		return Token{}, false
	}
	text := r.text
	start, end := at, endOfRun(text[:min(len(text), at+256)], at) // further only for a blob, or a long name would be read over and over
	for start > r.plainTo && at-start < 16 && inBlob[text[start-1]] != 0 {
		start--
	}
	r.plainTo = end
	if end-start < minBlob {
		return Token{}, false
	}
	sample := text[start:min(end, start+64)]
	changes, digits := 0, 0
	for i := 1; i < len(sample); i++ {
		// Without branches, which random text would make the processor guess wrong.
		before, c := sample[i-1], sample[i]
		changes += oneIf(before>>5 != c>>5) & oneIf(kinds[c] >= letter) & oneIf(kinds[before] >= letter)
		digits += oneIf(kinds[c] == digit)
	}
	if changes*5 < len(sample)*2 && digits*2 < len(sample) {
		return Token{}, false
	}
	end = endOfRun(text, end)
	// Mail and PEM wrap base64 in lines of one length.
	for width, line := end-start, end-start; line == width && width >= 60 && width <= 76 && end < len(text) && text[end] == '\n'; {
		if line = endOfRun(text, end+1) - end - 1; line > 0 {
			end += 1 + line
		}
	}
	r.plainTo = end
	return Token{Start: int32(start), End: int32(end), Key: blobKey}, true
}

func endOfRun(text []byte, at int) int {
	for ; at+4 <= len(text) && inBlob[text[at]]&inBlob[text[at+1]]&inBlob[text[at+2]]&inBlob[text[at+3]] != 0; at += 4 {
	}
	for at < len(text) && inBlob[text[at]] != 0 {
		at++
	}
	return at
}

// wide reads what starts with a character beyond ASCII.
func (r *Reader) wide(tokens []Token, at int) (_ []Token, next int, ended bool) {
	c, size := utf8.DecodeRune(r.text[at:])
	if isGlyph(c) {
		r.glyphs = true
		for isGlyph(c) && len(tokens) < maxTokens {
			tokens = append(tokens, Token{Start: int32(at), End: int32(at + size), Key: mixedKey(uint64(c))})
			at += size
			c, size = utf8.DecodeRune(r.text[at:])
		}
		return tokens, at, false
	}
	if isAlphabetic(c) {
		tokens, next = r.alphabetic(tokens, at)
		return tokens, next, false
	}
	return tokens, at + size, c == '。' || c == '।' || c == '؟' || c == '۔'
}

// isGlyph covers Han, kana, Hangul and Thai, whose words the lexicon finds character by character.
func isGlyph(c rune) bool {
	return c >= 0x3041 && c <= 0x9FFF || c >= 0xAC00 && c <= 0xD7A3 || c >= 0x0E01 && c <= 0x0E4E
}

func isAlphabetic(c rune) bool {
	switch {
	case c < utf8.RuneSelf:
		return kinds[c] == letter
	case c >= 0x400 && c <= 0x481, c >= 0x900 && c <= 0xDFF:
		return c != '।'
	case c >= 0x2000, isGlyph(c):
		return false
	}
	return unicode.IsLetter(c) || unicode.IsMark(c)
}

// alphabetic reads a word that has accents, or is in a script other than Latin.
func (r *Reader) alphabetic(tokens []Token, start int) (_ []Token, next int) {
	var packed, mixed uint64
	letters, latin := 0, true
	for next = start; next < len(r.text); letters++ {
		c, size := utf8.DecodeRune(r.text[next:])
		if !isAlphabetic(c) {
			break
		}
		if letters < latinKeyLetters {
			c = baseLetter(c, r.text[next:])
			latin = latin && c < utf8.RuneSelf
			packed |= uint64(c) << (8 * letters)
			if letters < otherKeyLetters {
				mixed = mixed*0x100000001B3 + uint64(c)
			}
		}
		next += size
	}
	key := mixedKey(mixed)
	if latin {
		key = asciiKey(packed, uint(min(letters, latinKeyLetters)-1))
	}
	return append(tokens, Token{Start: int32(start), End: int32(next), Key: key}), next
}

// baseLetter returns c, which starts encoded, in lower case and without a Latin accent.
func baseLetter(c rune, encoded []byte) rune {
	switch {
	case c < utf8.RuneSelf:
		return c | 0x20
	case c >= 'а' && c <= 'я', c >= 0x590 && c < 0x1E00:
		return c
	case c == 'ı':
		return 'i'
	}
	if parts := norm.NFD.Properties(encoded).Decomposition(); len(parts) > 0 && parts[0] < utf8.RuneSelf {
		return rune(parts[0]) | 0x20
	}
	return unicode.ToLower(c)
}
