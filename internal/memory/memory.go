// Package memory is the store of what agents remember. Every write passes the
// firewall's gate and keeps the label that it got there, and every text that goes
// back to an agent is first recorded as read.
//
// An agent sees the shared memories and its own. It may change only those that it
// wrote, and none that the person typed or approved.
package memory

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/embed"
	"memmoat/internal/firewall"
	"memmoat/internal/memory/index"
	"memmoat/internal/store"
)

// Models are what makes recall better, if the person has chosen any.
type Models struct {
	// Embedder, if set, makes recall hybrid.
	Embedder embed.Embedder
	// Expand, if set, returns more words to search for.
	Expand func(ctx context.Context, query string) (string, error)
}

// A Service answers the operations on memories. It is safe for concurrent use.
type Service struct {
	store   *store.Store
	wall    *firewall.Firewall
	models  Models
	shelves sync.Map // a *shelf for each tenant's name
	rows    rowCache

	background context.Context
	stop       context.CancelFunc
	working    sync.WaitGroup
}

// New returns a service that has read nothing yet.
func New(db *store.Store, wall *firewall.Firewall) *Service {
	s := &Service{store: db, wall: wall}
	s.background, s.stop = context.WithCancel(context.Background())
	return s
}

// Use gives the service models. It is for before its first operation.
func (s *Service) Use(models Models) { s.models = models }

// Close stops embedding in the background. The next process goes on with it.
func (s *Service) Close() error {
	s.stop()
	s.working.Wait()
	return nil
}

// Register offers the operations.
func (s *Service) Register(r *api.Router) {
	r.Handle(api.Remember, s.remember)
	r.Handle(api.Recall, s.recall)
	r.Handle(api.Memories, s.list)
	r.Handle(api.GetMemory, s.get)
	r.Handle(api.UpdateMemory, s.update)
	r.Handle(api.Forget, s.forget)
	r.Handle(api.Namespaces, s.namespaces)
	r.Handle(api.Import, s.importBatch)

	r.Handle(api.SaveCheckpoint, s.saveCheckpoint)
	r.Handle(api.Checkpoints, s.checkpoints)
	r.Handle(api.ResumeCheckpoint, s.resumeCheckpoint)

	r.Handle(api.ReviewMemories, s.review)
	r.Handle(api.Trace, s.trace)
	r.Handle(api.Taint, s.taint)
	r.Handle(api.Rollback, s.rollback)
	r.Handle(api.Sweeps, s.sweeps)
	r.Handle(api.UndoSweep, s.undo)

	r.Handle(api.Consolidate, s.consolidate)
	r.Handle(api.EmbedPending, s.embedPending)
	r.Handle(api.Reindex, s.reindex)
	r.Handle(api.MemoryStats, s.stats)
}

// A shelf is one tenant's memories, with this process's caches of them.
type shelf struct {
	store.Tenant
	index *index.Index
	embedding
}

func (s *Service) shelf(caller api.Caller) *shelf {
	found, ok := s.shelves.Load(caller.Tenant)
	if !ok {
		tenant := s.store.Tenant(caller.Tenant)
		found, _ = s.shelves.LoadOrStore(caller.Tenant, &shelf{
			Tenant: tenant, index: index.New(tenant.MemoryIndex()), turn: make(chan struct{}, 1),
		})
	}
	return found.(*shelf)
}

// batchSize is how many memories long work takes at a time, so that other
// writers get their turn.
const batchSize = 500

// reviews reports whether the caller is the person, or acts for them.
func reviews(caller api.Caller) bool { return caller.Person || caller.Scopes.Has(api.ScopeApprove) }

func sees(caller api.Caller, owner string) bool {
	return owner == "" || owner == caller.Agent || reviews(caller)
}

func mayChange(caller api.Caller, m *store.Memory) error {
	switch {
	case reviews(caller):
		return nil
	case m.Trust == api.TrustUser:
		return api.Errorf(api.Denied, "%s is the person's own, so only they can change it: ask them to", m.ID)
	case m.Provenance.Agent != caller.Agent:
		return api.Errorf(api.Denied, "%s was written by another agent, so only that agent or the person can change it", m.ID)
	case m.SetAside():
		return api.Errorf(api.Denied, "%s is %s, so only the person can change it", m.ID, m.State)
	}
	return nil
}

// recallable is the last word on whether m is active: the index only proposes.
func recallable(m *store.Memory, now time.Time) bool {
	return m.State == api.Active && !expired(m, now)
}

func expired(m *store.Memory, now time.Time) bool {
	return !m.Expires.IsZero() && !m.Expires.After(now)
}

// load returns the memories with the given numbers that exist.
func (s *Service) load(ctx context.Context, caller api.Caller, numbers ...uint32) ([]*store.Memory, error) {
	found, err := s.shelf(caller).Memories(ctx, numbers...)
	if err != nil {
		return nil, err
	}
	return found, s.quarantineEdited(ctx, caller, found...)
}

