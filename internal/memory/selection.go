package memory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/memory/index"
	"memmoat/internal/memory/value"
	"memmoat/internal/store"
)

// A selection is what one caller asks for, checked.
type selection struct {
	api.Selection
	caller api.Caller
	filter value.Filter
	now    time.Time
}

func selectFor(caller api.Caller, req api.Selection, defaultLimit int) (*selection, error) {
	s := &selection{Selection: req, caller: caller, now: time.Now()}
	s.Limit = cmp.Or(s.Limit, defaultLimit)
	if s.Limit < 0 || s.Limit > api.MaxPage || s.Offset < 0 {
		return nil, api.Errorf(api.Invalid, "the limit must be from 1 to %d, and the offset not negative", api.MaxPage)
	}
	if s.Trust = api.Trust(strings.ToLower(string(s.Trust))); s.Trust != "" && s.Trust != api.TrustNone && s.Trust.Rank() == 0 {
		return nil, api.Errorf(api.Invalid, "there is no trust %.20q: use user, agent or untrusted", s.Trust)
	}
	var err error
	if s.filter, err = value.ParseFilter(s.Filter); err != nil {
		return nil, api.Errorf(api.Invalid, "%v", err)
	}
	if s.Tags, err = cleanTags(s.Tags); err != nil {
		return nil, err
	}
	return s, checkNamespace(s.Namespace)
}

// query is as much of the selection as the index can apply.
func (s *selection) query(limit int) index.Query {
	return index.Query{Visible: s.covers, Tags: index.MaskOf(s.Tags), Trust: uint8(s.Trust.Rank()), Now: s.now.Unix(), Limit: limit}
}

func (s *selection) covers(space index.Space) bool {
	rest, ok := strings.CutPrefix(space.Namespace, s.Namespace)
	return ok && (rest == "" || s.Below && (s.Namespace == "" || rest[0] == '/')) && sees(s.caller, space.Owner)
}

// has checks a row against all of the selection, whatever its state.
func (s *selection) has(m *store.Memory) bool {
	return s.covers(index.Space{Owner: m.Owner(), Namespace: m.Namespace}) && m.Trust.Rank() >= s.Trust.Rank() &&
		!slices.ContainsFunc(s.Tags, func(tag string) bool { return !slices.Contains(m.Tags, tag) }) && s.filter.Matches(m.Value)
}

func (s *selection) recalls(m *store.Memory) bool {
	return !m.Checkpoint && recallable(m, s.now) && s.has(m)
}
