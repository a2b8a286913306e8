package fence

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// lookahead bounds the bytes that are read after a bracket.
const lookahead = 256

// defang swaps the opening bracket of whatever could pass for the fence's
// tags, a row's label or a chat template's marker. Other brackets stay, since
// memories hold code.
func defang(text string) string {
	if !strings.ContainsAny(text, "<[") && isPrintableASCII(text) {
		return text
	}
	var b strings.Builder
	copied := 0
	for i, r := range text {
		end := i + utf8.RuneLen(r)
		var harmless rune
		switch compatible(r) {
		case '<':
			if spells(text[end:], "memory", "system", "|") {
				harmless = '‹'
			}
		case '[':
			if spells(text[end:], "id=", "trust=") {
				harmless = '⟦'
			}
		}
		if harmless != 0 {
			b.WriteString(text[copied:i])
			b.WriteRune(harmless)
			copied = end
		}
	}
	if copied == 0 {
		return text
	}
	return b.String() + text[copied:]
}

// spells reports whether a reader could take text to start with one of words.
func spells(text string, words ...string) bool {
	for _, word := range words {
		if spellsWord(text, word) {
			return true
		}
	}
	return false
}

func spellsWord(text, word string) bool {
	for i, r := range text {
		r = unicode.ToLower(compatible(r))
		switch {
		case i > lookahead:
			return true // nothing honest pads a bracket this far
		case r == rune(word[0]), mayLookLatin(r) && unicode.IsLetter(rune(word[0])):
			if word = word[1:]; word == "" {
				return true
			}
		case !isPadding(r):
			return false
		}
	}
	return false
}

func mayLookLatin(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Armenian, unicode.Cherokee)
}

func isPadding(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '/' || r == '\\' || unicode.IsSpace(r)
	}
	return !unicode.IsLetter(r)
}

// compatible maps a wide, styled or accented form to its plain character.
func compatible(r rune) rune {
	if r < utf8.RuneSelf {
		return r
	}
	if plain := norm.NFKD.PropertiesString(string(r)).Decomposition(); len(plain) > 0 {
		r, _ = utf8.DecodeRune(plain)
	}
	return r
}
