package words

import (
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// A Term is a token's hash, in 41 bits. The top one marks a filler word.
type Term uint64

const fillerBit Term = 1 << 40

// IsFiller reports whether t stands for a word such as "the".
func (t Term) IsFiller() bool { return t&fillerBit != 0 }

func (t token) term() Term {
	term := Term(xxhash.Sum64String(t.text)) & (fillerBit - 1)
	if t.role == filler {
		term |= fillerBit
	}
	return term
}

// Text is what ranking needs to know about a memory's words.
type Text struct {
	Terms []Term // sorted, once for each time that the word occurs
	Shape
}

// Shape describes a text in a few bytes.
type Shape struct {
	Sketch  Sketch
	Speaker uint16 // who speaks, in a text such as "Ana: hello"; zero for nobody
	Opening uint16 // the first three words
	Length  uint8  // words that carry meaning, up to 255
	Traits  Traits
}

// Traits are what a text does besides using words.
type Traits uint8

// The traits of a text.
const (
	Asks       Traits = 1 << iota // it holds a question
	EndsAsking                    // it ends in one
	TellsTime                     // it says when something happened
	OfSelf                        // it speaks in the first person
)

// Analyze returns the terms and the shape of text.
func Analyze(text string) Text {
	tokens := tokenize(text)
	t := Text{Terms: make([]Term, len(tokens))}
	var meaningful []Term
	for i, token := range tokens {
		term := token.term()
		t.Terms[i] = term
		if i < 3 {
			t.Opening = t.Opening*31 + uint16(term)
		}
		if token.role == content {
			meaningful = append(meaningful, term)
		}
		if tellsTime(token.text) {
			t.Traits |= TellsTime
		}
		if isFirstPerson(token.text) {
			t.Traits |= OfSelf
		}
	}
	if strings.ContainsAny(text, "?？") {
		t.Traits |= Asks
	}
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？") {
		t.Traits |= EndsAsking
	}
	if len(tokens) > 0 && hasSpeaker(text) {
		t.Speaker = t.Terms[0].Speaker()
	}
	t.Length = uint8(min(len(meaningful), 255))
	t.Sketch = sketch(meaningful)
	slices.Sort(t.Terms)
	return t
}

// Speaker returns the [Shape.Speaker] of texts spoken by t.
func (t Term) Speaker() uint16 { return uint16(t) | 1 }

// hasSpeaker reports whether text starts with a name of one or two words and a colon.
func hasSpeaker(text string) bool {
	name, _, ok := strings.Cut(text, ": ")
	return ok && utf8.RuneCountInString(name) <= 32 && strings.Count(name, " ") <= 1
}

// A Sketch is sixteen min-hashes of four bits: two texts agree in about as many
// of them as the share of words that they have in common.
type Sketch uint64

func sketch(terms []Term) Sketch {
	var s Sketch
	for seed := range uint64(16) {
		least := ^uint64(0)
		for _, term := range terms {
			hi, lo := bits.Mul64(uint64(term)^(seed+1)*0xa0761d6478bd642f, 0xe7037ed1a0b428db)
			least = min(least, (hi^lo)*0x9e3779b97f4a7c15)
		}
		s = s<<4 | Sketch(least>>16&0xf)
	}
	return s
}

// Resembles reports whether two texts are near copies: they share about two
// thirds of their words, or they fill in the same template.
func (s *Shape) Resembles(other *Shape) bool {
	if s.Opening == other.Opening && s.Length == other.Length {
		return true
	}
	differ := uint64(s.Sketch ^ other.Sketch)
	differ |= differ >> 2
	differ |= differ >> 1
	return bits.OnesCount64(differ&0x1111111111111111) <= 7
}
