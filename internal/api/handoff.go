package api

import (
	"time"

	"memmoat/internal/scan"
)

// Operations on handoffs. The side that has the work tree does the file and git
// work; package handoff has the functions for it.
var (
	WriteHandoff      = define[WriteHandoffRequest, WriteHandoffResult]("handoffs/write", ScopeWrite, "Pass a handoff through the write gate, and keep it")
	ResumeHandoff     = define[ResumeHandoffRequest, Resumption]("handoffs/resume", ScopeRead, "Read the last gated handoff, and compare handoff.md with it")
	Handoffs          = define[HandoffsRequest, HandoffsResult]("handoffs/list", ScopeRead, "Read a project's handoffs, latest first")
	CheckpointHandoff = define[CheckpointHandoffRequest, HandoffRef]("handoffs/checkpoint", ScopeWrite, "Tie a git commit to a handoff")
)

// A HandoffKind says what made an entry of a project's log.
type HandoffKind string

// The kinds of entry.
const (
	HandoffWritten    HandoffKind = "written"
	HandoffCompaction HandoffKind = "compaction" // saved before the context was compacted
	HandoffSaved      HandoffKind = "saved"      // the state that a rollback replaced
	HandoffRollback   HandoffKind = "rollback"
)

// A HandoffRef names an entry of a project's log.
type HandoffRef struct {
	ID     int64  `json:"id,omitzero"`         // from 1 in each project
	Commit string `json:"checkpoint,omitzero"` // the work tree at that time
}

// A Handoff is task state that passed the write gate.
type Handoff struct {
	HandoffRef
	Kind       HandoffKind `json:"kind"`
	Time       time.Time   `json:"time"`
	Text       string      `json:"text"`
	NextStep   string      `json:"next_step"`
	Trust      Trust       `json:"trust"`
	Provenance Provenance  `json:"provenance"`
	Vouched    []string    `json:"vouched,omitzero"`
}

// WriteHandoffRequest is a handoff in Markdown.
type WriteHandoffRequest struct {
	Project string `json:"project"` // its root folder, or any other name for it
	Text    string `json:"text"`
	// FromFile says that the text may not be the session's own, so it is untrusted.
	FromFile   bool `json:"from_file,omitzero"`
	Compaction bool `json:"compaction,omitzero"`
}

// WriteHandoffResult is the gate's answer.
type WriteHandoffResult struct {
	HandoffRef
	Persisted bool     `json:"persisted"`
	Reason    string   `json:"reason"`
	Lines     []int    `json:"lines,omitzero"`    // that were refused
	Trust     Trust    `json:"trust,omitzero"`    // of what was kept
	Text      string   `json:"text,omitzero"`     // what was kept, which belongs in handoff.md
	Replaces  string   `json:"replaces,omitzero"` // the SHA-256 of the version before
	Notes     []string `json:"notes,omitzero"`    // what else the writer should know
}

// ResumeHandoffRequest holds what handoff.md says now.
type ResumeHandoffRequest struct {
	Project string  `json:"project"`
	File    *string `json:"file,omitzero"`    // nil if there is none
	Problem string  `json:"problem,omitzero"` // why it cannot be read
}

// A Resumption is the last gated handoff, if any. Reading it brings back its taint.
type Resumption struct {
	Handoff *Handoff     `json:"handoff,omitzero"`
	Edit    *HandoffEdit `json:"edit,omitzero"`
}

// A HandoffEdit is a change to handoff.md that did not pass the gate. It repeats
// none of the text.
type HandoffEdit struct {
	Problem   string         `json:"problem,omitzero"`
	Added     []int          `json:"added,omitzero"` // line numbers
	Removed   int            `json:"removed,omitzero"`
	Findings  []scan.Finding `json:"findings,omitzero"`
	Unvouched []int          `json:"unvouched,omitzero"` // lines with an address that nobody vouched for
	Commit    string         `json:"commit,omitzero"`    // that holds the edit; set by the side that has git
}

// HandoffsRequest selects the entry with an ID, or else the latest. Reading
// them brings back their taint.
type HandoffsRequest struct {
	Project string `json:"project"`
	ID      int64  `json:"id,omitzero"`
	Limit   int    `json:"limit,omitzero"`
}

// HandoffsResult lists entries, latest first.
type HandoffsResult struct {
	Handoffs []Handoff `json:"handoffs"`
}

// CheckpointHandoffRequest gives a new handoff its commit. With a Kind of saved or
// rollback it makes a new entry instead, with the text and label of entry
// ID, or of the latest.
type CheckpointHandoffRequest struct {
	Project string `json:"project"`
	HandoffRef
	Kind HandoffKind `json:"kind,omitzero"`
}
