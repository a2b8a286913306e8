package memmoat

import (
	"context"

	"memmoat/internal/api"
)

// memories is what a [Session] and the [Person] can both do. Whatever a session
// gets from it counts as read.
type memories struct{ conn api.Conn }

// Remember stores text. It is on disk when Remember returns.
func (m memories) Remember(ctx context.Context, text string) (Receipt, error) {
	return m.Put(ctx, Note{Text: text})
}

// Put is Remember with all the options, including revision of an earlier memory.
func (m memories) Put(ctx context.Context, note Note) (Receipt, error) {
	return api.Remember.Do(ctx, m.conn, note)
}

// Recall returns the ten best hits for a question in plain words, fenced for a prompt.
func (m memories) Recall(ctx context.Context, query string) (string, error) {
	results, err := m.Search(ctx, Query{Query: query})
	return results.Text, err
}

// Search is Recall with all the options. Show a model the result's Text, never its Hits.
func (m memories) Search(ctx context.Context, query Query) (Results, error) {
	return api.Recall.Do(ctx, m.conn, query)
}

// List returns a page of memories, latest first.
func (m memories) List(ctx context.Context, listing Listing) (Page, error) {
	return api.Memories.Do(ctx, m.conn, listing)
}

// Get returns one memory.
func (m memories) Get(ctx context.Context, ref Ref) (Versions, error) {
	return api.GetMemory.Do(ctx, m.conn, ref)
}

// Update pins, tags or expires a memory.
func (m memories) Update(ctx context.Context, update Update) error {
	_, err := api.UpdateMemory.Do(ctx, m.conn, update)
	return err
}

// Forget erases a memory with its history and copies. A tainted session that would
// erase what another session wrote is held for the person, with a [Denied] error.
func (m memories) Forget(ctx context.Context, ref Ref) error {
	_, err := api.Forget.Do(ctx, m.conn, ref)
	return err
}

// Namespaces lists the namespaces that hold memories.
func (m memories) Namespaces(ctx context.Context) ([]string, error) {
	res, err := api.Namespaces.Do(ctx, m.conn, api.Empty{})
	return res.Namespaces, err
}

// Checkpoints lists the versions of the named checkpoint, or for "" the latest of each.
func (m memories) Checkpoints(ctx context.Context, name string) ([]Memory, error) {
	res, err := api.Checkpoints.Do(ctx, m.conn, api.CheckpointsRequest{Name: name})
	return res.Memories, err
}
