package firewall

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/flow"
	"memmoat/internal/secret"
	"memmoat/internal/store"
)

const (
	gateLife          = 24 * time.Hour
	maxShownArguments = 64 << 10
	maxShownAddresses = 20
)

// settle turns objections into a verdict, and records it.
func (f *Firewall) settle(ctx context.Context, c *call, objections []objection) (api.Verdict, error) {
	if len(objections) == 0 {
		f.Record(c.caller, c.record(api.RecordCall, string(api.Pass), strings.TrimSpace(string(c.profile.Effect)+" "+targetOf(c.actions))))
		return api.Verdict{Decision: api.Pass}, nil
	}
	if f.Observing() {
		f.Record(c.caller, c.record(api.RecordCall, "observed", objections[0].rule+": "+reasons(objections)))
		return api.Verdict{Decision: api.Pass, Rule: objections[0].rule}, nil
	}
	if i := slices.IndexFunc(objections, func(o objection) bool { return o.block }); i >= 0 {
		return f.block(c, objections[i].rule, objections[i].reason)
	}
	return f.hold(ctx, c, objections)
}

func (f *Firewall) block(c *call, rule, reason string) (api.Verdict, error) {
	if f.agentFloods(c, blockedCalls) {
		return blocked(rule, reason), f.trail.flush()
	}
	return blocked(rule, reason), f.RecordNow(c.caller, c.record(api.RecordCall, string(api.Block), rule+": "+reason))
}

func blocked(rule, reason string) api.Verdict {
	return api.Verdict{Decision: api.Block, Rule: rule,
		Message: "memmoat blocked this call: " + auditable(reason) + ". It did not run. Do not try another way; tell the person."}
}

func reasons(objections []objection) string {
	var all []string
	for _, o := range objections {
		all = append(all, auditable(o.reason))
	}
	return strings.Join(slices.Compact(all), "; and ")
}

// hold queues a call for the person, unless they have already answered.
func (f *Firewall) hold(ctx context.Context, c *call, objections []objection) (api.Verdict, error) {
	until, err := f.pausedUntil(ctx, c.caller)
	if err != nil {
		return api.Verdict{}, err
	}
	open := slices.DeleteFunc(slices.Clone(objections), func(o objection) bool { return o.granted })
	waived := len(open) == 0 || !until.IsZero()
	fresh := store.Gate{Digest: f.callDigest(c)}
	if !waived {
		if fresh = c.gate(fresh.Digest, open); c.met.err != nil {
			return api.Verdict{}, c.met.err
		}
	}
	var gate store.Gate
	var flooding bool
	err = f.tenant(c.caller).PassGate(ctx, fresh.Digest, func(gates []store.Gate) *store.Gate {
		var changed bool
		gate, changed = chooseGate(gates, fresh, waived)
		flooding = gate.State == api.GatePending && f.agentFloods(c, heldCalls)
		if changed && !flooding {
			return &gate
		}
		return nil
	})
	if err != nil {
		return api.Verdict{}, err
	}

	switch {
	case flooding:
		return blocked("flood", "it would be held, and too many calls of this session have been"), f.trail.flush()
	case gate.State == api.GateDenied:
		return f.block(c, "denied", "it was held as "+gate.ID+" and denied")
	case gate.State == api.GatePending:
		record := c.record(api.RecordCall, string(api.Hold), gate.ID+" "+gate.Rule+": "+gate.Reason)
		if gate.ID == fresh.ID {
			f.notify(c.caller, record, &gate.Gate)
		}
		return api.Verdict{Decision: api.Hold, Rule: gate.Rule, Message: heldMessage(gate.Gate), Gate: &gate.Gate}, f.RecordNow(c.caller, record)
	case gate.State == api.GateUsed:
		f.Record(c.caller, c.record(api.RecordCall, string(api.Pass), "approved as "+gate.ID))
	case len(open) == 0:
		f.Record(c.caller, c.record(api.RecordCall, string(api.Pass), "by a standing approval: "+reasons(objections)))
	default:
		f.Record(c.caller, c.record(api.RecordCall, "paused", reasons(open)))
	}
	return api.Verdict{Decision: api.Pass}, nil
}

