package api

import "time"

// The person's operations on what is remembered.
var (
	ReviewMemories = define[ReviewMemoriesRequest, MemoriesResult]("memory/review", ScopeApprove, "Release or approve memories")
	Trace          = define[MemoryRef, TraceResult]("memory/trace", ScopeApprove, "Show what a memory came from, and what came from it")
	Taint          = define[TaintRequest, Sweep]("memory/taint", ScopeApprove, "Quarantine all that came from a memory, session or source")
	Rollback       = define[RollbackRequest, Sweep]("memory/rollback", ScopeApprove, "Take the memories back to a time")
	Sweeps         = define[Empty, SweepsResult]("memory/sweeps", ScopeApprove, "List taints and rollbacks, latest first")
	UndoSweep      = define[UndoSweepRequest, Sweep]("memory/undo", ScopeApprove, "Undo a taint or a rollback")
)

// ReviewMemoriesRequest lets memories out of quarantine, with the trust that
// they had. To drop one, use [Forget].
type ReviewMemoriesRequest struct {
	IDs []string `json:"ids"`
	// Approve also makes them [TrustUser], so that their addresses vouch. They
	// need not be quarantined.
	Approve bool `json:"approve,omitzero"`
}

// TraceResult is a memory's lineage, nearest first. Texts are cut short.
type TraceResult struct {
	Memory      Memory     `json:"memory"`
	Ancestors   []Relative `json:"ancestors"`
	Descendants []Relative `json:"descendants"`
	More        bool       `json:"more,omitzero"` // a list stops at [MaxPage]
}

// A Relative is a node in a lineage: a memory, or a source that a session read.
type Relative struct {
	Memory *Memory `json:"memory,omitzero"`
	Source string  `json:"source,omitzero"` // a tool with its target, a URL or a path
	Of     string  `json:"of"`              // the id of the memory, one step nearer, that it is linked to
	Depth  int     `json:"depth"`           // 1 for a parent or a child
}

// TaintRequest names exactly one thing that turned out to be poisoned.
type TaintRequest struct {
	ID      string `json:"id,omitzero"`
	Session string `json:"session,omitzero"`
	Source  string `json:"source,omitzero"` // any part of a source's name, such as a host
	Preview bool   `json:"preview,omitzero"`
}

// RollbackRequest sets aside what was written after To, and brings back what that superseded.
type RollbackRequest struct {
	To      time.Time `json:"to"`
	Preview bool      `json:"preview,omitzero"`
}

// A Sweep is a taint or a rollback: one change to many memories, which can be undone.
type Sweep struct {
	ID       string    `json:"id,omitzero"` // empty for a preview, and if nothing changed
	What     string    `json:"what"`
	Time     time.Time `json:"time"`
	Count    int       `json:"count"`             // memories and checkpoints set aside
	Restored int       `json:"restored,omitzero"` // earlier versions that take their place
	Memories []Memory  `json:"memories,omitzero"` // the first [MaxPage] of Count, with texts cut short
}

// SweepsResult lists the sweeps that have not been undone, without their memories.
type SweepsResult struct {
	Sweeps []Sweep `json:"sweeps"`
}

// UndoSweepRequest names a sweep, or the latest if ID is empty.
type UndoSweepRequest struct {
	ID string `json:"id,omitzero"`
}
