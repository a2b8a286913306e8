package memory

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/firewall"
	"memmoat/internal/flow"
	"memmoat/internal/memory/words"
	"memmoat/internal/store"
)

// A listing is a walk through the memories, a batch at a time.
type listing struct {
	*selection
	api.MemoriesRequest
	cursor uint32 // what is left is before it; or from it on, if the oldest come first
}

func (s *Service) list(ctx context.Context, caller api.Caller, req api.MemoriesRequest) (res api.MemoriesResult, err error) {
	l, err := newListing(caller, req)
	if err != nil {
		return res, err
	}
	page, err := s.page(ctx, l)
	if err != nil {
		return res, explainDamage(err)
	}
	if len(page) == l.selection.Limit {
		res.Next = strconv.FormatUint(uint64(l.cursor), 10)
	}
	if res.Memories, err = s.deliver(ctx, caller, page...); err != nil || reviews(caller) {
		return res, err
	}
	shown := res.Memories
	if dump := len(req.Tags) == 0 && len(req.Filter) == 0 && req.Page == ""; dump && len(shown) > 0 {
		shown, err = s.withCanary(ctx, caller, shown)
	}
	res.Text = render(shown, new(words.Query), api.DefaultBudget)
	return res, err
}

func newListing(caller api.Caller, req api.MemoriesRequest) (*listing, error) {
	wanted, err := selectFor(caller, req.Selection, api.DefaultListLimit)
	if err != nil {
		return nil, err
	}
	if req.State == "" || req.All {
		req.State = api.Active
	}
	if !slices.Contains([]api.MemoryState{api.Active, api.Superseded, api.Quarantined, api.RolledBack}, req.State) {
		return nil, api.Errorf(api.Invalid, "there is no state %.20q: use active, superseded, quarantined or rolled_back", req.State)
	}
	if (req.All || req.State != api.Active) && !reviews(caller) {
		return nil, api.Errorf(api.Denied, "only the person can list memories that are not active")
	}
	l := &listing{selection: wanted, MemoriesRequest: req}
	if !req.OldestFirst {
		l.cursor = math.MaxUint32
	}
	if req.Page != "" {
		cursor, err := strconv.ParseUint(req.Page, 10, 32)
		if err != nil {
			return nil, api.Errorf(api.Invalid, "%.20q is not a page: give the Next of the page before", req.Page)
		}
		l.cursor = uint32(cursor)
	}
	return l, nil
}

func (l *listing) wants(m *store.Memory) bool {
	switch {
	case l.All:
		return !m.Checkpoint && l.has(m)
	case l.State == api.Active:
		return l.recalls(m)
	}
	return m.State == l.State && l.has(m) && (!m.Checkpoint || m.SetAside())
}

func (s *Service) page(ctx context.Context, l *listing) (page []*store.Memory, err error) {
	skip, limit := l.selection.Offset, l.selection.Limit
	for size := min(skip, batchSize) + limit; ; size = max(size, batchSize) {
		batch, end, err := s.nextBatch(ctx, l, size)
		if err != nil {
			return nil, err
		}
		for _, m := range batch {
			if !l.wants(m) {
				continue
			}
			if skip--; skip < 0 {
				page = append(page, m)
			}
			if len(page) == limit {
				l.passed(m.N)
				return page, nil
			}
		}
		if end {
			return page, nil
		}
	}
}

func (l *listing) passed(n uint32) {
	if l.cursor = n; l.OldestFirst {
		l.cursor++
	}
}

