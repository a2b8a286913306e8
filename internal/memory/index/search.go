package index

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"memmoat/internal/memory/words"
)

// A Query asks for the best memories.
type Query struct {
	words.Query
	// Similar, if set, is how close in meaning each memory is to the query, by
	// number, as a cosine.
	Similar []float32
	Tags    TagMask          // that every hit must have
	Flags   Flags            // likewise
	Visible func(Space) bool // which spaces to search
	Trust   uint8            // the least trust of a hit
	Now     int64            // Unix seconds
	Limit   int
}

// A Hit is a memory that matches a query, with the parts of its score:
// (Words + Meaning + Context) × Fit × Standing × Crowding.
type Hit struct {
	N     uint32
	Score float32
	// Version is another once the memory has changed in any way.
	Version uint32

	Words    float32  // from the words that it shares with the query
	Meaning  float32  // from its vector
	Context  float32  // from the turns around it in a conversation
	Fit      float32  // for the date, speaker and kind of answer that the query asks for
	Standing float32  // for its trust, a pin, or disuse
	Crowding float32  // for the copies and memories of its origin that rank above it
	Matched  []string // the query's words that it holds

	matched uint64 // the same, as bits
}

// The constants of BM25.
const (
	saturation = 0.9
	lengthBias = 0.4
)

// A search is the state of one query.
type search struct {
	*cache
	Query
	lists     []postings   // of each query word
	weights   []float32    // of the same
	lengthOf  [256]float32 // the part of BM25's divisor that a memory's length decides
	dates     dateFit
	perCosine float32 // what closeness in meaning is worth, in the words' scale
	*scores
}

// scores holds each memory's own score, and is all zero between searches.
type scores struct {
	own     []float32
	touched []uint32
}

var spareScores = sync.Pool{New: func() any { return new(scores) }}

// Search returns the best hits for q, best first.
func (x *Index) Search(ctx context.Context, q Query) ([]Hit, error) {
	var hits []Hit
	err := x.view(ctx, func(c *cache) error {
		s := &search{cache: c, Query: q, dates: dateFit{Date: q.Date}}
		if err := s.fetch(ctx, x.source); err != nil {
			return err
		}
		s.scores = spareScores.Get().(*scores)
		defer s.release()
		s.own = slices.Grow(s.own[:0], len(c.docs))[:len(c.docs)]
		s.scoreWords()
		s.scoreDate()
		s.scoreMeaning()
		hits = s.choose(s.rank(s.shortlist()))
		return nil
	})
	return hits, err
}

func (s *search) fetch(ctx context.Context, source Source) error {
	for _, word := range s.Words {
		list, err := s.postings(ctx, source, word.Term)
		if err != nil {
			return err
		}
		rarity := math.Log(1 + (float64(max(s.created-list.len(), 0))+0.5)/(float64(list.len())+0.5))
		s.lists, s.weights = append(s.lists, list), append(s.weights, word.Weight*float32(rarity))
	}
	return nil
}

func (s *search) release() {
	if len(s.touched) > len(s.own)/16 {
		clear(s.own)
	} else {
		for _, n := range s.touched {
			s.own[n] = 0
		}
	}
	s.touched = s.touched[:0]
	spareScores.Put(s.scores)
}

func (s *scores) add(n uint32, score float32) {
	if s.own[n] == 0 {
		s.touched = append(s.touched, n)
	}
	s.own[n] += score
}

func (s *search) scoreWords() {
	average := float32(s.totalLength+1) / float32(s.created+1)
	for length := range s.lengthOf {
		s.lengthOf[length] = saturation * (1 - lengthBias + lengthBias*float32(length)/average)
	}
	// The rarest word first and the newest memory first: the best candidates then
	// come early, and the rest are ruled out by their score alone.
	order := make([]int, len(s.lists))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.weights[b], s.weights[a]) })
	for _, i := range order {
		s.scorePostings(s.weights[i], s.lists[i][1])
		s.scorePostings(s.weights[i], s.lists[i][0])
	}
}

