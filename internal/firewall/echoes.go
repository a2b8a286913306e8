package firewall

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"memmoat/internal/store"
)

// maxEchoes is how many reads of one session may wait.
const maxEchoes = 64

// echoes holds reads that would store nothing but the values in their call's
// arguments. Those only matter once a later result hands one back as a field, so
// they wait for the session's next write from this process, or for the batch window.
type echoes struct {
	flushing sync.Mutex // so that closing waits for the timer
	mu       sync.Mutex
	waiting  map[store.SessionID]waitingEchoes
	timer    *time.Timer
}

type waitingEchoes struct {
	tenant  store.Tenant
	session *store.Session
	reads   []*store.Read
}

// put reports whether there was room for read.
func (e *echoes) put(tenant store.Tenant, s *store.Session, read store.Read) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	reads := e.waiting[s.ID].reads
	if len(reads) >= maxEchoes {
		return false
	}
	e.waiting[s.ID] = waitingEchoes{tenant, s, append(reads, &read)}
	if e.timer == nil {
		// Those that fail wait for the next write, which reports it.
		e.timer = time.AfterFunc(batchWindow, func() { _ = e.flush() })
	}
	return true
}

// before hands write the session's waiting reads, to store before its own. They stay
// until it succeeds: writing one twice does no harm, but a field must never get ahead.
func (e *echoes) before(session store.SessionID, write func(waiting []store.Read) error) error {
	e.mu.Lock()
	taken := slices.Clone(e.waiting[session].reads)
	e.mu.Unlock()
	reads := make([]store.Read, len(taken), len(taken)+1)
	for i, read := range taken {
		reads[i] = *read
		reads[i].Facts.Prose = slices.Clone(read.Facts.Prose) // the store sorts them
	}
	if err := write(reads); err != nil || len(taken) == 0 {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	left := e.waiting[session]
	left.reads = slices.DeleteFunc(left.reads, func(read *store.Read) bool { return slices.Contains(taken, read) })
	if e.waiting[session] = left; len(left.reads) == 0 {
		delete(e.waiting, session)
	}
	return nil
}

func (e *echoes) flush() (err error) {
	e.flushing.Lock()
	defer e.flushing.Unlock()
	e.mu.Lock()
	all := maps.Clone(e.waiting)
	if e.timer != nil {
		e.timer.Stop()
		e.timer = nil
	}
	e.mu.Unlock()
	for id, w := range all {
		err = errors.Join(err, e.before(id, func(reads []store.Read) error { return w.tenant.AddReads(context.Background(), w.session, reads) }))
	}
	return err
}
