package memory

import (
	"context"
	"math"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/memory/value"
	"memmoat/internal/memory/words"
	"memmoat/internal/store"
)

const (
	forgotten = "[forgotten]"
	// leastQuote is the length of the shortest text that is taken for a quote
	// when it turns up in a later memory.
	leastQuote = 12
)

// scrubCopies takes the versions' texts out of what was derived from them.
func (s *Service) scrubCopies(ctx context.Context, caller api.Caller, versions []*store.Memory, res *api.ForgetResult) error {
	var quotes []string
	seen := map[uint32]bool{}
	for _, m := range versions {
		if seen[m.N] = true; len(m.Text) >= leastQuote && !m.Checkpoint {
			quotes = append(quotes, m.Text, strings.ReplaceAll(m.Text, "\n", " ↵ "))
		}
	}
	slices.SortFunc(quotes, func(a, b string) int { return len(b) - len(a) })
	for parents := versions; len(parents) > 0 && len(quotes) > 0; {
		heirs, err := s.heirs(ctx, caller, parents)
		if err != nil {
			return err
		}
		heirs = slices.DeleteFunc(heirs, func(n uint32) bool {
			was := seen[n]
			seen[n] = true
			return was
		})
		parents = nil
		for batch := range slices.Chunk(heirs, batchSize) {
			err := s.shelf(caller).EditMemories(ctx, func(e *store.MemoryEdit) error {
				quoting, err := scrubber{e, caller, quotes, res}.scrubAll(batch)
				parents = append(parents, quoting...)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// heirs returns what was written by sessions that had read one of the parents,
// and the checkpoints that their own sessions saved later.
func (s *Service) heirs(ctx context.Context, caller api.Caller, parents []*store.Memory) ([]uint32, error) {
	shelf := s.shelf(caller)
	sources, firstWritten := map[string]bool{}, map[string]uint32{}
	for _, m := range parents {
		sources[sourceOf(m)] = true
		if first, ok := firstWritten[m.Provenance.Session]; !ok || m.N < first {
			firstWritten[m.Provenance.Session] = m.N
		}
	}
	reads, err := shelf.ReadsOf(ctx, sources)
	if err != nil {
		return nil, err
	}
	l := newLineage(shelf, nil)
	for _, read := range reads {
		l.reach(read.Session, read.Seq, "", 1)
	}
	heirs, err := l.descend(ctx, math.MaxInt)
	var numbers []uint32
	for _, heir := range heirs {
		numbers = append(numbers, heir.n)
	}
	for session, first := range firstWritten {
		if err != nil {
			break
		}
		var saved []uint32
		saved, err = shelf.CheckpointsOf(ctx, session, first)
		numbers = append(numbers, saved...)
	}
	return numbers, err
}

type scrubber struct {
	*store.MemoryEdit
	caller api.Caller
	quotes []string
	res    *api.ForgetResult
}

// scrubAll returns those of the memories that held a quote.
func (s scrubber) scrubAll(numbers []uint32) (quoting []*store.Memory, err error) {
	memories, err := s.Memories(numbers...)
	if err != nil {
		return nil, err
	}
	for _, m := range memories {
		if mayChange(s.caller, m) != nil {
			continue
		}
		quoted, err := s.scrub(m)
		if err != nil {
			return nil, err
		}
		if quoted {
			quoting = append(quoting, m)
		} else {
			m.Value = nil // checkpoints are large
		}
	}
	return quoting, nil
}

func (s scrubber) scrub(m *store.Memory) (quoted bool, err error) {
	if m.Checkpoint {
		if err := s.CheckpointValue(m); err != nil {
			return false, err
		}
	}
	unquote := func(text string) string {
		for _, quote := range s.quotes {
			if strings.Contains(text, quote) {
				text, quoted = strings.ReplaceAll(text, quote, forgotten), true
			}
		}
		return text
	}
	if m.Text = unquote(m.Text); len(m.Value) > 0 {
		m.Value, err = value.Rewrite(m.Value, unquote)
	}
	if err != nil || !quoted {
		return false, err
	}
	if m.Text == forgotten && !m.HasValue {
		s.res.IDs = append(s.res.IDs, m.ID)
		return true, s.Erase(m)
	}
	s.res.Scrubbed = append(s.res.Scrubbed, m.ID)
	m.Fingerprint, m.Vouched = fingerprint(m.Text, m.Value), nil
	if !m.Checkpoint && m.SupersededBy == "" { // the index cannot give a memory new words, so a new version takes over
		next := *m
		next.Supersedes = []string{m.ID}
		if err := s.Add(&next, describe(&next, words.Analyze(next.Text))); err != nil {
			return false, err
		}
		m.SupersededBy = next.ID
	}
	return true, s.Overwrite(m)
}
