package memmoat

import (
	"context"
	"time"

	"memmoat/internal/api"
)

// Person acts as the person: what it remembers is trusted, it sees every agent's
// memories, and it decides. Call it only on the person's own input.
type Person struct{ memories }

// Held lists the calls that wait for a decision.
func (p *Person) Held(ctx context.Context) ([]Gate, error) {
	res, err := api.Gates.Do(ctx, p.conn, api.GatesRequest{})
	return res.Gates, err
}

// Decide approves a held call, for one run, or denies it.
func (p *Person) Decide(ctx context.Context, gateID string, approve bool) error {
	_, err := api.Decide.Do(ctx, p.conn, api.DecideRequest{ID: gateID, Approve: approve})
	return err
}

// Release lets memories out of quarantine, without raising their trust.
func (p *Person) Release(ctx context.Context, ids ...string) error {
	_, err := api.ReviewMemories.Do(ctx, p.conn, api.ReviewMemoriesRequest{IDs: ids})
	return err
}

// Approve raises memories to [User], so that their addresses vouch.
func (p *Person) Approve(ctx context.Context, ids ...string) error {
	_, err := api.ReviewMemories.Do(ctx, p.conn, api.ReviewMemoriesRequest{IDs: ids, Approve: true})
	return err
}

// Trace returns what a memory came from, and what came from it.
func (p *Person) Trace(ctx context.Context, id string) (Lineage, error) {
	return api.Trace.Do(ctx, p.conn, Ref{ID: id})
}

// Taint quarantines all that was derived from something poisoned.
func (p *Person) Taint(ctx context.Context, poison Poison) (Sweep, error) {
	return api.Taint.Do(ctx, p.conn, poison)
}

// Rollback sets aside what was written after a time, and brings back what that superseded.
func (p *Person) Rollback(ctx context.Context, to time.Time) (Sweep, error) {
	return api.Rollback.Do(ctx, p.conn, api.RollbackRequest{To: to})
}

// Undo undoes a taint or a rollback, or the latest for "".
func (p *Person) Undo(ctx context.Context, sweepID string) error {
	_, err := api.UndoSweep.Do(ctx, p.conn, api.UndoSweepRequest{ID: sweepID})
	return err
}

// Consolidate folds duplicates and lets unused memories sink. It deletes nothing.
func (p *Person) Consolidate(ctx context.Context) (Consolidation, error) {
	return api.Consolidate.Do(ctx, p.conn, api.Empty{})
}

// Import stores up to 1,000 memories from the named source in one write, as [Untrusted].
func (p *Person) Import(ctx context.Context, source string, batch []Memory) (ImportCounts, error) {
	return api.Import.Do(ctx, p.conn, api.ImportRequest{Source: source, Memories: batch})
}
