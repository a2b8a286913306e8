package memory

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/store"
)

func (s *Service) trace(ctx context.Context, caller api.Caller, ref api.MemoryRef) (res api.TraceResult, err error) {
	m, err := s.find(ctx, caller, ref)
	if err != nil {
		return res, err
	}
	res.Memory = *glimpse(m)
	if res.Ancestors, err = s.ancestors(ctx, caller, m); err != nil {
		return res, err
	}
	if res.Descendants, err = s.descendants(ctx, caller, m); err != nil {
		return res, err
	}
	for _, list := range []*[]api.Relative{&res.Ancestors, &res.Descendants} {
		if len(*list) > api.MaxPage {
			*list, res.More = (*list)[:api.MaxPage], true
		}
	}
	return res, nil
}

// glimpse is m as a line in a list, for the person.
func glimpse(m *store.Memory) *api.Memory {
	short := m.Memory
	short.Text, short.Value = fence.Fit(m.Text, 50), nil
	return &short
}

func (s *Service) descendants(ctx context.Context, caller api.Caller, m *store.Memory) (relatives []api.Relative, err error) {
	l, err := loadLineage(ctx, s.shelf(caller), nil)
	if err != nil {
		return nil, err
	}
	l.found[m.N] = true
	l.reachReaders(m.ID, 1)
	heirs, err := l.descend(ctx, api.MaxPage)
	if err != nil {
		return nil, err
	}
	for _, h := range heirs[:min(len(heirs), api.MaxPage+1)] {
		found, err := s.load(ctx, caller, h.n)
		if err != nil {
			return nil, err
		}
		for _, m := range found {
			relatives = append(relatives, api.Relative{Memory: glimpse(m), Of: h.parent, Depth: h.depth})
		}
	}
	return relatives, nil
}

// A readsBehind is what a session had read by some point, and whose ancestors those reads are.
type readsBehind struct {
	session string
	count   int64
	until   time.Time // if not zero, only the reads up to then
	of      string
	depth   int
}

func (s *Service) ancestors(ctx context.Context, caller api.Caller, m *store.Memory) (relatives []api.Relative, err error) {
	seen := map[string]bool{sourceOf(m): true}
	pending := []readsBehind{{session: m.Provenance.Session, count: m.Provenance.Reads, of: m.ID, depth: 1}}
	for ; len(pending) > 0 && len(relatives) <= api.MaxPage; pending = pending[1:] {
		behind := pending[0]
		reads, err := s.readsBehind(ctx, caller, behind)
		if err != nil {
			return nil, err
		}
		for _, read := range slices.Backward(reads) {
			if seen[read.Source] || len(relatives) > api.MaxPage {
				continue
			}
			seen[read.Source] = true
			if session, ok := strings.CutPrefix(read.Source, sessionSource); ok {
				pending = append(pending, readsBehind{session, math.MaxInt64, read.At, behind.of, behind.depth})
				continue
			}
			relative, err := s.relative(ctx, caller, read)
			if err != nil {
				return nil, err
			}
			relative.Of, relative.Depth = behind.of, behind.depth
			relatives = append(relatives, relative)
			if parent := relative.Memory; parent != nil {
				pending = append(pending, readsBehind{parent.Provenance.Session, parent.Provenance.Reads, time.Time{}, parent.ID, behind.depth + 1})
			}
		}
	}
	return relatives, nil
}

func (s *Service) readsBehind(ctx context.Context, caller api.Caller, behind readsBehind) ([]store.Read, error) {
	if behind.count == 0 {
		return nil, nil
	}
	session, err := store.ParseSessionID(behind.session)
	if err != nil {
		return nil, err
	}
	reads, err := s.shelf(caller).Reads(ctx, session, 1, behind.count)
	return slices.DeleteFunc(reads, func(read store.Read) bool { return !behind.until.IsZero() && read.At.After(behind.until) }), err
}

// sourceNote comes between the name of a source and what a trace adds to it.
const sourceNote = ", "

// relative returns the memory that was read, or else the name of the source.
func (s *Service) relative(ctx context.Context, caller api.Caller, read store.Read) (api.Relative, error) {
	relative := api.Relative{Source: read.Source}
	if id, ok := idIn(read.Source); ok {
		found, err := s.named(ctx, caller, id)
		if err != nil {
			return relative, err
		}
		if len(found) > 0 {
			return api.Relative{Memory: glimpse(found[0])}, nil
		}
		relative.Source += sourceNote + "since forgotten"
	}
	if read.Origin != "" {
		relative.Source += sourceNote + "from " + read.Origin
	}
	return relative, nil
}
