package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/store"
)

func (s *Service) remember(ctx context.Context, caller api.Caller, req api.RememberRequest) (res api.RememberResult, err error) {
	if err := checkSize("the memory", max(len(req.Text), len(req.Value)), api.MaxMemoryBytes); err != nil {
		return res, err
	}
	if req.Value.Kind() == 'n' { // how many languages write a field that is not set
		req.Value = nil
	}
	text, echo := fence.Unwrap(req.Text)
	d, err := s.gate(ctx, caller, api.Memory{
		Text: text, Value: req.Value, Namespace: req.Namespace, Key: req.Key, Tags: req.Tags,
		Shared: req.Shared, Pinned: req.Pinned, Time: req.Time, Expires: req.Expires,
	})
	if err != nil {
		return res, err
	}
	w := write{caller: caller, draft: d, echo: echo, replaces: req.Key != "" || req.Supersedes != "", dated: !req.Time.IsZero()}
	err = s.shelf(caller).EditMemories(ctx, func(e *store.MemoryEdit) error {
		if w.MemoryEdit = e; req.Supersedes != "" {
			res, err = w.revise(req.Supersedes)
		} else {
			res, err = w.store()
		}
		return err
	})
	if err != nil {
		return api.RememberResult{}, explainDamage(err)
	}
	s.embedSoon(caller)
	return res, nil
}

// A write puts one draft among the memories that are there.
type write struct {
	*store.MemoryEdit
	caller   api.Caller
	draft    *draft
	echo     bool // the text came with a recalled row's label on it
	replaces bool // it names the memory whose place it takes
	dated    bool // it gives the time when it happened
}

// store adds the draft unless it is there already, in the place of any memory with its key.
func (w *write) store() (api.RememberResult, error) {
	d := w.draft
	holders, err := w.Holders(&d.Memory)
	if err != nil {
		return api.RememberResult{}, err
	}
	var replaced []*store.Memory
	for _, m := range holders {
		reaches := m.Shared || !d.Shared && m.Owner() == d.Owner() // all who would see the draft see m
		switch {
		case !reaches && (m.Provenance.Agent != d.Provenance.Agent || m.Checkpoint):
		case reaches && w.repeats(m):
			return w.repeat(m)
		case m.State != api.Active:
		case mayChange(w.caller, m) == nil && (d.Key != "" || m.Trust.Rank() <= d.Trust.Rank()):
			replaced = append(replaced, m)
		case d.Key != "" && (d.Shared || m.Trust == api.TrustUser):
			return api.RememberResult{}, mayChange(w.caller, m)
		}
	}
	if len(replaced) > 0 && d.Key == "" && !w.caller.Person {
		d.Trust = d.Trust.AtMost(replaced[0].Trust) // a repeat never raises trust
	}
	return w.add(replaced)
}

func (w *write) revise(id string) (api.RememberResult, error) {
	found, err := w.Named(id)
	if err != nil {
		return api.RememberResult{}, err
	}
	if len(found) == 0 || found[0].Checkpoint || !sees(w.caller, found[0].Owner()) {
		return api.RememberResult{}, notFound(id)
	}
	d, old := w.draft, found[0]
	if err := mayChange(w.caller, old); err != nil {
		return api.RememberResult{}, err
	}
	if old.State != api.Active {
		return api.RememberResult{}, api.Errorf(api.Conflict, "%s is %s, and only an active memory can be revised: %s",
			old.ID, old.State, cmp.Or(old.Reason, "revise "+old.SupersededBy))
	}
	if d.Expires.IsZero() && !expired(old, d.Written) {
		d.Expires = old.Expires
	}
	if w.repeats(old) {
		return w.repeat(old)
	}
	d.Namespace, d.Key, d.Pinned = old.Namespace, old.Key, d.Pinned || old.Pinned
	if w.caller.Person && !old.Shared {
		d.Shared, d.Provenance.Agent = false, old.Owner()
	}
	if d.Tags == nil {
		d.Tags = old.Tags
	}
	return w.add(found)
}

// repeats reports whether the draft says what m says. The person's repeat of
// another's text is no repeat: it is their word for it. Nor is their change to the
// spacing of a memory that they name, which may be code.
func (w *write) repeats(m *store.Memory) bool {
	d := w.draft
	if w.caller.Person && w.replaces && !w.echo && d.Text != m.Text {
		return false
	}
	return !d.Checkpoint && m.Fingerprint == d.Fingerprint && !m.Edited && m.State != api.RolledBack && !expired(m, d.Written) &&
		(!w.caller.Person || d.Trust.Rank() <= m.Trust.Rank())
}

