package memory

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/store"
)

// leastSource is the shortest part of a source's name that can be tainted.
const leastSource = 3

func (s *Service) taint(ctx context.Context, caller api.Caller, req api.TaintRequest) (api.Sweep, error) {
	if given := slices.DeleteFunc([]string{req.ID, req.Session, req.Source}, isBlank); len(given) != 1 {
		return api.Sweep{}, api.Errorf(api.Invalid, "name one memory, one session or one source")
	}
	l, what, err := s.taintedLineage(ctx, caller, req)
	if err == nil {
		_, err = l.descend(ctx, math.MaxInt)
	}
	if err != nil {
		return api.Sweep{}, err
	}
	var sessions []string
	for session := range l.reached {
		sessions = append(sessions, session.String())
	}
	sweep := &store.Sweep{
		What:    "taint of " + what,
		Mark:    store.Mark{State: api.Quarantined, Reason: "it comes from " + what + ", which the person marked as poisoned"},
		Numbers: slices.Sorted(maps.Keys(l.found)),
	}
	return s.sweep(ctx, caller, sweep, sessions, req.Preview)
}

// taintedLineage returns a lineage that starts at what req names, and its description.
func (s *Service) taintedLineage(ctx context.Context, caller api.Caller, req api.TaintRequest) (*lineage, string, error) {
	shelf := s.shelf(caller)
	if source := strings.ToLower(strings.TrimSpace(req.Source)); source != "" {
		if len(source) < leastSource {
			return nil, "", api.Errorf(api.Invalid, "give at least %d characters of the source's name", leastSource)
		}
		l, err := loadLineage(ctx, shelf, func(read store.Read) bool {
			name := strings.ToLower(read.Source)
			asTraced := strings.HasPrefix(source, name+sourceNote)
			return asTraced || strings.Contains(name, source) || strings.Contains(strings.ToLower(read.Origin), source)
		})
		return l, "source " + fence.Clip(req.Source, 200), err
	}
	l, err := loadLineage(ctx, shelf, nil)
	if err != nil {
		return nil, "", err
	}
	if !isBlank(req.Session) {
		session, err := store.ParseSessionID(req.Session)
		if err == nil {
			_, err = shelf.Session(ctx, session)
		}
		l.reach(session, 0, "", 1)
		return l, sessionSource + session.String(), err
	}
	m, err := s.find(ctx, caller, api.MemoryRef{ID: req.ID})
	if err != nil {
		return nil, "", err
	}
	l.found[m.N] = true
	l.reachReaders(m.ID, 1)
	return l, sourceOf(m), nil
}

func (s *Service) rollback(ctx context.Context, caller api.Caller, req api.RollbackRequest) (api.Sweep, error) {
	if req.To.IsZero() {
		return api.Sweep{}, api.Errorf(api.Invalid, "name the time to go back to")
	}
	written, err := s.shelf(caller).WrittenAfter(ctx, req.To)
	if err != nil {
		return api.Sweep{}, err
	}
	to := req.To.Format(time.RFC3339)
	sweep := &store.Sweep{
		What: "rollback to " + to,
		Mark: store.Mark{State: api.RolledBack, Reason: "the person took the memories back to " + to},
	}
	for _, m := range written {
		sweep.Numbers = append(sweep.Numbers, m.N)
	}
	slices.Sort(sweep.Numbers)
	return s.sweep(ctx, caller, sweep, nil, req.Preview)
}

// sweep sets memories aside. Its record is written first, so that one which is
// cut short can be undone like any other.
func (s *Service) sweep(ctx context.Context, caller api.Caller, sweep *store.Sweep, sessions []string, preview bool) (api.Sweep, error) {
	shelf := s.shelf(caller)
	sweep.Time, sweep.Count = time.Now().UTC(), len(sweep.Numbers)
	if preview || len(sweep.Numbers)+len(sessions) == 0 {
		w := sweeper{Sweep: sweep, named: func(ids ...string) ([]*store.Memory, error) { return s.named(ctx, caller, ids...) }}
		w.put = func(*store.Memory) error { return nil }
		for batch := range slices.Chunk(sweep.Numbers, batchSize) {
			if err := w.setAside(s.load(ctx, caller, batch...)); err != nil {
				return api.Sweep{}, err
			}
		}
		return sweep.Sweep, nil
	}
	sweep.ID = "w" + strings.ToLower(rand.Text()[:6])
	sweep.Mark.Sweep = sweep.ID
	err := shelf.EditMemories(ctx, func(e *store.MemoryEdit) error { return e.PutSweep(sweep, sessions...) })
	for batch := range slices.Chunk(sweep.Numbers, batchSize) {
		if err != nil {
			break
		}
		err = shelf.EditMemories(ctx, func(e *store.MemoryEdit) error {
			return sweeper{sweep, e.Named, e.Put}.setAside(e.Memories(batch...))
		})
	}
	if err != nil {
		return api.Sweep{}, explainDamage(err)
	}
	return sweep.Sweep, s.decided(caller, sweep.ID, string(sweep.Mark.State), fmt.Sprintf("%s: %d set aside", sweep.What, sweep.Count))
}