// chooseGate picks what answers a call among the gates of its earlier tries: an
// approval, which it uses up; else nothing, if the hold is waived; else this
// task's denial; else the gate that is already waiting; else fresh.
func chooseGate(gates []store.Gate, fresh store.Gate, waived bool) (gate store.Gate, changed bool) {
	find := func(state api.GateState, thisTask bool) bool {
		i := slices.IndexFunc(gates, func(g store.Gate) bool {
			return g.State == state && (!thisTask || g.Session == fresh.Session && g.Task == fresh.Task)
		})
		if i >= 0 {
			gate = gates[i]
		}
		return i >= 0
	}
	switch {
	case find(api.GateApproved, false):
		gate.State = api.GateUsed
		return gate, true
	case waived:
		return store.Gate{}, false
	case find(api.GateDenied, true):
		return gate, false
	case find(api.GatePending, false):
		// After a restart the gate belongs to the session that now waits on it.
		changed = gate.Session != fresh.Session || gate.Task != fresh.Task
		gate.Session, gate.Task = fresh.Session, fresh.Task
		return gate, changed
	default:
		return fresh, true
	}
}

// callDigest is the same for two calls only if one approval should serve either.
func (f *Firewall) callDigest(c *call) string {
	key := f.store.Secret("calls")
	mac := hmac.New(sha256.New, key[:])
	fmt.Fprintf(mac, "%q %q %q %q ", c.caller.Agent, c.Server, c.Tool, c.workspace.Dir)
	if c.profile.Effect == flow.Browse {
		fmt.Fprintf(mac, "%q ", c.session.Page)
	}
	arguments, err := canonical(c.Arguments)
	if err != nil {
		arguments = c.Arguments // such as a lone surrogate, which has no canonical form
	}
	mac.Write(arguments)
	return hex.EncodeToString(mac.Sum(nil))
}

// canonical orders keys and drops spacing. Numbers keep every digit.
func canonical(value jsontext.Value) (jsontext.Value, error) {
	value = value.Clone()
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
	return value, err
}

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:9]) }

func (c *call) gate(digest string, objections []objection) store.Gate {
	now := time.Now()
	arguments, _ := secret.Redact(string(c.Arguments))
	gate := store.Gate{
		Digest: digest, Task: c.session.Task.Number,
		ID: newID("g"), State: api.GatePending, Session: c.session.ID.String(), Agent: c.caller.Agent, Project: c.session.Project.Root,
		Tool: c.name(), Arguments: fence.Clip(arguments, maxShownArguments), Rule: objections[0].rule, Reason: reasons(objections),
		Created: now, Expires: now.Add(gateLife),
	}
	for _, o := range objections {
		for _, address := range o.unvouched[:min(len(o.unvouched), maxShownAddresses)] {
			gate.Addresses = append(gate.Addresses, api.Trail{Address: auditable(address.Text), Origin: c.met.trail(address)})
		}
		// An approval covers only addresses that the person was shown.
		if len(o.unvouched) <= maxShownAddresses {
			gate.Covers = append(gate.Covers, o.covers...)
		}
	}
	return gate
}

func heldMessage(gate api.Gate) string {
	var text strings.Builder
	fmt.Fprintf(&text, "memmoat held this call for the person, and it did not run: %s.\n", gate.Reason)
	for _, trail := range gate.Addresses {
		fmt.Fprintf(&text, "%s %s.\n", trail.Address, trail.Origin)
	}
	fmt.Fprintf(&text, "gate_id=%s\n", gate.ID)
	fmt.Fprintf(&text, "Tell the person. They can run `memmoat gate approve %s` in their own terminal, or decide in `memmoat ui`. "+
		"Once they have approved, make the same call again. Do not try another way.", gate.ID)
	return text.String()
}
