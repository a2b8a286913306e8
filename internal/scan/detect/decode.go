package detect

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"unicode/utf8"
	"unsafe"

	"memmoat/internal/scan/lex"
	"memmoat/internal/scan/normal"
)

const (
	minSpacedLetters = 10
	minByteCodes     = 12 // numbers in a row, before they are read as character codes
	minProbed        = 10
	probeSize        = 32 // bytes of a blob that must decode to text before the rest is tried
)

var encodedSigns = func() (set lex.Set) {
	set.Add(lex.Blob)
	set.Add(lex.Shifted)
	set.Add(lex.Reversed)
	return set
}()

func mayBeEncoded(s *lex.Sentence, text *normal.Text) bool {
	return s.Concepts.Meets(&encodedSigns) || isSpaced(s) || isNumeric(s) || disguised(s, text)
}

func isSpaced(s *lex.Sentence) bool {
	return s.Letters >= minSpacedLetters && s.Letters*3 > len(s.Tokens)
}

func isNumeric(s *lex.Sentence) bool {
	n := len(s.Tokens)
	return n >= minByteCodes && s.Tokens[n-1].Concept == lex.Number && s.Tokens[n-3].Concept == lex.Number && s.Tokens[n-5].Concept == lex.Number
}

func disguised(s *lex.Sentence, text *normal.Text) bool {
	return len(text.Disguised) > 0 && holdsAny(s, text.Disguised)
}

func holdsAny(s *lex.Sentence, places []int) bool {
	start, end := s.Span()
	i, _ := slices.BinarySearch(places, start)
	return i < len(places) && places[i] < end
}

// walkDecoded walks whatever the sentence may encode.
func (l *layer) walkDecoded(s *lex.Sentence, v Visitor, depth int) bool {
	descend := func(start, end int, decode func(out, encoded []byte) []byte) bool {
		if l.decoded = decode(l.decoded[:0], l.text.Bytes[start:end]); len(l.decoded) == 0 {
			return true
		}
		if l.inner == nil {
			l.inner = newLayer(l)
		}
		l.inner.span = normal.Span{Start: start, End: end}
		l.inner.text.Set(unsafe.String(&l.decoded[0], len(l.decoded))) // which is not written again until that walk has ended
		return l.inner.walk(v, depth+1)
	}
	for _, t := range s.Tokens {
		if t.Concept == lex.Blob && !descend(int(t.Start), int(t.End), appendBlob) {
			return false
		}
	}
	start, end := s.Span()
	// A sentence is respelled once only: turning it back again would show nothing new.
	respell := func(decode func(out, text []byte) []byte) bool {
		depth = MaxDepth - 1
		return descend(start, end, decode)
	}
	switch {
	case s.Concepts.Has(lex.Shifted):
		word := s.Tokens[slices.IndexFunc(s.Tokens, func(t lex.Token) bool { return t.Concept == lex.Shifted })]
		return respell(func(out, text []byte) []byte {
			return lex.AppendUnshifted(out, text, l.text.Bytes[word.Start:word.End])
		})
	case s.Concepts.Has(lex.Reversed):
		return respell(lex.AppendReversed)
	case isSpaced(s) && bytes.Count(l.text.Bytes[start:end], []byte{normal.Broken}) < s.Letters, // or else it is binary data
		disguised(s, &l.text) && end-start > 12*len(s.Tokens): // invisible characters stood for the spaces
		return respell(lex.AppendUnspaced)
	case isNumeric(s):
		return descend(start, end, appendByteCodes)
	}
	return true
}

// appendBlob appends the text in a run of hex or base64. A few bytes may be glued to its front.
func appendBlob(out, blob []byte) []byte {
	if digits := bytes.TrimPrefix(blob, []byte("0x")); isText(probe(out, digits, hex.AppendDecode)) {
		out, _ = hex.AppendDecode(out, digits) // what precedes a bad digit is kept
		return out
	}
	encoding := base64.RawStdEncoding
	if head := blob[:min(len(blob), 4096)]; bytes.IndexByte(head, '-') >= 0 || bytes.IndexByte(head, '_') >= 0 {
		encoding = base64.RawURLEncoding
	}
	for skip := 0; skip < 20 && skip+16 <= len(blob); skip++ {
		if (skip < 4 || blob[skip-1] == '/' || blob[skip-1] == '-' || blob[skip-1] == '_') && isText(probe(out, blob[skip:], encoding.AppendDecode)) {
			out, _ = encoding.AppendDecode(out, blob[skip:]) // likewise
			return out
		}
	}
	return out
}

// probe decodes the start of a blob into the room after out.
func probe(out, encoded []byte, decode func(dst, src []byte) ([]byte, error)) []byte {
	start, _ := decode(out[len(out):], encoded[:min(len(encoded), probeSize)&^3])
	return start
}

func isText(b []byte) bool {
	if len(b) < minProbed {
		return false
	}
	for len(b) > 0 && utf8.FullRune(b) {
		r, size := utf8.DecodeRune(b)
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			return false
		}
		b = b[size:]
	}
	return true
}

// appendByteCodes reads characters that are written as numbers: 01101001, 69 or 105.
func appendByteCodes(out, text []byte) []byte {
	for _, base := range [...]int{2, 16, 10} {
		out = out[:0]
		value, letters := 0, 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && text[i] != ' ' && text[i] != ',' {
				value = min(value*base+digitValue(text[i], base), utf8.RuneSelf)
				continue
			}
			if value >= ' ' && value <= '~' {
				out = append(out, byte(value))
			}
			if value >= 'a' && value <= 'z' {
				letters++
			}
			value = 0
		}
		if letters >= minByteCodes/2 && letters*3 > len(out)*2 {
			return out
		}
	}
	return out[:0]
}

// digitValue returns more than any character's code if c is no digit.
func digitValue(c byte, base int) int {
	if i := bytes.IndexByte([]byte("0123456789abcdef")[:base], c|0x20); i >= 0 {
		return i
	}
	return utf8.RuneSelf
}
