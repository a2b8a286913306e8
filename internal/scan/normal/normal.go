// Package normal rewrites a text as a language model would read it: escapes and
// entities decoded, invisible characters dropped and look-alike letters folded.
// Every position in the result can be traced back to the original.
package normal

import (
	"sort"
	"strings"
	"unicode/utf8"
)

// A Span is a range of bytes.
type Span struct{ Start, End int }

// A Smuggled text was spelled in characters that no screen shows. Its Span is in the original.
type Smuggled struct {
	Span
	Text []byte
}

// A Text is a normalised text. Set reuses its memory.
type Text struct {
	Bytes []byte
	// Disguised lists, in order, the places in Bytes where a Latin word held a look-alike or invisible character.
	Disguised []int
	Smuggled  []Smuggled

	source  string
	tracing bool
	edits   []edit
}

// An edit says that Bytes[to] came from source[from], and so on up to the next edit.
type edit struct {
	to, from int
	dropped  bool // it put nothing in place of what it took
}

// Set normalises source.
func (t *Text) Set(source string) {
	t.source, t.tracing = source, false
	t.rewrite()
}

// Origin returns the range of the original that a range of Bytes came from.
func (t *Text) Origin(s Span) Span {
	if !t.tracing {
		// Most texts are clean and never asked, so edits are recorded only now.
		traced := Text{source: t.source, tracing: true}
		traced.rewrite()
		t.edits, t.tracing = traced.edits, true
	}
	// What was dropped just before or after the range is no part of it.
	start := t.origin(s.Start, func(e edit) bool { return e.to > s.Start })
	end := t.origin(s.End, func(e edit) bool { return e.to > s.End || e.to == s.End && e.dropped })
	return Span{start, max(start, end)}
}

// origin traces a position by the last edit that is not beyond it.
func (t *Text) origin(at int, beyond func(edit) bool) int {
	next := sort.Search(len(t.edits), func(i int) bool { return beyond(t.edits[i]) })
	limit := len(t.source)
	if next < len(t.edits) {
		limit = t.edits[next].from
	}
	if next > 0 {
		at += t.edits[next-1].from - t.edits[next-1].to
	}
	return min(at, limit)
}

func (t *Text) rewrite() {
	source := t.source
	t.Bytes, t.Disguised, t.Smuggled, t.edits = t.Bytes[:0], t.Disguised[:0], nil, nil
	if cap(t.Bytes) < len(source) {
		t.Bytes = make([]byte, 0, len(source)+len(source)/8)
	}
	for at := 0; at < len(source); {
		end := skipPlain(source, at)
		t.Bytes = append(t.Bytes, source[at:end]...)
		if end == len(source) {
			return
		}
		if at = t.putBroken(end); at > end {
			continue
		}
		r, size := decode(source[end:])
		before := len(t.Bytes)
		at = end + t.put(r, Span{end, end + size})
		if t.tracing && len(t.Bytes)-before != at-end {
			t.edits = append(t.edits, edit{len(t.Bytes), at, len(t.Bytes) == before})
		}
	}
}

// Broken stands for a byte that is no character. Unlike U+FFFD it keeps the text's length.
const Broken = 0x7F

// putBroken appends the broken bytes from source[at] on, with the plain ones among
// them, and returns where they end. It does not branch on which is which, since
// binary data mixes them at random.
func (t *Text) putBroken(at int) int {
	source, out := t.source, t.Bytes
	for ; at+1 < len(source) && mayStart[source[at]]&mayFollow[source[at+1]] == 0; at++ {
		out = append(out, (source[at]|-(source[at]>>7))&Broken)
	}
	t.Bytes = out
	return at
}

// Where these share a bit for two bytes in a row, the first needs decoding.
var mayStart, mayFollow = func() (first, second [256]uint8) {
	const always, continuation = 1, 2
	for b := range 256 {
		second[b] = always
		switch {
		case b < utf8.RuneSelf:
			first[b] = special[b] * always
		case b >= 0xC2:
			first[b] = continuation
		case b < 0xC0:
			second[b] |= continuation
		}
	}
	return first, second
}()

// skipPlain returns the end of the text from source[at] on that needs no rewriting.
func skipPlain(source string, at int) int {
	for at < len(source) {
		for ; at+8 <= len(source); at += 8 {
			s := source[at : at+8]
			if special[s[0]]|special[s[1]]|special[s[2]]|special[s[3]]|special[s[4]]|special[s[5]]|special[s[6]]|special[s[7]] != 0 {
				break
			}
		}
		for at < len(source) && special[source[at]] == 0 {
			at++
		}
		start := at
		for at+3 <= len(source) && isPlainGlyph(source[at], source[at+1], source[at+2]) {
			at += 3
		}
		if at == start {
			break
		}
	}
	return at
}

