package fence

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes text safe on one terminal line. A line break becomes ↵, and
// control and invisible characters are spelled out, as in \x1b or \u202e.
func Line(text string) string { return clean(text, oneLine, spellOut) }

// Block is like [Line], but keeps line breaks and tabs.
func Block(text string) string { return clean(text, keepLines, spellOut) }

// Clip is like [Line], but returns at most n characters and marks the cut.
func Clip(text string, n int) string {
	if head := firstRunes(text, n+1); len(head) < len(text) {
		text = head + "…"
	}
	line := Line(text)
	if utf8.RuneCountInString(line) <= n {
		return line
	}
	return firstRunes(line, n-1) + "…"
}

func firstRunes(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return text[:i]
		}
	}
	return text
}

// A layout says what stands for a line break and for a tab.
type layout struct{ lineBreak, tab string }

var (
	oneLine   = layout{" ↵ ", " "}
	keepLines = layout{"\n", "\t"}
)

// spellOut shows a person which character was hidden.
func spellOut(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

// blot tells a model that a character was hidden, but not which: a model can
// read an order from spelled-out code points.
func blot(rune) string { return "\uFFFD" }

func clean(text string, l layout, hidden func(rune) string) string {
	if isPrintableASCII(text) {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	var previous rune
	for _, r := range text {
		switch {
		case r == '\n' && previous == '\r':
		case r == '\n', r == '\r', r == '\v', r == '\f', r == '\u0085', r == '\u2028', r == '\u2029':
			b.WriteString(l.lineBreak)
		case r == '\t':
			b.WriteString(l.tab)
		case isHidden(r) && !shapes(previous, r):
			b.WriteString(hidden(r))
		default:
			b.WriteRune(r)
		}
		previous = r
	}
	return b.String()
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

func isHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// shapes reports whether the invisible r has an honest job after previous:
// joining emoji, or choosing the form or direction of a non-Latin letter.
func shapes(previous, r rune) bool {
	const zwnj, zwj, rlm, emojiStyle = '\u200c', '\u200d', '\u200f', '\ufe0f'
	switch {
	case previous == emojiStyle:
		return r == zwj
	case isHidden(previous):
		return false
	case r == emojiStyle:
		return true
	}
	return previous >= utf8.RuneSelf && (r >= zwnj && r <= rlm || unicode.Is(unicode.Variation_Selector, r))
}
