// Package words turns text into the terms that memories are found by. A query
// is only ever text: no character or word in it is syntax.
//
// Terms are stored, so a change to how they are made needs a new index format.
package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A role says what a token is good for.
type role uint8

const (
	content role = iota // a word that carries meaning, or a pair of characters in a script without spaces
	filler              // a word such as "the"
	variant             // another way to find words that are counted already: a compound, or a piece of one
)

type token struct {
	text string
	role role
}

// maxWordBytes keeps the stemmer away from blobs, which are indexed whole.
const maxWordBytes = 40

// tokenize splits text into folded, stemmed tokens.
func tokenize(text string) []token {
	text = unaccent(text)
	tokens := make([]token, 0, len(text)/4+1)
	for {
		start := strings.IndexFunc(text, isWordRune)
		if start < 0 {
			return tokens
		}
		text = text[start:]
		var end int
		if first, _ := utf8.DecodeRuneInString(text); isUnspaced(first) {
			end = span(text, isUnspaced)
			tokens = appendUnspaced(tokens, text[:end])
		} else {
			end = compoundEnd(text)
			tokens = appendCompound(tokens, text[:end])
		}
		text = text[end:]
	}
}

// span returns the length of the longest prefix whose runes all satisfy in.
func span(text string, in func(rune) bool) int {
	for i, r := range text {
		if !in(r) {
			return i
		}
	}
	return len(text)
}

// compoundEnd returns the length of the words at the start of text that are
// joined as in db-02, main.go or Ana's.
func compoundEnd(text string) int {
	end := span(text, isSpacedRune)
	for end < len(text) && strings.IndexByte("-_.:/@'", text[end]) >= 0 {
		next := span(text[end+1:], isSpacedRune)
		if next == 0 {
			break
		}
		end += 1 + next
	}
	return end
}

func appendCompound(tokens []token, compound string) []token {
	if head, tail, ok := strings.Cut(compound, "'"); ok && isClitic(strings.ToLower(tail)) {
		if strings.EqualFold(tail, "t") {
			return append(tokens, token{"not", filler})
		}
		compound = head
	}
	if span(compound, isSpacedRune) == len(compound) {
		return appendWord(tokens, compound)
	}
	for word := range strings.FieldsFuncSeq(compound, func(r rune) bool { return !isSpacedRune(r) }) {
		tokens = appendWord(tokens, word)
	}
	return append(tokens, token{strings.ToLower(compound), variant})
}

func appendWord(tokens []token, word string) []token {
	lower := strings.ToLower(word)
	if isFiller(lower) && !isAcronym(word) {
		return append(tokens, token{lower, filler})
	}
	tokens = append(tokens, token{stem(lower), content})
	if lower == word || len(word) > maxWordBytes {
		return tokens
	}
	return appendHumps(tokens, word)
}

// isAcronym tells the US and IT from us and it.
func isAcronym(word string) bool { return word == "US" || word == "IT" || word == "WHO" }

// appendHumps adds the pieces of a name such as parseConfigFile.
func appendHumps(tokens []token, word string) []token {
	start, afterLower := 0, false
	for i, r := range word {
		if afterLower && unicode.IsUpper(r) {
			tokens = append(tokens, token{stem(strings.ToLower(word[start:i])), variant})
			start = i
		}
		afterLower = unicode.IsLower(r)
	}
	if start > 0 {
		tokens = append(tokens, token{stem(strings.ToLower(word[start:])), variant})
	}
	return tokens
}

// appendUnspaced adds each pair of neighbouring characters, since any of them
// may be a word, and each ideograph or syllable, which may be one too.
func appendUnspaced(tokens []token, run string) []token {
	if utf8.RuneCountInString(run) == 1 {
		return append(tokens, token{run, content})
	}
	previous := -1
	for i, r := range run {
		end := i + utf8.RuneLen(r)
		if previous >= 0 {
			tokens = append(tokens, token{run[previous:end], content})
		}
		if unicode.In(r, unicode.Han, unicode.Hangul) {
			tokens = append(tokens, token{run[i:end], variant})
		}
		previous = i
	}
	return tokens
}

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.In(r, unicode.L, unicode.N, unicode.Mn, unicode.Mc)
}

func isSpacedRune(r rune) bool { return isWordRune(r) && !isUnspaced(r) }

// isUnspaced reports whether r is of a script in which spaces do not mark where
// a word ends.
func isUnspaced(r rune) bool {
	const firstUnspaced = '\u0e00'
	return r >= firstUnspaced && (r == 'ー' || unicode.In(r,
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// unaccent gives each letter its plain form, and drops the marks that people
// leave out when they type a query.
func unaccent(text string) string {
	if span(text, func(r rune) bool { return r < utf8.RuneSelf }) == len(text) {
		return text
	}
	const lastOptionalMark = '\u06ff' // Latin, Greek, Cyrillic, Hebrew and Arabic come before it
	plain := make([]byte, 0, len(text))
	for _, r := range norm.NFKD.String(text) {
		switch spelled := respell(r); {
		case spelled != "":
			plain = append(plain, spelled...)
		case r <= lastOptionalMark && unicode.Is(unicode.Mn, r), unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		default:
			plain = utf8.AppendRune(plain, r)
		}
	}
	return string(norm.NFC.Bytes(plain))
}

// respell covers the letters that Unicode does not decompose.
func respell(r rune) string {
	switch unicode.ToLower(r) {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ':
		return "d"
	case 'ı':
		return "i"
	case 'ς':
		return "σ"
	case '’':
		return "'"
	}
	return ""
}