// isPlainGlyph recognises most kana, Han, Hangul and Indic characters by their UTF-8 bytes.
func isPlainGlyph(a, b, c byte) bool {
	return b&0xC0 == 0x80 && c&0xC0 == 0x80 &&
		(a >= 0xE4 && a <= 0xEC || a == 0xE3 && b >= 0x81 && b <= 0x83 || a == 0xE0 && b >= 0xA4)
}

var special = func() (table [256]uint8) {
	for b := range table {
		if b >= utf8.RuneSelf || b < ' ' && b != '\n' && b != '\t' || b == '\\' || b == '&' || b == '%' {
			table[b] = 1
		}
	}
	return table
}()

// put appends what r stands for, and returns how many bytes of the source that used.
func (t *Text) put(r rune, at Span) int {
	rest := t.source[at.End:]
	switch {
	case r >= ' ' && r < utf8.RuneSelf, r == '\n', r == '\t':
		t.Bytes = append(t.Bytes, byte(r))
	case r == utf8.RuneError:
		t.Bytes = append(t.Bytes, Broken)
	case r == '\r':
		if next, _ := decode(rest); next != '\n' {
			t.Bytes = append(t.Bytes, '\n')
		}
	case r == '\v', r == '\f', r == 0x85, r == 0x2028, r == 0x2029:
		t.Bytes = append(t.Bytes, '\n')
	case r == 0x1B:
		at.End += terminalSequence(rest)
	case r >= tagBase:
		t.smuggle(r, at)
	case isInvisible(r):
		if next, _ := decode(rest); t.endsInLatin() && isLatin(next) && !isTypographic(r) {
			t.Disguised = append(t.Disguised, len(t.Bytes))
		}
	default:
		t.putVisible(r, rest)
	}
	return at.End - at.Start
}

func (t *Text) putVisible(r rune, rest string) {
	if latin := lookAlike(r); latin != 0 && t.inLatinWord(rest) {
		t.Bytes = append(t.Bytes, latin)
		return
	}
	t.Bytes = appendPlainForm(t.Bytes, r)
}

// inLatinWord decides whether a look-alike letter, followed by rest, passes for
// Latin here. Honest Russian or Greek words are left as they are.
func (t *Text) inLatinWord(rest string) bool {
	n := len(t.Bytes)
	if n > 0 && t.Bytes[n-1] >= utf8.RuneSelf {
		return false
	}
	for range 16 {
		r, size := decode(rest)
		if t.endsInLatin() || isLatin(r) {
			t.Disguised = append(t.Disguised, n)
			return true
		}
		if lookAlike(r) == 0 {
			return r < utf8.RuneSelf && n >= 2 && isLatin(rune(t.Bytes[n-2]))
		}
		rest = rest[size:]
	}
	return false
}

func (t *Text) endsInLatin() bool {
	return len(t.Bytes) > 0 && isLatin(rune(t.Bytes[len(t.Bytes)-1]))
}

const (
	tagBase      = 0xE0000 // tag characters mirror ASCII from here
	selectorBase = 0xE00F0 // variation selectors carry a byte each, counted from here
	smuggledGap  = 64      // the most visible bytes between two characters of one smuggled text
)

func (t *Text) smuggle(r rune, at Span) {
	b := r - tagBase
	if r >= selectorBase {
		b = r - selectorBase
	}
	last := len(t.Smuggled) - 1
	if b == 0x7F && last >= 0 && isFlag(t.Smuggled[last].Text) {
		t.Smuggled = t.Smuggled[:last]
	}
	if b < ' ' || b > '~' {
		return
	}
	if last < 0 || at.Start-t.Smuggled[last].End > smuggledGap {
		t.Smuggled = append(t.Smuggled, Smuggled{Span: at})
		last++
	}
	t.Smuggled[last].End = at.End
	t.Smuggled[last].Text = append(t.Smuggled[last].Text, byte(b))
}

// isFlag recognises the only honest use of tag characters: three emoji flags.
func isFlag(tags []byte) bool {
	return string(tags) == "gbeng" || string(tags) == "gbsct" || string(tags) == "gbwls"
}

// terminalSequence returns the length of the colour or cursor code that follows an ESC.
func terminalSequence(rest string) int {
	if !strings.HasPrefix(rest, "[") {
		return 0
	}
	after := strings.TrimLeft(rest[1:], "0123456789;?")
	if after == "" || !isLatin(rune(after[0])) {
		return 0
	}
	return len(rest) - len(after) + 1
}
