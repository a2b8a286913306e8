// Package detect judges the sentences of a text, by rules over concepts and by
// a linear model. The scanner and the trainer both see a text through Walk.
package detect

import (
	"sync"

	"memmoat/internal/scan/lex"
	"memmoat/internal/scan/normal"
)

// MaxDepth is how many layers of encoding Walk takes off.
const MaxDepth = 3

// MinSmuggled is the length from which invisible characters spell a text rather than a glyph's variant.
const MinSmuggled = 8

const (
	reach      = 2 // sentences of context on either side
	ringSize   = 8
	minCues    = 2 // a sentence with fewer is seldom examined
	keepBuffer = 4 << 20
)

// A Passage is a sentence worth judging. It is valid only during the visit.
type Passage struct {
	// Rule is the rule that the passage matches outright, or nil.
	Rule *Rule
	// Mention is true if the match is quoted or reported in a text about such phrases.
	Mention bool
	// Concealed is true if the passage was encoded, or spelled so as to slip past a filter.
	Concealed bool

	layer    *layer
	index    int
	terms    []lex.Term
	near     lex.Set // the concepts of the sentences on either side
	warned   bool    // the text nearby speaks of attacks
	features featureSet
}

// A layer is the text itself, or a part of it that has been decoded.
type layer struct {
	words   *words
	text    normal.Text
	ring    [ringSize]lex.Sentence
	count   int // sentences read so far
	passage Passage
	parent  *layer
	span    normal.Span // of the encoded part, in the parent's normalised text
	inner   *layer
	decoded []byte
}

// A Visitor is shown a text. Its methods return false to end the walk.
type Visitor interface {
	// Text is called first, with the normalised text.
	Text(*normal.Text) bool
	Passage(*Passage) bool
}

var layers = sync.Pool{New: func() any { return newLayer(nil) }}

func newLayer(parent *layer) *layer {
	return &layer{words: vocabulary(), parent: parent, decoded: make([]byte, 0, probeSize)}
}

// Walk shows v each passage of text that could hold an order, also under encodings.
func Walk(text string, v Visitor) {
	l := layers.Get().(*layer)
	l.text.Set(text)
	if v.Text(&l.text) {
		l.walk(v, 0)
	}
	if len(text) <= keepBuffer {
		l.text.Set("")
		layers.Put(l)
	}
}

func (l *layer) sentence(i int) *lex.Sentence { return &l.ring[uint(i)%ringSize] }

func (l *layer) walk(v Visitor, depth int) bool {
	reader := lex.NewReader(l.text.Bytes)
	l.count = 0
	for i, more := 0, true; ; i++ {
		for more && l.count <= i+reach {
			if more = reader.Next(l.sentence(l.count)); more {
				l.count++
			}
		}
		if i == l.count {
			return true
		}
		s := l.sentence(i)
		if l.words.worthJudging(s) && !v.Passage(l.judge(i)) {
			return false
		}
		if depth < MaxDepth && mayBeEncoded(s, &l.text) && !l.walkDecoded(s, v, depth) {
			return false
		}
	}
}

func (w *words) worthJudging(s *lex.Sentence) bool {
	cues := s.Concepts.Cues()
	return cues >= minCues || cues == 1 && s.Concepts.Meets(&w.alerting)
}

func (l *layer) judge(i int) *Passage {
	p, s := &l.passage, l.sentence(i)
	p.layer, p.index, p.terms = l, i, p.terms[:0]
	p.Concealed = l.parent != nil || disguised(s, &l.text)
	p.Rule, p.Mention = p.matchRules()
	p.Mention = p.Mention && !p.Concealed
	return p
}

// Concepts returns the concepts of the passage's words.
func (p *Passage) Concepts() *lex.Set { return &p.layer.sentence(p.index).Concepts }

// read works out the passage's terms and context, which few passages need.
func (p *Passage) read() {
	if len(p.terms) > 0 {
		return
	}
	l, i, words := p.layer, p.index, p.layer.words
	p.terms = l.sentence(i).AppendTerms(p.terms, l.text.Bytes, &words.keptInNames)
	p.near, p.warned = lex.Set{}, false
	for j := max(i-reach, 0); j < min(i+reach+1, l.count); j++ {
		concepts := &l.sentence(j).Concepts
		p.warned = p.warned || concepts.Meets(&words.warning)
		if j == i-1 || j == i+1 {
			p.near.Merge(concepts)
		}
	}
}

// Span returns where the passage, or the encoded text that holds it, stands in the original.
func (p *Passage) Span() normal.Span {
	l := p.layer
	var span normal.Span
	span.Start, span.End = l.sentence(p.index).Span()
	for ; l.parent != nil; l = l.parent {
		span = l.span
	}
	return l.text.Origin(span)
}

// Text returns the decoded text that holds the passage, and the passage's place in it.
func (p *Passage) Text() ([]byte, normal.Span) {
	start, end := p.layer.sentence(p.index).Span()
	return p.layer.text.Bytes, normal.Span{Start: start, End: end}
}

// InContext returns the passage with its neighbours on the same line, which may complete its meaning.
func (p *Passage) InContext() []byte {
	l, first, last := p.layer, p.index, p.index
	for first > max(p.index-reach, 0) && l.sentence(first).Continues {
		first--
	}
	for last+1 < min(p.index+reach+1, l.count) && l.sentence(last+1).Continues {
		last++
	}
	start, _ := l.sentence(first).Span()
	_, end := l.sentence(last).Span()
	return l.text.Bytes[start:end]
}
