package firewall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/secret"
	"memmoat/internal/store"
)

const (
	// batchWindow is how long a routine record may wait, and so what kill -9 can lose.
	batchWindow = 250 * time.Millisecond
	// maxWaiting bounds the records kept for a store that cannot take them.
	maxWaiting   = 100_000
	maxFieldSize = 1000
	defaultPage  = 100
	maxPage      = 10_000
)

// A trail batches audit records on their way to the store.
type trail struct {
	store *store.Store

	flushing sync.Mutex // keeps batches in order
	mu       sync.Mutex
	waiting  map[string][]api.Record // by tenant
	timer    *time.Timer
	failed   bool
}

func newTrail(db *store.Store) *trail { return &trail{store: db, waiting: map[string][]api.Record{}} }

func (t *trail) add(tenant string, record api.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting[tenant]) < maxWaiting {
		t.waiting[tenant] = append(t.waiting[tenant], record)
	}
	if t.timer == nil {
		// A failure is kept in failed, and stops the next call.
		t.timer = time.AfterFunc(batchWindow, func() { _ = t.flush() })
	}
}

// flush writes all waiting records. Those that fail wait for the next try.
func (t *trail) flush() error {
	t.flushing.Lock()
	defer t.flushing.Unlock()
	t.mu.Lock()
	batches := t.waiting
	t.waiting = map[string][]api.Record{}
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
	t.mu.Unlock()

	var errs []error
	for tenant, records := range batches {
		for i := range records {
			records[i].Subject, records[i].Detail = auditable(records[i].Subject), auditable(records[i].Detail)
		}
		if err := t.store.Tenant(tenant).AppendAudit(context.Background(), records); err != nil {
			errs = append(errs, fmt.Errorf("writing the audit trail: %w", err))
		} else {
			delete(batches, tenant)
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	for tenant, records := range batches {
		t.waiting[tenant] = append(records, t.waiting[tenant]...)
	}
	t.failed = len(errs) > 0
	return errors.Join(errs...)
}

// check fails while the trail cannot be written, so that no call goes unrecorded.
func (t *trail) check() error {
	t.mu.Lock()
	failed := t.failed
	t.mu.Unlock()
	if !failed {
		return nil
	}
	return t.flush()
}

// auditable returns text as one short line without credentials.
func auditable(text string) string {
	text, _ = secret.Redact(strings.ToValidUTF8(text, "?"))
	return fence.Clip(fence.Line(text), maxFieldSize)
}

// Record adds to the audit trail, within the batch window. Credentials are taken
// out; the caller must leave out the text of memories.
func (f *Firewall) Record(caller api.Caller, record api.Record) {
	record.Time, record.Agent = time.Now(), caller.Agent
	f.trail.add(caller.Tenant, record)
}

// RecordNow is [Firewall.Record] for what must be on disk before the answer goes out.
func (f *Firewall) RecordNow(caller api.Caller, record api.Record) error {
	f.Record(caller, record)
	return f.trail.flush()
}

// Alert records something that the person should look at, and notifies them.
// The record's Detail names the fix.
func (f *Firewall) Alert(caller api.Caller, record api.Record) error {
	f.raise(caller, record)
	return f.trail.flush()
}

// raise is Alert for a caller that flushes once for many.
func (f *Firewall) raise(caller api.Caller, record api.Record) {
	record.Kind = api.RecordAlert
	f.Record(caller, record)
	f.notify(caller, record, nil)
}

func (f *Firewall) notify(caller api.Caller, record api.Record, gate *api.Gate) {
	record.Time, record.Agent = time.Now(), caller.Agent
	record.Subject, record.Detail = auditable(record.Subject), auditable(record.Detail)
	for _, listen := range f.listeners {
		listen(Event{caller.Tenant, record, gate})
	}
}

func pageSize(limit int) int { return min(cmp.Or(max(limit, 0), defaultPage), maxPage) }

func (f *Firewall) audit(ctx context.Context, caller api.Caller, req api.AuditRequest) (api.AuditResult, error) {
	_ = f.trail.flush() // a full disk must not stop the person from reading
	req.Limit = pageSize(req.Limit)
	records, err := f.tenant(caller).Audit(ctx, req)
	return api.AuditResult{Records: records}, err
}

func (f *Firewall) verifyAudit(ctx context.Context, caller api.Caller, _ api.Empty) (api.AuditReport, error) {
	return f.tenant(caller).VerifyAudit(ctx)
}
