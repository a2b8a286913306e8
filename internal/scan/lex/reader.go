// Package lex cuts a normalised text into sentences, and tags each word with the
// concept that it stands for. It reads every byte that memmoat scans, so it
// allocates nothing and takes a word in one step.
package lex

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// A Token is a word, a phrase from the lexicon or a mark of punctuation.
type Token struct {
	Start, End int32
	// Key identifies a word by its first letters, whatever their case and accents.
	Key     uint32
	Concept Concept
	// Inflected is true of "sends", "sent" and "sending", which give no order.
	Inflected bool
	glyph     bool // from a script that is written without spaces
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

	buffer [maxTokens]Token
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
}

// NewReader returns a reader of text.
func NewReader(text []byte) Reader { return Reader{text: text} }

// Next fills s with the next sentence, and reports whether there was one.
func (r *Reader) Next(s *Sentence) bool {
	for r.at < len(r.text) {
		s.Continues = r.continues
		if r.split(s); len(s.Tokens) > 0 {
			tag(s)
			return true
		}
		r.continues = r.continues && s.Continues
	}
	return false
}

// split reads tokens up to the end of a sentence.
func (r *Reader) split(s *Sentence) {
	tokens := s.buffer[:0]
	r.continues, s.Letters = true, 0
	for ended := false; !ended; {
		tokens = s.buffer[:r.usual(s, len(tokens))]
		switch {
		case r.at >= len(r.text):
			ended = true
		case len(tokens) == maxTokens:
			r.at, ended = int(tokens[maxTokens-overlap].Start), true
		default:
			tokens, r.at, ended = r.other(tokens, r.at)
		}
	}
	s.Tokens = tokens
}

// replacement is U+FFFD, which stands for each broken byte, as a little-endian number.
const replacement = 0xBDBFEF

// usual reads spaces, plain marks and words of one letter and then small ones,
// from token n on, and returns the new count. It calls nothing, so that its
// state stays in registers.
func (r *Reader) usual(s *Sentence, n int) int {
	text, at := r.text, r.at
	for uint(n) < maxTokens && at >= 0 && at < len(text)-8 {
		word := binary.LittleEndian.Uint64(text[at:])
		c, t := byte(word), &s.buffer[n]
		if k := kinds[c]; k == space {
			at += max(bits.TrailingZeros64(word^0x2020202020202020)>>3, 1)
			continue
		} else if k == mark {
			t.Start, t.End, t.Key, t.Concept, t.glyph = int32(at), int32(at+1), keyOf(word&0xFF), marks[c], false
			at, n = at+1+oneIf(byte(word>>8) == ' '), n+1
			continue
		} else if k != letter {
			if word&0xFFFFFF != replacement {
				break
			}
			at += 3
			continue
		}
		word |= 0x20
		size := bits.TrailingZeros64(notSmall(word)) >> 3
		end := at + size
		if size == 8 {
			if end+8 >= len(text) {
				break
			}
			end += bits.TrailingZeros64(notSmall(binary.LittleEndian.Uint64(text[end:]))) >> 3
		}
		after := text[end]
		if kinds[after] >= letter {
			break
		}
		t.Start, t.End, t.Key, t.Concept, t.glyph = int32(at), int32(end), keyOf(word<<(-size<<3&63)), Word, false
		s.Letters += int(uint(size-2) >> (bits.UintSize - 1))
		at, n = end+oneIf(after == ' '), n+1
	}
	r.at = at
	return n
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// notSmall sets the top bit of each byte that is not a letter from a to z.
func notSmall(word uint64) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	low := word &^ tops
	return (^(low + (0x80-'a')*ones) | (low + (0x7F-'z')*ones) | word) & tops
}

func keyOf(packed uint64) uint32 {
	high, low := bits.Mul64(packed^0x2D358DCCAA6C78A5, 0x9E3779B97F4A7C15)
	return uint32((high ^ low) >> 16)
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
	return append(tokens, Token{Start: int32(at), End: int32(at + 1), Key: keyOf(uint64(c)), Concept: marks[c]}), at + 1, ended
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
	for next < len(r.text) && (r.text[next] == ' ' || r.text[next] == '\t') {
		next++
	}
	if len(tokens) == 0 || tokens[len(tokens)-1].Concept > Comma || r.byteAt(at-1) == ')' {
		return next, false
	}
	if c := r.byteAt(next); (c == '/' || c == '>') && tokens[0].Key == keyOf(uint64(c)) {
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