// repeat lets m stand for the draft, with the trust that it has.
func (w *write) repeat(m *store.Memory) (api.RememberResult, error) {
	d := w.draft
	res := result(m, d.redacted, true)
	entitled := mayChange(w.caller, m) == nil && d.Trust.Rank() >= m.Trust.Rank()
	if !entitled || w.echo || d.SetAside() || m.SetAside() {
		return res, nil
	}
	if d.Time.After(m.Time) || w.replaces && w.dated { // said again, so it is true again; or corrected
		m.Time = d.Time
	}
	if tags := union(m.Tags, d.Tags); len(tags) <= api.MaxTags {
		m.Tags = tags
	}
	if w.replaces || d.Expires.IsZero() || !m.Expires.IsZero() && d.Expires.After(m.Expires) {
		m.Expires = d.Expires
	}
	m.Pinned, m.Faded = m.Pinned || d.Pinned, false
	return res, w.Put(m)
}

func (w *write) add(replaced []*store.Memory) (api.RememberResult, error) {
	m := &w.draft.Memory
	for _, old := range replaced {
		m.Supersedes, m.Created = append(m.Supersedes, old.ID), old.Created
		m.Shared = m.Shared || old.Shared && old.Key == m.Key
	}
	if err := w.Add(m, describe(m, w.draft.text)); err != nil {
		return api.RememberResult{}, err
	}
	return result(m, w.draft.redacted, false), takePlace(w.MemoryEdit, m)
}

// takePlace has m supersede the versions before it, unless it is set aside: a
// poisoned revision must not hide what it revises.
func takePlace(e *store.MemoryEdit, m *store.Memory) error {
	if m.SetAside() {
		return nil
	}
	for pending := []*store.Memory{m}; len(pending) > 0; pending = pending[1:] {
		earlier, err := e.Named(pending[0].Supersedes...)
		if err != nil {
			return err
		}
		for _, old := range earlier {
			if old.SupersededBy == "" {
				old.SupersededBy = pending[0].ID
				if err := e.Put(old); err != nil {
					return err
				}
			}
			if old.SetAside() {
				pending = append(pending, old)
			}
		}
	}
	return nil
}

// comeBack is takePlace for a memory that was set aside. If another has taken its
// key meanwhile, the lesser of the two becomes the other's history.
func comeBack(e *store.MemoryEdit, m *store.Memory) error {
	if err := takePlace(e, m); err != nil || m.Key == "" || m.Checkpoint || m.State != api.Active {
		return err
	}
	rivals, err := e.Holders(m)
	rivals = slices.DeleteFunc(rivals, func(other *store.Memory) bool {
		return other.N == m.N || other.State != api.Active || other.Owner() != m.Owner()
	})
	if err != nil || len(rivals) == 0 {
		return err
	}
	rivals = append(rivals, m)
	keeper := slices.MaxFunc(rivals, func(a, b *store.Memory) int {
		return cmp.Or(cmp.Compare(a.Trust.Rank(), b.Trust.Rank()), cmp.Compare(a.N, b.N))
	})
	for _, rival := range rivals {
		if rival != keeper {
			rival.SupersededBy, keeper.Supersedes = keeper.ID, append(keeper.Supersedes, rival.ID)
			err = cmp.Or(err, e.Put(rival))
		}
	}
	return cmp.Or(err, e.Put(keeper))
}

func result(m *store.Memory, redacted []string, duplicate bool) api.RememberResult {
	res := api.RememberResult{ID: m.ID, Trust: m.Trust, State: m.State, Reason: m.Reason, Duplicate: duplicate, Redacted: redacted}
	switch {
	case m.SetAside():
		res.Message = fmt.Sprintf("Quarantined as %s, and not to be recalled: %s. The person can review it with `memmoat quarantine`.", m.ID, m.Reason)
	case duplicate:
		res.Message = fmt.Sprintf("Already stored as %s (%s).", m.ID, m.Trust)
	case len(m.Supersedes) > 0:
		res.Superseded = m.Supersedes[0]
		res.Message = fmt.Sprintf("Stored as %s (%s), in place of %s.", m.ID, m.Trust, res.Superseded)
	default:
		res.Message = fmt.Sprintf("Stored as %s (%s).", m.ID, m.Trust)
	}
	if len(redacted) > 0 {
		res.Message += " A credential was taken out and is not stored: " + strings.Join(redacted, ", ") + "."
	}
	return res
}
