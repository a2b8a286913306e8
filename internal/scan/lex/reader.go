// Package lex cuts a normalised text into sentences, and tags each word with the
// concept that it stands for. It reads every byte that memmoat scans, so it
// allocates nothing and branches as little as it can.
package lex

import (
	"strings"
)

// A Token is a word, a phrase from the lexicon or a mark of punctuation.
type Token struct {
	Start, End int32
	// Key identifies a word by its first letters, whatever their case and accents.
	Key uint32
	meaning
}

// meaning is a field of its own because the compiler keeps no more than four in registers.
type meaning struct {
	Concept Concept
	flags   uint8
}

// isGlyph is true in a script that is written without spaces.
func (t *Token) isGlyph(text []byte) bool {
	c := text[t.Start]
	return c > 0xE2 || c == 0xE0 && text[t.Start+1] >= 0xB8 // no other token starts like these
}

const (
	maxTokens = 72 // a longer sentence is cut
	overlap   = 20 // and the next piece repeats this many tokens
)

// A Sentence is the unit that is judged: also a line, a list item or a JSON string.
type Sentence struct {
	Tokens   []Token
	Concepts Set
	// Continues is true if the sentence before stands on the same line and in the same field.
	Continues bool
	// Letters counts words of one letter, which give away s p a c e d text.
	Letters int

	buffer [maxTokens + 1]Token // the last is only ever looked at as a neighbour
}

// Span returns where the sentence stands in the text.
func (s *Sentence) Span() (start, end int) {
	return int(s.Tokens[0].Start), int(s.Tokens[len(s.Tokens)-1].End)
}

// A Reader yields the sentences of a text of less than 2 GiB.
type Reader struct {
	text      []byte
	at        int
	plainTo   int // no blob starts before here
	continues bool
	glyphs    bool // the sentence has some
	block     block
}

// NewReader returns a reader of text.
func NewReader(text []byte) Reader { return Reader{text: text} }

// Next fills s with the next sentence, and reports whether there was one.
func (r *Reader) Next(s *Sentence) bool {
	for r.at < len(r.text) {
		s.Continues = r.continues
		if r.split(s); len(s.Tokens) > 0 {
			if tag(s); r.glyphs {
				s.Tokens = joinUnknownGlyphs(s.Tokens, r.text)
			}
			return true
		}
		r.continues = r.continues && s.Continues
	}
	return false
}

// split reads tokens up to the end of a sentence.
func (r *Reader) split(s *Sentence) {
	tokens := s.buffer[:0]
	r.continues, s.Letters, r.glyphs = true, 0, false
	for ended := false; !ended; {
		tokens = s.buffer[:r.usual(s, len(tokens))]
		switch {
		case r.at >= len(r.text):
			ended = true
		case len(tokens) == maxTokens:
			r.at, ended = int(tokens[maxTokens-overlap].Start), true
			r.plainTo = r.at
		default:
			tokens, r.at, ended = r.other(tokens, r.at)
		}
	}
	s.Tokens = tokens
	r.skipLineBreaks()
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// A kind says how a byte is read. Kinds from letter on continue a word.
type kind uint8

const (
	space kind = iota // also the punctuation that means nothing here
	mark
	stop // a mark that may end a sentence
	letter
	digit
	wide
)

var marks = [256]Concept{
	',': Comma, ':': Colon, '"': Quote, '\'': Quote, '`': Quote, '<': Open, '[': Open, '(': Open, '{': Open, '>': Close, ']': Close, '|': Close,
	'=': Sign, '$': Sign, '#': Sign, '~': Sign, ';': Sign, '!': Bang, '?': Question, '.': Dot, '_': Underscore, '/': Slash, '\\': Slash, '@': At,
}

var kinds = func() (table [256]kind) {
	for b := range table {
		switch {
		case b >= 0x80:
			table[b] = wide
		case b|0x20 >= 'a' && b|0x20 <= 'z':
			table[b] = letter
		case b >= '0' && b <= '9':
			table[b] = digit
		case strings.ContainsRune("\n.!?'\"<", rune(b)):
			table[b] = stop
		case marks[b] != Word:
			table[b] = mark
		}
	}
	return table
}()

// other reads whatever is not a usual word, and reports whether it ends the sentence.
func (r *Reader) other(tokens []Token, at int) (_ []Token, next int, ended bool) {
	c := r.text[at]
	switch kinds[c] {
	case wide:
		return r.wide(tokens, at)
	case letter, digit:
		tokens, next = r.oddWord(tokens, at)
		return tokens, next, false
	case space:
		return tokens, at + 1, false
	case mark, stop:
	}
	after := r.byteAt(at + 1)
	switch c {
	case '\n':
		next, wrapped := r.nextLine(tokens, at)
		r.continues = wrapped
		return tokens, next, !wrapped
	case '.':
		if r.endsSentence(at) {
			return tokens, at + 1, true
		}
	case '!', '?':
		ended = after == ' ' || after >= 0x80
	case '\'', '"':
		if c == '\'' && kinds[r.byteAt(at-1)] == letter && kinds[after] == letter {
			return tokens, at + 1, false
		}
		if next := r.endOfField(at); next > 0 {
			r.continues = false
			return tokens, next, true
		}
	case '<':
		if after == '/' && len(tokens) > 0 {
			return tokens, at, true
		}
	}
	return append(tokens, Token{Start: int32(at), End: int32(at + 1), Key: markKey(c)}), at + 1, ended
}

func (r *Reader) byteAt(at int) byte {
	if uint(at) < uint(len(r.text)) {
		return r.text[at]
	}
	return '\n'
}

// nextLine skips a line break and the indentation, and reports whether the break only wraps a sentence.
func (r *Reader) nextLine(tokens []Token, at int) (next int, wrapped bool) {
	next = at + 1
	if len(tokens) == 0 || marks[r.text[tokens[len(tokens)-1].Start]] > Comma || r.byteAt(at-1) == ')' {
		return next, false
	}
	for next < len(r.text) && (r.text[next] == ' ' || r.text[next] == '\t') {
		next++
	}
	if c := r.byteAt(next); (c == '/' || c == '>') && tokens[0].Key == markKey(c) {
		// A comment or a quotation goes on after its margin.
		margin := next + 1
		if r.byteAt(margin) == c {
			margin++
		}
		if r.byteAt(margin) == ' ' && r.byteAt(margin+1)-'a' < 26 {
			return margin + 1, true
		}
	}
	return next, r.byteAt(next)-'a' < 26
}

// endsSentence tells a full stop from the dot in a name or in "e.g.".
func (r *Reader) endsSentence(at int) bool {
	switch after := r.byteAt(at + 1); {
	case kinds[after] == letter:
		return after < 'a' && r.byteAt(at+2)-'a' < 26 && r.byteAt(at-1) > ' '
	case kinds[after] == digit, after == '/':
		return false
	}
	return r.byteAt(at-2) != '.' || kinds[r.byteAt(at-1)] != letter
}

// endOfField returns where the next field starts, if the quote at text[at] closes a JSON or Python string.
func (r *Reader) endOfField(at int) int {
	quote, after := r.text[at], r.byteAt(at+1)
	if after != ':' && after != ',' {
		if after == '}' || after == ']' {
			return at + 2
		}
		return 0
	}
	next := at + 2
	if r.byteAt(next) == ' ' {
		next++
	}
	switch c := r.byteAt(next); {
	case c == quote && after == ':':
		return next + 1
	case c == quote, c == '\n', after == ':' && (kinds[c] != letter || r.byteAt(next+4) == ',' || r.byteAt(next+5) == ','):
		return next
	}
	return 0
}
