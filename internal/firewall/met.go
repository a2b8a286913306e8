package firewall

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/flow"
	"memmoat/internal/store"
)

// met answers, for one decision, how a session met an address. It reads the store
// only when asked. After a failure nothing vouches, and err says why.
type met struct {
	ctx       context.Context
	firewall  *Firewall
	caller    api.Caller
	session   *store.Session
	sightings *store.Sightings
	known     map[flow.Key]store.Sighting
	err       error
}

func (f *Firewall) memoryOf(ctx context.Context, caller api.Caller, s *store.Session) *met {
	return &met{ctx: ctx, firewall: f, caller: caller, session: s}
}

func (m *met) sighting(key flow.Key) store.Sighting {
	if m.sightings == nil && m.err == nil {
		m.sightings, m.err = m.firewall.tenant(m.caller).Sightings(m.ctx, m.session.ID)
		m.known = map[flow.Key]store.Sighting{}
	}
	sighting, ok := m.known[key]
	if !ok && m.err == nil {
		sighting, m.err = m.sightings.Of(m.ctx, key)
		m.known[key] = sighting
	}
	if m.err != nil {
		return store.Sighting{}
	}
	return sighting
}

func (m *met) standing(key flow.Key) flow.Standing {
	sighting := m.sighting(key)
	if sighting.Standing == flow.ByField && sighting.Task != m.session.Task.Number {
		return flow.Unseen
	}
	return sighting.Standing
}

// inRecords reports whether the person's memories or files hold the address. If
// so, it counts as theirs for the rest of the decision.
func (m *met) inRecords(address flow.Address) bool {
	m.sighting(address.Keys[0])
	return slices.ContainsFunc(m.firewall.records, func(records Records) bool {
		supplied, err := records.Supplies(m.ctx, m.caller, address)
		if m.err = cmp.Or(m.err, err); m.err != nil || !supplied {
			return false
		}
		m.known[address.Keys[0]] = store.Sighting{Standing: flow.ByPerson}
		return true
	})
}

// trail says where the agent got an address.
func (m *met) trail(address flow.Address) string {
	for _, key := range address.Keys {
		sighting := m.sighting(key)
		if sighting.Seq == 0 {
			continue
		}
		read, err := m.firewall.tenant(m.caller).ReadAt(m.ctx, m.session.ID, sighting.Seq)
		if m.err = cmp.Or(m.err, err); read.Seq == 0 {
			break
		}
		return describeRead(read, sighting.Standing == flow.ByField && sighting.Task != m.session.Task.Number)
	}
	return "is in nothing that the person said or that memmoat saw; the agent wrote it after reading " + cmp.Or(m.session.TaintedBy, "its context")
}

func describeRead(read store.Read, earlierTask bool) string {
	const day = "Monday 2 January at 15:04"
	switch {
	case read.Source == "":
		return "first appeared in the agent's own call to " + read.Origin + ", on " + read.At.Local().Format(day)
	case !read.Saved.IsZero() && strings.HasPrefix(read.Origin, agentOrigin):
		return "came from " + read.Source + ", saved on " + read.Saved.Local().Format(day) + " by " + read.Origin
	case !read.Saved.IsZero():
		return "came from " + read.Source + ", saved on " + read.Saved.Local().Format(day) + " after reading " + read.Origin
	case read.Origin != "":
		return "came from " + read.Source + ", which had read " + read.Origin
	case earlierTask:
		return "came from " + read.Source + " in an earlier task; looking it up again would vouch for it"
	default:
		return "came from " + read.Source + ", read on " + read.At.Local().Format(day)
	}
}
