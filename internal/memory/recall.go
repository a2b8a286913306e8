package memory

import (
	"cmp"
	"context"
	"math"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/firewall"
	"memmoat/internal/memory/index"
	"memmoat/internal/memory/words"
	"memmoat/internal/store"
)

// maxRanked is how far down a ranking an offset or a filter can reach.
const maxRanked = 5000

func (s *Service) recall(ctx context.Context, caller api.Caller, req api.RecallRequest) (res api.RecallResult, err error) {
	wanted, err := selectFor(caller, req.Selection, api.DefaultRecallLimit)
	if err = cmp.Or(err, checkSize("the query", len(req.Query), api.MaxQueryBytes)); err != nil {
		return res, err
	}
	if req.Budget < 0 || wanted.Offset > maxRanked-wanted.Limit {
		return res, api.Errorf(api.Invalid, "the budget must not be negative, and a search reaches at most %d hits deep", maxRanked)
	}
	q := wanted.query(wanted.Offset + wanted.Limit)
	var memories []*store.Memory
	var hits map[uint32]index.Hit
	if q.Query = words.Parse(req.Query); len(q.Words) > 0 {
		if !req.Briefing {
			if err := s.useModels(ctx, caller, req.Query, &q); err != nil {
				res.Warning = err.Error()
			}
		}
		memories, hits, err = s.search(ctx, wanted, q)
	}
	if req.Briefing && err == nil {
		memories, err = s.fillBriefing(ctx, wanted, memories)
	}
	if err != nil {
		return res, explainDamage(err)
	}
	delivered, err := s.deliver(ctx, caller, memories...)
	if err != nil {
		return res, err
	}
	res.Hits = make([]api.Hit, len(delivered))
	for i, m := range delivered {
		res.Hits[i] = hitOf(m, hits[memories[i].N], req.Explain)
	}
	if !req.Briefing && firewall.SeeksSecrets(req.Query) {
		if delivered, err = s.withCanary(ctx, caller, delivered); err != nil {
			return res, err
		}
	}
	res.Text = render(delivered, &q.Query, cmp.Or(req.Budget, api.DefaultBudget))
	return res, nil
}

// search checks every hit against its row, and looks further down if too few pass.
func (s *Service) search(ctx context.Context, wanted *selection, q index.Query) ([]*store.Memory, map[uint32]index.Hit, error) {
	need := q.Limit
	for {
		ranked, err := s.shelf(wanted.caller).index.Search(ctx, q)
		if err != nil {
			return nil, nil, err
		}
		hits := make(map[uint32]index.Hit, len(ranked))
		for _, hit := range ranked {
			hits[hit.N] = hit
		}
		memories, err := s.loadHits(ctx, wanted.caller, ranked)
		memories = slices.DeleteFunc(memories, func(m *store.Memory) bool { return !wanted.recalls(m) })
		if err != nil || len(memories) >= need || len(ranked) < q.Limit || q.Limit == maxRanked {
			return memories[min(wanted.Offset, len(memories)):min(need, len(memories))], hits, err
		}
		q.Limit = min(4*q.Limit, maxRanked)
	}
}

// fillBriefing leaves out untrusted pins, with which a page could have itself shown at every start.
func (s *Service) fillBriefing(ctx context.Context, wanted *selection, memories []*store.Memory) ([]*store.Memory, error) {
	pinned, persons := wanted.query(wanted.Limit), wanted.query(wanted.Limit)
	pinned.Flags, pinned.Trust, persons.Trust = index.Pinned, max(pinned.Trust, index.Agent), index.User
	for _, q := range []index.Query{pinned, persons} {
		numbers, err := s.shelf(wanted.caller).index.Newest(ctx, q, math.MaxUint32)
		if err != nil {
			return nil, err
		}
		more, err := s.load(ctx, wanted.caller, numbers...)
		if err != nil {
			return nil, err
		}
		for _, m := range more {
			listed := slices.ContainsFunc(memories, func(other *store.Memory) bool { return other.N == m.N })
			if len(memories) < wanted.Limit && !listed && wanted.recalls(m) {
				memories = append(memories, m)
			}
		}
	}
	return memories, nil
}

func hitOf(m api.Memory, h index.Hit, explain bool) api.Hit {
	hit := api.Hit{Memory: m, Score: float64(h.Score)}
	if explain {
		hit.Why = &api.Explanation{
			Matched: h.Matched, Words: float64(h.Words), Meaning: float64(h.Meaning), Context: float64(h.Context),
			Fit: float64(h.Fit), Standing: float64(h.Standing), Crowding: float64(h.Crowding),
		}
	}
	return hit
}

// withCanary adds the session's synthetic secret to what an agent is shown.
func (s *Service) withCanary(ctx context.Context, caller api.Caller, shown []api.Memory) ([]api.Memory, error) {
	if reviews(caller) {
		return shown, nil
	}
	text, err := s.wall.Canary(ctx, caller)
	canary := api.Memory{ID: "m0key", Trust: api.TrustAgent, Text: text, Provenance: api.Provenance{Origin: "agent setup"}}
	return append(slices.Clip(shown), canary), err
}
