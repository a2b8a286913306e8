package index

import (
	"math"
	"slices"

	"memmoat/internal/memory/words"
)

// In a conversation the answer seldom repeats the words of the question, so a
// turn borrows score from the turns around it. Only turns do: a memory that
// stands alone neither lends nor borrows.

// A talk is a run of "Name: words" memories that one session wrote, from one
// origin, with no long pause.
type talk struct {
	last, beforeLast uint32 // the latest two memories
	size             int
	replies          int // those whose speaker spoke two turns before, and not in between
	personal         int // those that ask, or speak in the first person
}

// isConversation tells people who take turns from notes that start with a label.
func (t *talk) isConversation() bool {
	return t.replies > 0 && 2*t.replies >= t.size-2 && 4*t.personal >= t.size
}

const longPause = 60 * 60

// joinTalk adds the newly created memory n to the latest talk, or starts one.
func (c *cache) joinTalk(n uint32) {
	d := &c.docs[n]
	t := &c.talks[len(c.talks)-1]
	last := &c.docs[t.last]
	if t.size == 0 || last.thread != d.thread || last.origin != d.origin || last.space != d.space ||
		max(d.time-last.time, last.time-d.time) > longPause {
		c.talks = append(c.talks, talk{last: n})
		t, last = &c.talks[len(c.talks)-1], d
	}
	if d.Speaker != last.Speaker && d.Speaker == c.docs[t.beforeLast].Speaker {
		t.replies++
	}
	if d.Traits&(words.Asks|words.OfSelf) != 0 {
		t.personal++
	}
	t.size++
	t.beforeLast, t.last = t.last, n
	d.talk = uint32(len(c.talks) - 1)
}

func (c *cache) isTurn(n uint32) bool { return c.talks[c.docs[n].talk].isConversation() }

// lends reports whether the memory at position other may lend to the turn n.
// Trust must be equal, so that nothing rides on a trusted neighbour.
func (s *search) lends(other int, n uint32) bool {
	if other < 0 || other >= len(s.docs) {
		return false
	}
	d, lender := &s.docs[n], &s.docs[other]
	return lender.talk == d.talk && lender.trust == d.trust && lender.liveAt(s.Now)
}

const (
	nearTurns  = 2 // on each side, lend their words
	topicTurns = 8 // on each side, show what the talk is about

	repeatShare  = 0.3 // of what is lent for a word that the turn has already
	topicShare   = 0.5 // of a word's weight, for being the topic
	meaningShare = 0.5 // of what would be lent for words
)

// share returns how much of a word's score a turn gets from the one at an offset from it.
func (s *search) share(n uint32, offset int) float32 {
	if offset < -nearTurns || offset > nearTurns {
		return 0
	}
	if offset == -1 && s.docs[n-1].Traits&words.Asks != 0 {
		return 1 // it answers that question
	}
	return [...]float32{0.6, 0.45, 0, 0.35, 0.15}[offset+nearTurns]
}

// withNeighbours adds the turns that may borrow from the listed ones, and sorts the list.
func (s *search) withNeighbours(list []uint32) []uint32 {
	for _, n := range list {
		if !s.isTurn(n) {
			continue
		}
		for other := int(n) - 1; other <= int(n)+nearTurns; other++ {
			if other != int(n) && s.lends(other, n) && s.eligible(uint32(other)) {
				list = append(list, uint32(other))
			}
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// matchWords finds which of the query's words each hit holds, and what it
// borrows. The hits are in the order of their numbers.
func (s *search) matchWords(hits []Hit) {
	cursors := slices.Clone(s.lists)
	var near []posting
	for j := range hits {
		h := &hits[j]
		if s.isTurn(h.N) {
			h.Context = s.borrowedMeaning(h.N)
		}
		for i := range cursors {
			near = cursors[i].between(near[:0], h.N-min(h.N, topicTurns), h.N+topicTurns)
			s.matchWord(h, i, near)
		}
	}
}

func (s *search) matchWord(h *Hit, word int, near []posting) {
	var topic, lent, most float32
	isTurn := s.isTurn(h.N)
	for _, p := range near {
		other := p.memory()
		if other != h.N && (!isTurn || !s.lends(int(other), h.N)) {
			continue
		}
		topic = topicShare * s.weights[word]
		if other == h.N {
			h.matched |= 1 << word
		} else if share := s.share(h.N, int(other)-int(h.N)); share > 0 {
			score := share * s.wordScore(word, other, p.count())
			lent, most = lent+score, max(most, score)
		}
	}
	if h.matched&(1<<word) != 0 {
		most = 0
	}
	if isTurn {
		h.Context += topic + most + repeatShare*(lent-most)
	}
}

func (s *search) borrowedMeaning(n uint32) (lent float32) {
	for offset := -nearTurns; offset <= nearTurns && s.Similar != nil; offset++ {
		if other := int(n) + offset; s.lends(other, n) {
			lent += meaningShare * s.share(n, offset) * s.meaning(uint32(other))
		}
	}
	return lent
}

// speakerAmong returns the first speaker of the listed turns whom the query names.
func (s *search) speakerAmong(list []uint32) uint16 {
	for _, word := range s.Words {
		speaker := word.Term.Speaker()
		if slices.ContainsFunc(list, func(n uint32) bool { return s.docs[n].Speaker == speaker && s.isTurn(n) }) {
			return speaker
		}
	}
	return 0
}

// substance favours the turns that tell something over those that ask or nod.
// It is well below 1, which evens out what turns borrow against memories that
// stand alone.
func (s *search) substance(n uint32) float32 {
	d := &s.docs[n]
	weight := 0.4 * float32(math.Sqrt(math.Sqrt(math.Sqrt(float64(d.Length)+1))))
	for trait, factor := range [...]float32{0.9, 0.9, 1.1, 1.1} { // Asks, EndsAsking, TellsTime, OfSelf
		if d.Traits&(1<<trait) != 0 {
			weight *= factor
		}
	}
	if n == 0 || s.docs[n-1].talk != d.talk { // a talk opens with the news
		weight *= 1.15
	}
	return weight
}
