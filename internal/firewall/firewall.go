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
	f := &Firewall{store: db, trail: newTrail(db), ownPorts: func() []int { return nil }}
	f.current.Store(r)
	return f, nil
}

// Close writes the audit records that are still waiting.
func (f *Firewall) Close() error { return f.trail.flush() }

// Register offers the firewall's operations.
func (f *Firewall) Register(r *api.Router) {
	api.Handle(r, api.Read, f.Read)
	api.Handle(r, api.Call, f.Call)
	api.Handle(r, api.Write, f.Write)
	api.Handle(r, api.Scan, f.scan)

	api.Handle(r, api.Tools, f.tools)
	api.Handle(r, api.Pins, f.pins)
	api.Handle(r, api.AcceptPins, f.acceptPins)

	api.Handle(r, api.Begin, f.begin)
	api.Handle(r, api.Host, f.Host)
	api.Handle(r, api.Inherit, f.inherit)
	api.Handle(r, api.Reset, f.reset)
	api.Handle(r, api.Prompt, f.Prompt)
	api.Handle(r, api.SetGoal, f.setGoal)
	api.Handle(r, api.Status, f.status)
	api.Handle(r, api.Sessions, f.sessions)

	api.Handle(r, api.AwaitGate, f.awaitGate)
	api.Handle(r, api.Withdraw, f.withdraw)
	api.Handle(r, api.Gates, f.gates)
	api.Handle(r, api.Decide, f.decide)
	api.Handle(r, api.Grants, f.grants)
	api.Handle(r, api.Revoke, f.revoke)
	api.Handle(r, api.Pause, f.pause)

	api.Handle(r, api.Audit, f.audit)
	api.Handle(r, api.VerifyAudit, f.verifyAudit)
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
