// Package firewall is the one place that decides and records. It answers three
// questions: [Firewall.Read] before text enters an agent's context,
// [Firewall.Call] before the agent acts, and [Firewall.Write] before text is
// stored to be loaded again.
//
// Every process that serves a client sees the same session through the store. Only
// the count of a flood is each one's own.
package firewall

import (
	"context"
	"sync"
	"sync/atomic"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/flow"
	"memmoat/internal/store"
)

// A Firewall is safe for concurrent use, once it has been put together: the Add
// and Set methods are for before its first operation.
type Firewall struct {
	store   *store.Store
	trail   *trail
	current atomic.Pointer[rules]
	recent  recentReads
	running atomic.Pointer[running]
	floods  floods

	records    []Records
	knownFiles func(ctx context.Context, caller api.Caller, path string) flow.PathKind
	listeners  []func(Event)
	strays     func(goal, call string) (strays, ok bool)
	ownPorts   func() []int

	reloading sync.Mutex
}

// New returns a firewall that works on db.
func New(cfg *config.Config, db *store.Store) (*Firewall, error) {
	r, err := newRules(cfg)
	if err != nil {
		return nil, err
	}
	f := &Firewall{store: db, trail: newTrail(db)}
	f.current.Store(r)
	return f, nil
}

// Close writes the audit records that are still waiting.
func (f *Firewall) Close() error { return f.trail.flush() }

// Register offers the firewall's operations.
func (f *Firewall) Register(r *api.Router) {
	r.Handle(api.Read, f.Read)
	r.Handle(api.Call, f.Call)
	r.Handle(api.Write, f.Write)
	r.Handle(api.Scan, f.scan)

	r.Handle(api.Tools, f.tools)
	r.Handle(api.Pins, f.pins)
	r.Handle(api.AcceptPins, f.acceptPins)

	r.Handle(api.Begin, f.begin)
	r.Handle(api.Host, f.Host)
	r.Handle(api.Inherit, f.inherit)
	r.Handle(api.Reset, f.reset)
	r.Handle(api.Prompt, f.Prompt)
	r.Handle(api.SetGoal, f.setGoal)
	r.Handle(api.Status, f.status)
	r.Handle(api.Sessions, f.sessions)

	r.Handle(api.AwaitGate, f.awaitGate)
	r.Handle(api.Withdraw, f.withdraw)
	r.Handle(api.Gates, f.gates)
	r.Handle(api.Decide, f.decide)
	r.Handle(api.Grants, f.grants)
	r.Handle(api.Revoke, f.revoke)
	r.Handle(api.Pause, f.pause)

	r.Handle(api.Audit, f.audit)
	r.Handle(api.VerifyAudit, f.verifyAudit)
}

// Records are the person's own words outside any session: their memories and the
// reviewed lines of their memory files. They are asked only when a call would
// otherwise be held.
type Records interface {
	// Supplies reports whether the person's records hold the address.
	Supplies(ctx context.Context, caller api.Caller, address flow.Address) (bool, error)
}

// AddRecords lets records vouch.
func (f *Firewall) AddRecords(records Records) { f.records = append(f.records, records) }

// SetKnownFiles names the memory files and configs that their path does not give away,
// such as imported ones. It is asked for every other file that a call touches.
func (f *Firewall) SetKnownFiles(kind func(ctx context.Context, caller api.Caller, path string) flow.PathKind) {
	f.knownFiles = kind
}

// An Event is something that the person should hear of: an alert, or a newly held call.
type Event struct {
	Tenant string
	Record api.Record
	Gate   *api.Gate
}

// AddListener has listen told of every event in this process. It must not block.
func (f *Firewall) AddListener(listen func(Event)) { f.listeners = append(f.listeners, listen) }

// SetDrift gives the drift check a model's view.
func (f *Firewall) SetDrift(strays func(goal, call string) (strays, ok bool)) { f.strays = strays }

// SetOwnPorts says where memmoat listens, which is never "the local dev server".
func (f *Firewall) SetOwnPorts(ports func() []int) { f.ownPorts = ports }

func (f *Firewall) tenant(caller api.Caller) store.Tenant { return f.store.Tenant(caller.Tenant) }