type sweeper struct {
	*store.Sweep
	named namer
	put   func(*store.Memory) error
}

func (w sweeper) setAside(memories []*store.Memory, err error) error {
	for _, m := range memories {
		if len(w.Memories) < api.MaxPage {
			w.Memories = append(w.Memories, *glimpse(m))
		}
		if m.SupersededBy == "" {
			err = cmp.Or(err, w.bringBack(m))
		}
		m.Marks = append(m.Marks, w.Mark)
		err = cmp.Or(err, w.put(m))
	}
	return err
}

// bringBack makes active again the latest versions before m that are not set aside.
func (w sweeper) bringBack(m *store.Memory) error {
	for pending := []*store.Memory{m}; len(pending) > 0; pending = pending[1:] {
		earlier, err := w.named(pending[0].Supersedes...)
		if err != nil {
			return err
		}
		for _, old := range earlier {
			_, swept := slices.BinarySearch(w.Numbers, old.N)
			switch {
			case old.SupersededBy != pending[0].ID:
			case swept || old.SetAside():
				pending = append(pending, old)
			default:
				old.SupersededBy = ""
				w.Restored++
				if err := w.put(old); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Service) sweeps(ctx context.Context, caller api.Caller, _ api.Empty) (res api.SweepsResult, err error) {
	sweeps, err := s.shelf(caller).Sweeps(ctx)
	for _, sweep := range sweeps {
		res.Sweeps = append(res.Sweeps, sweep.Sweep)
	}
	return res, err
}

func (s *Service) undo(ctx context.Context, caller api.Caller, req api.UndoSweepRequest) (api.Sweep, error) {
	shelf := s.shelf(caller)
	if req.ID == "" {
		sweeps, err := shelf.Sweeps(ctx)
		if err != nil || len(sweeps) == 0 {
			return api.Sweep{}, cmp.Or(err, api.Errorf(api.NotFound, "there is no taint or rollback to undo"))
		}
		req.ID = sweeps[0].ID
	}
	var sweep *store.Sweep
	err := shelf.EditMemories(ctx, func(e *store.MemoryEdit) (err error) {
		if sweep, err = e.Sweep(req.ID); err != nil || sweep == nil {
			return cmp.Or(err, api.Errorf(api.NotFound, "there is no taint or rollback %.40q", req.ID))
		}
		return e.CloseSweep(req.ID)
	})
	if err != nil {
		return api.Sweep{}, err
	}
	for batch := range slices.Chunk(sweep.Numbers, batchSize) {
		if err := shelf.EditMemories(ctx, func(e *store.MemoryEdit) error { return unmark(e, sweep.ID, batch) }); err != nil {
			return api.Sweep{}, explainDamage(err)
		}
	}
	if err := shelf.EditMemories(ctx, func(e *store.MemoryEdit) error { return e.DeleteSweep(sweep.ID) }); err != nil {
		return api.Sweep{}, err
	}
	return sweep.Sweep, s.decided(caller, sweep.ID, "undone", sweep.What)
}

// unmark loads one memory at a time, since each may change those before it.
func unmark(e *store.MemoryEdit, sweep string, numbers []uint32) error {
	for _, n := range numbers {
		found, err := e.Memories(n)
		for _, m := range found {
			m.Marks = slices.DeleteFunc(m.Marks, func(mark store.Mark) bool { return mark.Sweep == sweep })
			if err = e.Put(m); err == nil {
				err = comeBack(e, m)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