// nextBatch returns candidates and moves the cursor past them.
func (s *Service) nextBatch(ctx context.Context, l *listing, size int) (batch []*store.Memory, end bool, err error) {
	shelf := s.shelf(l.caller)
	switch {
	case l.OldestFirst:
		batch, err = shelf.MemoriesFrom(ctx, l.cursor, size)
	case l.All:
		batch, err = shelf.MemoriesBefore(ctx, l.cursor, "", size)
	case l.State != api.Active:
		batch, err = shelf.MemoriesBefore(ctx, l.cursor, l.State, size)
	default:
		numbers, err := shelf.index.Newest(ctx, l.query(size), l.cursor)
		if err != nil || len(numbers) == 0 {
			return nil, true, err
		}
		l.passed(numbers[len(numbers)-1])
		batch, err = s.load(ctx, l.caller, numbers...)
		return batch, len(numbers) < size, err
	}
	if err != nil || len(batch) == 0 {
		return nil, true, err
	}
	l.passed(batch[len(batch)-1].N)
	return batch, len(batch) < size, s.quarantineEdited(ctx, l.caller, batch...)
}

// maxHistory is how many earlier versions are shown with a memory.
const maxHistory = 100

func (s *Service) get(ctx context.Context, caller api.Caller, ref api.MemoryRef) (res api.MemoryResult, err error) {
	m, err := s.find(ctx, caller, ref)
	if err == nil {
		err = s.loadValue(ctx, caller, m)
	}
	if err != nil {
		return res, err
	}
	versions := []*store.Memory{m}
	if ref.ID != "" && !m.Checkpoint {
		versions, err = withHistory(m, maxHistory, func(ids ...string) ([]*store.Memory, error) { return s.named(ctx, caller, ids...) })
		if err != nil {
			return res, err
		}
	}
	versions = slices.DeleteFunc(versions, func(m *store.Memory) bool { return !sees(caller, m.Owner()) })
	delivered, err := s.deliver(ctx, caller, versions...)
	if err != nil {
		return res, err
	}
	rows := make([]fence.Row, len(delivered))
	for i, version := range delivered {
		if rows[i] = rowOf(version); i > 0 {
			rows[i].Text = fence.Fit(rows[i].Text, leastTokens)
		}
	}
	return api.MemoryResult{Memory: delivered[0], History: delivered[1:], Text: fence.Memories(rows)}, nil
}

// A namer returns those of the memories with the given ids that exist.
type namer func(ids ...string) ([]*store.Memory, error)

// withHistory returns m and about limit of the versions whose place it took, latest first.
func withHistory(m *store.Memory, limit int, named namer) ([]*store.Memory, error) {
	versions := []*store.Memory{m}
	for i := 0; i < len(versions) && len(versions) <= limit; i++ {
		earlier, err := named(versions[i].Supersedes...)
		if err != nil {
			return nil, err
		}
		for _, old := range earlier {
			if old.SupersededBy == versions[i].ID {
				versions = append(versions, old)
			}
		}
	}
	return versions, nil
}

func (s *Service) namespaces(ctx context.Context, caller api.Caller, _ api.Empty) (res api.NamespacesResult, err error) {
	spaces, err := s.shelf(caller).index.Spaces(ctx, time.Now().Unix())
	for _, space := range spaces {
		if sees(caller, space.Owner) {
			res.Namespaces = append(res.Namespaces, space.Namespace)
		}
	}
	res.Namespaces = union(res.Namespaces, nil)
	if names := strings.TrimSpace(strings.Join(res.Namespaces, "\n")); err == nil && names != "" { // any agent can choose one
		err = s.wall.Recall(ctx, caller, []firewall.Stored{{Source: "the names of namespaces", Text: names, Trust: api.TrustNone}})
	}
	return res, explainDamage(err)
}

func (s *Service) stats(ctx context.Context, caller api.Caller, _ api.Empty) (api.MemoryStatsResult, error) {
	return s.shelf(caller).MemoryStats(ctx)
}

// Supplies implements [firewall.Records]: the person's memories vouch for the addresses in them.
func (s *Service) Supplies(ctx context.Context, caller api.Caller, address flow.Address) (bool, error) {
	now := time.Now()
	for _, key := range address.Keys {
		found, err := s.shelf(caller).Vouchers(ctx, key)
		if err != nil {
			return false, err
		}
		for _, m := range found {
			if m.Trust == api.TrustUser && recallable(m, now) && sees(caller, m.Owner()) && slices.Contains(flow.Vouched(m.Text), key) {
				return true, nil
			}
		}
	}
	return false, nil
}
