package index

import (
	"cmp"
	"math"
	"slices"

	"memmoat/internal/memory/words"
)

// What a memory's standing multiplies its score by.
const (
	agentStanding  = 1.2
	userStanding   = 1.5
	pinnedStanding = 1.15 // an agent can pin, so a pin is worth less than trust
	fadedStanding  = 0.7
)

// What a memory gains, as a share of its score, for being the kind of answer asked for.
const (
	dateGain     = 1.3
	yearGain     = 0.2
	whenGain     = 0.4
	speakerGain  = 0.3
	restateFloor = 0.7  // the share of an old statement's score that a newer one needs to pass it
	restateDrift = 0.08 // and how much further from the query's meaning it may be
)

// rank scores the shortlisted memories and the turns around them, best first.
func (s *search) rank(shortlist []uint32) []Hit {
	shortlist = s.withNeighbours(shortlist)
	hits := make([]Hit, len(shortlist))
	for i, n := range shortlist {
		hits[i] = Hit{N: n, Meaning: s.meaning(n), Crowding: 1}
		hits[i].Words = max(s.own[n]-hits[i].Meaning, 0)
	}
	s.matchWords(hits)
	speaker := s.speakerAmong(shortlist)
	for i := range hits {
		h := &hits[i]
		h.Fit, h.Standing = s.fit(h.N, speaker), s.docs[h.N].standing()
		h.Score = (h.Words + h.Meaning + h.Context) * h.Fit * h.Standing
	}
	slices.SortFunc(hits, s.byScore)
	if s.liftRestatements(hits[:min(len(hits), s.Limit+spareCandidates, 100)]) {
		slices.SortFunc(hits, s.byScore)
	}
	return hits
}

func (s *search) byScore(a, b Hit) int {
	if a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	return s.newestFirst(a.N, b.N)
}

func (s *search) newestFirst(a, b uint32) int {
	return cmp.Or(cmp.Compare(s.docs[b].time, s.docs[a].time), cmp.Compare(b, a))
}

func (d *doc) standing() float32 {
	standing := [...]float32{Untrusted: 1, Agent: agentStanding, User: userStanding}[d.trust]
	switch {
	case d.flags&Pinned != 0:
		return standing * pinnedStanding
	case d.flags&Faded != 0:
		return standing * fadedStanding
	}
	return standing
}

func (s *search) fit(n uint32, speaker uint16) float32 {
	d, fit := &s.docs[n], float32(1)
	switch {
	case s.Date.Month != 0:
		fit += dateGain * s.dates.nearness(d.time)
	case s.Date.Year != 0:
		fit += yearGain * s.dates.nearness(d.time)
	}
	if !s.isTurn(n) {
		return fit
	}
	if d.Speaker == speaker {
		fit *= 1 + speakerGain
	}
	if s.AsksTime && d.Traits&words.TellsTime != 0 {
		fit *= 1 + whenGain
	}
	return fit * s.substance(n)
}

// liftRestatements gives "I live in Porto" the score of an older "I live in
// Oslo", so that it ranks first. It reports whether it changed a score.
func (s *search) liftRestatements(hits []Hit) (lifted bool) {
	for j := len(hits) - 1; j > 0; j-- {
		for _, old := range hits[:j] {
			if h := &hits[j]; h.Score < old.Score && s.restates(h, &old) {
				h.Fit *= old.Score / h.Score
				h.Score, lifted = old.Score, true
				break
			}
		}
	}
	return lifted
}

func (s *search) restates(h, old *Hit) bool {
	d, was := &s.docs[h.N], &s.docs[old.N]
	return d.Opening == was.Opening && h.matched == old.matched && h.Standing >= old.Standing && d.trust >= was.trust &&
		h.Score >= restateFloor*old.Score && old.Meaning-h.Meaning <= restateDrift*s.perCosine &&
		s.newestFirst(h.N, old.N) < 0 && !s.isTurn(h.N)
}

// What a hit's score is multiplied by for each one that crowds it from above.
const (
	copyDecay   = 0.5  // copies, from the third on
	originDecay = 0.88 // untrusted memories of the same origin
	streakDecay = 0.85 // untrusted memories of any origin, since the last trusted hit
	decayFloor  = 0.35 // of each of the last two
)

// choose takes the hits one at a time, and lets each hold back its like. Memories
// of one origin keep their order, unless they are copies.
func (s *search) choose(ranked []Hit) []Hit {
	type crowding struct{ copies, fromOrigin int }
	above := make([]crowding, len(ranked))
	chosen := make([]Hit, 0, min(s.Limit, len(ranked)))
	mixed := slices.ContainsFunc(ranked, func(h Hit) bool {
		d, first := &s.docs[h.N], &s.docs[ranked[0].N]
		return d.origin != first.origin || d.trust != first.trust
	})
	streak := 0
	for len(chosen) < cap(chosen) {
		var best Hit
		at := -1
		for i, h := range ranked {
			if at >= 0 && h.Score <= best.Score {
				break
			}
			h.Crowding = decay(copyDecay, above[i].copies-1)
			if mixed && s.docs[h.N].trust == Untrusted {
				h.Crowding *= max(decay(originDecay, above[i].fromOrigin), decayFloor) * max(decay(streakDecay, streak), decayFloor)
			}
			if h.Score *= h.Crowding; at < 0 || h.Score > best.Score {
				best, at = h, i
			}
		}
		ranked, above = slices.Delete(ranked, at, at+1), slices.Delete(above, at, at+1)
		taken := &s.docs[best.N]
		best.Version = max(taken.changed, s.lastBlank)
		chosen = append(chosen, s.named(best))
		if streak++; taken.trust != Untrusted {
			streak = 0
		}
		for i := range ranked {
			d := &s.docs[ranked[i].N]
			if d.origin == taken.origin && taken.trust == Untrusted {
				above[i].fromOrigin++
			}
			if d.trust != User && d.trust <= taken.trust && ranked[i].matched == best.matched && d.Resembles(&taken.Shape) {
				above[i].copies++
			}
		}
	}
	return chosen
}

func decay(factor float64, times int) float32 {
	if times <= 0 {
		return 1
	}
	return float32(math.Pow(factor, float64(times)))
}

// named fills in the words that a hit matched.
func (s *search) named(h Hit) Hit {
	for i, word := range s.Words {
		if h.matched&(1<<i) != 0 {
			h.Matched = append(h.Matched, word.Text)
		}
	}
	return h
}
