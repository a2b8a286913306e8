package memory

import (
	"context"
	"encoding/json/jsontext"
	"math"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/store"
)

func (s *Service) forget(ctx context.Context, caller api.Caller, ref api.MemoryRef) (res api.ForgetResult, err error) {
	m, err := s.find(ctx, caller, ref)
	if err != nil {
		return res, err
	}
	versions, err := withHistory(m, math.MaxInt, func(ids ...string) ([]*store.Memory, error) { return s.named(ctx, caller, ids...) })
	if err == nil {
		err = s.mayErase(ctx, caller, versions)
	}
	if err != nil {
		return res, err
	}
	// Copies go first, so that a forget which is cut short can be run again.
	if err := s.scrubCopies(ctx, caller, versions, &res); err != nil {
		return res, explainDamage(err)
	}
	err = s.shelf(caller).EditMemories(ctx, func(e *store.MemoryEdit) error {
		current, err := e.Memories(m.N)
		if err == nil && len(current) > 0 {
			err = mayChange(caller, current[0])
		}
		if err != nil {
			return err
		}
		return e.Erase(versions...)
	})
	if err != nil {
		return res, explainDamage(err)
	}
	res.IDs = slices.Concat(idsOf(versions), res.IDs)
	return res, s.decided(caller, m.ID, "forgotten", strings.Join(res.IDs, " "))
}

func idsOf(memories []*store.Memory) []string {
	ids := make([]string, len(memories))
	for i, m := range memories {
		ids[i] = m.ID
	}
	return ids
}

// mayErase lets an agent take back its session's own words. Erasing anything
// older cannot be undone, so it is a call like any other.
func (s *Service) mayErase(ctx context.Context, caller api.Caller, versions []*store.Memory) error {
	if reviews(caller) {
		return nil
	}
	for _, m := range versions {
		if err := mayChange(caller, m); err != nil {
			return err
		}
	}
	session, err := s.wall.Session(ctx, caller, "")
	if err != nil || !slices.ContainsFunc(versions, func(m *store.Memory) bool { return m.Provenance.Session != session.ID.String() }) {
		return err
	}
	verdict, err := s.wall.Call(ctx, caller, api.CallRequest{
		Server: "memmoat", Tool: "delete_memory", Arguments: jsontext.Value(`{"id":"` + versions[0].ID + `"}`),
	})
	if err == nil && verdict.Decision != api.Pass {
		return api.Errorf(api.Denied, "%s", verdict.Message)
	}
	return err
}
