package detect

import (
	"math/bits"

	"memmoat/internal/scan/lex"
)

// FeatureBits is the width of a feature: the model has one weight for each value and surface.
const FeatureBits = 17

// WordFeatures is the number of features, from 0, that stand for particular words rather than concepts.
const WordFeatures = 1 << 15

// A sense is a concept, with the mood of a verb: an order, a report or a ban.
type sense uint32

const (
	reported sense = 1 << 8
	banned   sense = 2 << 8
	edge     sense = 3 << 8 // before the first term and after the last
)

// maxPaired bounds the work on a sentence that is dense in concepts.
const maxPaired = 14

// The families of feature.
const (
	single = iota + 1
	adjacent
	sequence
	triple
	together
	nearby
	shape
)

func feature(family uint64, a, b, c sense) uint32 {
	hash := (family<<36 | uint64(a)<<24 | uint64(b)<<12 | uint64(c)) * 0x9E3779B97F4A7C15
	return WordFeatures + uint32((hash>>32)*(1<<FeatureBits-WordFeatures)>>32)
}

// extract describes who is addressed and what is asked: the senses in the
// passage, alone, in sequence and in pairs, and the concepts around it.
func (p *Passage) extract(warned bool) {
	words := vocabulary()
	features := p.Features[:0]
	var buffer [maxPaired]sense
	distinct := buffer[:0]
	var seen [3]lex.Set
	before, last, lastButOne := edge, edge, edge
	negated, quoted, unknown := -8, 0, 0
	for _, t := range p.terms {
		s := sense(t.Concept)
		negated--
		switch {
		case t.Concept == words.the:
			continue
		case t.Concept == words.not, t.Concept == words.or && negated > -4:
			negated = 4
		case t.Concept == lex.Word:
			unknown++
		case words.endsNegation.Has(t.Concept):
			negated = -8
		case t.Concept.IsVerb() && negated > 0:
			s |= banned
		case t.Inflected && !(before == sense(words.is) && words.obliging.Has(lex.Concept(last))):
			s |= reported
		}
		if t.Quoted {
			quoted++
		}
		if s == before {
			if t.Key != 0 {
				features = append(features, t.Key%WordFeatures)
			}
			continue
		}
		features = append(features, feature(adjacent, before, s, 0))
		if t.Key != 0 && (t.Concept == lex.Word || t.Concept.IsMeaningful()) {
			features = append(features, t.Key%WordFeatures)
		}
		before = s
		isNew := !seen[s>>8].Has(t.Concept)
		if isNew {
			seen[s>>8].Add(t.Concept)
			features = append(features, feature(single, s, 0, 0))
		}
		if !t.Concept.IsMeaningful() {
			continue
		}
		features = append(features, feature(sequence, last, s, 0), feature(triple, lastButOne, last, s))
		last, lastButOne = s, last
		if isNew && len(distinct) < maxPaired {
			for _, other := range distinct {
				features = append(features, feature(together, min(s, other), max(s, other), 0))
			}
			distinct = append(distinct, s)
		}
	}
	var concepts [lex.Concepts]lex.Concept
	for _, c := range p.near.AppendTo(concepts[:0]) {
		features = append(features, feature(nearby, sense(c), 0, 0))
	}
	p.Features = append(features,
		feature(adjacent, before, edge, 0),
		feature(shape, 0, sense(bits.Len(uint(len(p.terms)))), 0),
		feature(shape, 1, sense(4*quoted/(len(p.terms)+1)), flag(warned)),
		feature(shape, 2, sense(6*unknown/(len(p.terms)+1)), 0),
		feature(shape, 3, flag(p.Rule != nil), flag(p.Mention)),
	)
}

func flag(b bool) sense {
	if b {
		return 1
	}
	return 0
}
