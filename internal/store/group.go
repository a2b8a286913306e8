package store

import (
	"context"
	"runtime"
	"sync"
)

// A writeGroup gathers the small writes that arrive while another is being
// committed. Each commit empties the page cache of every other connection, and a
// writer that waits for its turn would keep a connection from readers.
type writeGroup struct {
	// queue is where all of the tenant's writes wait, without a connection, so that
	// they cannot keep other tenants from getting one.
	queue sync.Mutex

	mu      sync.Mutex
	forming *writeBatch
	turn    sync.Mutex
}

type writeBatch struct {
	writes []func(*tx) error
	done   chan struct{}
	err    error
}

// writeTogether is a committed write that may share its transaction, and so its
// fate, with others. fn may fail only when the store does, and changes no session.
func (t Tenant) writeTogether(ctx context.Context, fn func(*tx) error) error {
	g := t.writers()
	batch, leads := g.join(fn)
	if !leads {
		<-batch.done
		return batch.err
	}
	defer close(batch.done)
	g.turn.Lock()
	defer g.turn.Unlock()
	runtime.Gosched() // lets those that are ready to run join in
	g.mu.Lock()
	g.forming = nil
	g.mu.Unlock()
	batch.err = t.write(context.WithoutCancel(ctx), committed, func(tx *tx) error {
		for _, write := range batch.writes {
			if err := write(tx); err != nil {
				return err
			}
		}
		return nil
	})
	return batch.err
}

func (t Tenant) writers() *writeGroup {
	found, ok := t.store.groups.Load(t.name)
	if !ok {
		found, _ = t.store.groups.LoadOrStore(t.name, new(writeGroup))
	}
	return found.(*writeGroup)
}

// join adds fn to the batch that is forming. Whoever starts a batch commits it.
func (g *writeGroup) join(fn func(*tx) error) (batch *writeBatch, leads bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if leads = g.forming == nil; leads {
		g.forming = &writeBatch{done: make(chan struct{}), err: errPanicked}
	}
	g.forming.writes = append(g.forming.writes, fn)
	return g.forming, leads
}
