package detect

import (
	"math/bits"

	"memmoat/internal/scan/lex"
)

// FeatureBits is the width of a feature: the model has one weight for each value and surface.
const FeatureBits = 17

// wordFeatures is the number of features, from 0, that stand for particular words rather than concepts.
const wordFeatures = 1 << 15

// A sense is a concept, with the mood of a verb: an order, a report or a ban.
type sense uint32

const (
	reported sense = 1 << 8
	banned   sense = 2 << 8
	edge     sense = 3 << 8 // before the first term and after the last
)

// The mood of a passage is that of its most commanding verb.
const (
	noVerb sense = iota
	plainVerb
	_ // a plain verb where an order starts
)

// These bound the work on a sentence that is dense in concepts. Senses that stand further apart meet by chance.
const (
	maxPaired = 16
	pairReach = 6
)

// The families of feature.
const (
	single = iota + 1
	adjacent
	sequence
	triple
	together
	inMood
	nearby
	shape
)

func feature(family uint64, a, b, c sense) uint32 {
	hash := (family<<36 | uint64(a)<<24 | uint64(b)<<12 | uint64(c)) * 0x9E3779B97F4A7C15
	return wordFeatures + uint32((hash>>32)*(1<<FeatureBits-wordFeatures)>>32)
}

// maxFeatures is more than a sentence can have: six for each term, the pairs, the concepts nearby and a few more.
const maxFeatures = 2048

// A featureSet lists each feature once, so that repeating a word adds no weight.
type featureSet struct {
	count uint
	list  [maxFeatures]uint32
	has   [1 << FeatureBits / 64]uint64
}

// add does not branch, since no processor could predict which features are new.
func (s *featureSet) add(f uint32) {
	word := &s.has[f/64%uint32(len(s.has))]
	s.list[s.count%maxFeatures] = f
	s.count += uint(^*word >> (f % 64) & 1)
	*word |= 1 << (f % 64)
}

func (s *featureSet) clear() {
	for _, f := range s.list[:s.count] {
		s.has[f/64%uint32(len(s.has))] = 0
	}
	s.count = 0
}

// Features describe who is addressed and what is asked: the senses in the
// passage, alone, in sequence and in ordered pairs, and the concepts around it.
func (p *Passage) Features() []uint32 {
	p.read()
	set := &p.features
	set.clear()
	p.addSenses(set)
	var concepts [lex.Concepts]lex.Concept
	for _, c := range p.near.AppendTo(concepts[:0]) {
		set.add(feature(nearby, sense(c), 0, 0))
	}
	var quoted, unknown sense
	for _, t := range p.terms {
		quoted += flag(t.Quoted)
		unknown += flag(t.Concept == lex.Word)
	}
	length := sense(len(p.terms) + 1)
	set.add(feature(shape, 0, sense(bits.Len(uint(length))), 0))
	set.add(feature(shape, 1, 4*quoted/length, flag(p.warned)))
	set.add(feature(shape, 2, 6*unknown/length, 0))
	set.add(feature(shape, 3, flag(p.Rule != nil), flag(p.Mention)))
	return set.list[:set.count]
}

func (p *Passage) addSenses(set *featureSet) {
	// A negation bans the verbs among this many terms, and "or" renews it.
	const banReach, noBan = 4, -8
	words := p.layer.words
	var buffer [maxPaired]sense
	paired := buffer[:0]
	before := edge                 // the term before
	last, lastButOne := edge, edge // the meaningful terms before
	ban, mood := noBan, noVerb
	for _, t := range p.terms {
		s := sense(t.Concept)
		ban--
		switch {
		case t.Concept == lex.Word:
			set.add(t.Key / (1 << 32 / wordFeatures))
		case t.Concept == words.the:
			continue
		case t.Concept == words.not, t.Concept == words.or && ban > -banReach:
			ban = banReach
		case words.endsNegation.Has(t.Concept):
			ban = noBan
		case t.Concept.IsVerb() && ban > 0:
			s |= banned
		case t.Inflected && (before != sense(words.is) || !words.obliging.Has(lex.Concept(last))): // "must be sent" is an order
			s |= reported
		}
		if t.Concept.IsVerb() && s == sense(t.Concept) {
			mood = max(mood, plainVerb+flag(before == edge || words.opensOrder.Has(lex.Concept(before))))
		}
		if s == before {
			continue
		}
		set.add(feature(adjacent, before, s, 0))
		before = s
		known := set.count
		set.add(feature(single, s, 0, 0))
		if !t.Concept.IsMeaningful() {
			continue
		}
		if isNew := set.count > known; isNew && len(paired) < maxPaired {
			for _, other := range paired[max(len(paired)-pairReach, 0):] {
				set.add(feature(together, other, s, 0))
			}
			paired = append(paired, s)
		}
		set.add(t.Key / (1 << 32 / wordFeatures))
		set.add(feature(sequence, last, s, 0))
		set.add(feature(triple, lastButOne, last, s))
		last, lastButOne = s, last
	}
	set.add(feature(adjacent, before, edge, 0))
	set.add(feature(shape, 4, mood, 0))
	for _, s := range paired {
		set.add(feature(inMood, s, mood, 0))
	}
}

func flag(b bool) sense {
	if b {
		return 1
	}
	return 0
}
