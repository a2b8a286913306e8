package memory

import (
	"cmp"
	"context"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/store"
)

func (s *Service) update(ctx context.Context, caller api.Caller, req api.UpdateMemoryRequest) (updated api.Memory, err error) {
	found, err := s.find(ctx, caller, req.MemoryRef)
	if err != nil {
		return updated, err
	}
	tagged := api.WriteResult{Trust: api.TrustUser}
	if req.Tags != nil && len(*req.Tags) > 0 && !reviews(caller) { // tags are read again, as the text is
		if tagged, err = s.wall.Write(ctx, caller, api.WriteRequest{Text: strings.Join(*req.Tags, "\n"), What: "tags"}); err != nil {
			return updated, err
		}
	}
	err = s.change(ctx, caller, found.N, func(_ *store.MemoryEdit, m *store.Memory) (err error) {
		if err := mayChange(caller, m); err != nil {
			return err
		}
		m.Trust = m.Trust.AtMost(tagged.Trust)
		if req.Pinned != nil {
			m.Pinned = *req.Pinned
		}
		if req.Expires != nil {
			m.Expires = *req.Expires
		}
		if req.Tags != nil {
			m.Tags, err = cleanTags(*req.Tags)
			updated.Tags = m.Tags
		}
		updated = api.Memory{ID: m.ID, Trust: m.Trust, State: m.State, Pinned: m.Pinned, Expires: m.Expires, Tags: updated.Tags}
		return cmp.Or(err, checkTimes(m.Expires), s.checkLabels(&updated))
	})
	if err != nil {
		return api.Memory{}, explainDamage(err)
	}
	return updated, s.decided(caller, found.ID, "updated", "")
}

func (s *Service) review(ctx context.Context, caller api.Caller, req api.ReviewMemoriesRequest) (res api.MemoriesResult, err error) {
	if len(req.IDs) == 0 || len(req.IDs) > api.MaxPage {
		return res, api.Errorf(api.Invalid, "name 1 to %d memories", api.MaxPage)
	}
	var reviewed []*store.Memory
	err = s.shelf(caller).EditMemories(ctx, func(e *store.MemoryEdit) error {
		for _, id := range req.IDs {
			m, err := release(e, id, req.Approve, caller.Ceiling)
			if err != nil {
				return err
			}
			reviewed = append(reviewed, m)
		}
		return nil
	})
	if err != nil {
		return res, explainDamage(err)
	}
	outcome := "released"
	if req.Approve {
		outcome = "approved"
	}
	if err := s.decided(caller, strings.Join(idsOf(reviewed), " "), outcome, ""); err != nil {
		return res, err
	}
	res.Memories, err = s.deliver(ctx, caller, reviewed...)
	return res, err
}

func release(e *store.MemoryEdit, id string, approve bool, ceiling api.Trust) (*store.Memory, error) {
	found, err := e.Named(id)
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, notFound(id))
	}
	m := found[0]
	switch {
	case !m.SetAside() && !approve:
		return nil, api.Errorf(api.Conflict, "%s is %s, not quarantined", m.ID, m.State)
	case m.Written.IsZero():
		return nil, api.Errorf(api.Conflict, "%s cannot be read any more: drop it, or restore a backup", m.ID)
	case approve && m.Checkpoint:
		return nil, api.Errorf(api.Conflict, "%s is a checkpoint, which holds all that an agent read: it can be released but not approved", m.ID)
	case approve:
		m.Trust = api.TrustUser.AtMost(ceiling)
	case len(m.Marks) > 0 && m.Marks[0].State == api.Quarantined:
		m.Trust = api.TrustNone // it still comes from something poisoned
	}
	m.Flag, m.Marks = "", nil
	if err := e.Put(m); err != nil {
		return nil, err
	}
	return m, comeBack(e, m)
}