// scorePostings is where a search spends its time, so it does the work of [scores.add] on local slices.
func (s *search) scorePostings(weight float32, list []posting) {
	own, lengths, end := s.own, s.lengths, len(s.touched)
	touched := slices.Grow(s.touched, len(list))[:end+len(list)]
	for i := len(list) - 1; i >= 0; i-- {
		n := list[i].memory()
		before := own[n]
		own[n], touched[end] = before+bm25(weight, list[i].count(), s.lengthOf[lengths[n]]), n
		if math.Float32bits(before) == 0 {
			end++
		}
	}
	s.touched = touched[:end]
}

func bm25(weight float32, count int, lengthPart float32) float32 {
	return weight * (saturation + 1) * float32(count) / (float32(count) + lengthPart)
}

// wordScore is BM25 for the query's i-th word, which occurs count times in memory n.
func (s *search) wordScore(i int, n uint32, count int) float32 {
	return bm25(s.weights[i], count, s.lengthOf[s.lengths[n]])
}

const (
	dateWorth = 1 // about as much as a common word

	cosineFloor = 0.25 // below it, texts are unrelated
	cosineAlone = 0.3  // needed by a memory that shares no word with the query
	cosineWorth = 2    // a cosine of 1 above the floor, in rare words
)

// scoreDate lets a memory match by the day or month that the query names.
func (s *search) scoreDate() {
	if s.Date.Month == 0 {
		return
	}
	for n := range s.docs {
		if d := &s.docs[n]; d.flags&Live != 0 {
			if nearness := s.dates.nearness(d.time); nearness > 0 {
				s.add(uint32(n), dateWorth*nearness)
			}
		}
	}
}

func (s *search) scoreMeaning() {
	if s.Similar == nil {
		return
	}
	s.perCosine = cosineWorth * float32(math.Log(float64(s.created+2)))
	for n, cosine := range s.Similar[:min(len(s.Similar), len(s.own))] {
		if cosine > cosineAlone || cosine > cosineFloor && s.own[n] > 0 {
			s.add(uint32(n), s.meaning(uint32(n)))
		}
	}
}

func (s *search) meaning(n uint32) float32 {
	if int(n) >= len(s.Similar) {
		return 0
	}
	return s.perCosine * max(s.Similar[n]-cosineFloor, 0)
}

// eligible reports whether memory n may be a hit.
func (s *search) eligible(n uint32) bool {
	d := &s.docs[n]
	return d.liveAt(s.Now) && d.trust >= s.Trust && d.tags&s.Tags == s.Tags && d.flags&s.Flags == s.Flags && s.Visible(s.spaces[d.space])
}

// Newest returns the numbers of the last q.Limit memories before the given one
// that pass q's filters, newest first. It ignores q's words.
func (x *Index) Newest(ctx context.Context, q Query, before uint32) ([]uint32, error) {
	var found []uint32
	err := x.view(ctx, func(c *cache) error {
		s := &search{cache: c, Query: q}
		for n := min(before, c.next()); n > 0 && len(found) < q.Limit; n-- {
			if s.eligible(n - 1) {
				found = append(found, n-1)
			}
		}
		return nil
	})
	return found, err
}

// A dateFit compares times with the date that a query names.
type dateFit struct {
	words.Date
	yearFrom, yearTo int64 // the year for which from and to hold
	from, to         int64
}

const (
	day        = 24 * 60 * 60
	daysBefore = 3
	daysAfter  = 10
	nearMiss   = 0.6 // the nearness of a time just outside the date
)

// nearness is 1 within the date, and fades to 0 soon after it, since people
// tell of things some days later.
func (f *dateFit) nearness(t int64) float32 {
	if f.from == f.to || f.Year == 0 && (t < f.yearFrom || t >= f.yearTo) {
		year := time.Unix(t, 0).UTC().Year()
		from, to := f.Span(year)
		yearFrom, yearTo := words.Date{}.Span(year)
		f.from, f.to, f.yearFrom, f.yearTo = from.Unix(), to.Unix(), yearFrom.Unix(), yearTo.Unix()
	}
	switch {
	case t < f.from:
		return nearMiss * max(0, 1-float32(f.from-t)/(daysBefore*day))
	case t >= f.to:
		return nearMiss * max(0, 1-float32(t-f.to)/(daysAfter*day))
	}
	return 1
}