func (s *Service) named(ctx context.Context, caller api.Caller, ids ...string) ([]*store.Memory, error) {
	return s.load(ctx, caller, s.shelf(caller).MemoryNumbers(ids)...)
}

// quarantineEdited makes the quarantine of edited rows last, and tells the person.
func (s *Service) quarantineEdited(ctx context.Context, caller api.Caller, memories ...*store.Memory) error {
	for _, m := range memories {
		if !m.Edited {
			continue
		}
		err := s.change(ctx, caller, m.N, func(_ *store.MemoryEdit, stored *store.Memory) error {
			stored.Flag, stored.Trust = m.Flag, m.Trust
			stored.HasValue = stored.Checkpoint || len(stored.Value) > 0
			return nil
		})
		if err == nil {
			err = s.wall.Alert(caller, api.Record{
				Subject: m.ID, Outcome: string(api.Quarantined), Detail: m.Flag + ": see `memmoat quarantine`",
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// change applies edit to memory n as it is now, and stores it.
func (s *Service) change(ctx context.Context, caller api.Caller, n uint32, edit func(*store.MemoryEdit, *store.Memory) error) error {
	return s.shelf(caller).EditMemories(ctx, func(e *store.MemoryEdit) error {
		found, err := e.Memories(n)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return api.Errorf(api.NotFound, "the memory has just been forgotten")
		}
		if err := edit(e, found[0]); err != nil {
			return err
		}
		return e.Put(found[0])
	})
}

// find returns the memory that ref names, if the caller may know of it.
func (s *Service) find(ctx context.Context, caller api.Caller, ref api.MemoryRef) (*store.Memory, error) {
	if ref.ID == "" {
		return s.findByKey(ctx, caller, ref)
	}
	found, err := s.named(ctx, caller, ref.ID)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || !sees(caller, found[0].Owner()) || found[0].Checkpoint && !ownsCheckpoint(caller, found[0]) {
		return nil, notFound(ref.ID)
	}
	return found[0], nil
}

// findByKey prefers the caller's own memory to a shared one.
func (s *Service) findByKey(ctx context.Context, caller api.Caller, ref api.MemoryRef) (*store.Memory, error) {
	if ref.Key == "" {
		return nil, api.Errorf(api.Invalid, "name a memory by its id, or by its key")
	}
	if err := checkNamespace(ref.Namespace); err != nil {
		return nil, err
	}
	holders, err := s.shelf(caller).Holders(ctx, &store.Memory{Namespace: ref.Namespace, Key: ref.Key})
	if err == nil {
		err = s.quarantineEdited(ctx, caller, holders...)
	}
	if err != nil {
		return nil, err
	}
	now := time.Now()
	holders = slices.DeleteFunc(holders, func(m *store.Memory) bool { return !recallable(m, now) || !sees(caller, m.Owner()) })
	if len(holders) == 0 {
		return nil, api.Errorf(api.NotFound, "no memory has the key %.80q", ref.Key)
	}
	return holders[max(0, slices.IndexFunc(holders, func(m *store.Memory) bool { return m.Owner() == caller.Agent }))], nil
}

func notFound(id string) error { return api.Errorf(api.NotFound, "there is no memory %.40q", id) }

// A read of a stored text has one of these, and its id, for a source.
const (
	memorySource     = "memory "
	checkpointSource = "checkpoint "
)

func sourceOf(m *store.Memory) string {
	if m.Checkpoint {
		return checkpointSource + m.ID
	}
	return memorySource + m.ID
}

// deliver is the one way out for memories' text. It records that the caller has
// read them, and keeps from an agent the text of any that are set aside.
func (s *Service) deliver(ctx context.Context, caller api.Caller, memories ...*store.Memory) ([]api.Memory, error) {
	delivered := make([]api.Memory, len(memories))
	read := make([]firewall.Stored, 0, len(memories))
	for i, m := range memories {
		if m.SetAside() && !reviews(caller) {
			delivered[i] = api.Memory{ID: m.ID, Trust: m.Trust, State: m.State, Reason: m.Reason, Checkpoint: m.Checkpoint, Written: m.Written}
			continue
		}
		delivered[i] = unshared(m.Memory)
		read = append(read, firewall.Stored{
			Source: sourceOf(m), Text: wholeText(m), Trust: m.Trust, Origin: m.Provenance.Origin, Saved: m.Written, Vouched: m.Vouched,
		})
	}
	if err := s.wall.Recall(ctx, caller, read); err != nil {
		return nil, err
	}
	return delivered, nil
}

// decided puts a change that was not a write on the audit trail.
func (s *Service) decided(caller api.Caller, subject, outcome, detail string) error {
	record := api.Record{Kind: api.RecordWrite, Subject: subject, Outcome: outcome, Detail: detail}
	if reviews(caller) {
		record.Kind = api.RecordDecision
	}
	return s.wall.RecordNow(caller, record)
}

func explainDamage(err error) error {
	if errors.Is(err, index.ErrDamaged) {
		return api.Errorf(api.Unavailable, "%v: run `memmoat memory reindex`, which loses nothing", err)
	}
	return err
}
