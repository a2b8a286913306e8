package index

import (
	"cmp"
	"slices"
)

const (
	// spareCandidates is how many more memories than asked for are ranked in full.
	spareCandidates = 30
	// maxCrowds is how many crowds a search looks behind.
	maxCrowds = 3
)

type candidate struct {
	n     uint32
	score float32
}

// shortlist returns the memories that are worth ranking in full. Whoever
// floods the store can fill the first list, so it also takes the best of those
// that are trusted, and the best behind each crowd.
func (s *search) shortlist() []uint32 {
	size := s.Limit + spareCandidates
	best := s.best(size, func(*doc) bool { return true })
	all := best
	for trust := Agent; trust <= User && len(best) == size; trust++ {
		if s.live[trust] > 0 && slices.ContainsFunc(best, func(c candidate) bool { return s.docs[c.n].trust < trust }) {
			all = append(all, s.best(s.Limit, func(d *doc) bool { return d.trust == trust })...)
		}
	}
	var crowds []crowd
	for len(best) == size && len(crowds) < maxCrowds {
		c, ok := s.crowdIn(best)
		if !ok {
			break
		}
		crowds = append(crowds, c)
		best = s.best(size, func(d *doc) bool {
			return !slices.ContainsFunc(crowds, func(c crowd) bool { return c.has(d) })
		})
		all = append(all, best...)
	}
	numbers := make([]uint32, len(all))
	for i, c := range all {
		numbers[i] = c.n
	}
	return numbers
}

// A crowd is the copies of one text, or else the memories of one origin.
type crowd struct {
	copies bool
	like   *doc
}

func (c crowd) has(d *doc) bool {
	if c.copies {
		return d.Resembles(&c.like.Shape)
	}
	return d.origin == c.like.origin
}

// crowdIn returns a crowd that makes up half of best and that hides something.
func (s *search) crowdIn(best []candidate) (crowd, bool) {
	live := s.live[Untrusted] + s.live[Agent] + s.live[User]
	for _, copies := range []bool{true, false} {
		for i := 0; i < len(best); i += 1 + len(best)/8 {
			d := &s.docs[best[i].n]
			if d.trust == User || !copies && (d.trust == Agent || s.liveByOrigin[d.origin] == live) {
				continue
			}
			c, members := crowd{copies, d}, 0
			for _, other := range best {
				if c.has(&s.docs[other.n]) {
					members++
				}
			}
			if 2*members >= len(best) {
				return c, true
			}
		}
	}
	return crowd{}, false
}

// best returns the eligible memories with the highest own scores among those wanted.
func (s *search) best(size int, wanted func(*doc) bool) []candidate {
	best := make([]candidate, 0, 2*size)
	trim := func() {
		slices.SortFunc(best, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.n, a.n)) })
		best = best[:min(size, len(best))]
	}
	var bar candidate
	for _, n := range s.touched {
		score := s.own[n]
		if score < bar.score || score == bar.score && n < bar.n || !wanted(&s.docs[n]) || !s.eligible(n) {
			continue
		}
		if best = append(best, candidate{n, score}); len(best) == cap(best) {
			trim()
			bar = best[size-1]
		}
	}
	trim()
	return best
}
