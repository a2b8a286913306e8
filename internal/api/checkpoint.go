package api

import (
	"encoding/json/jsontext"
	"time"
)

// Operations on checkpoints. Those on memories show, trace, review and forget them too.
var (
	SaveCheckpoint   = define[CheckpointRequest, RememberResult]("checkpoints/save", ScopeWrite, "Save an agent's state and messages")
	Checkpoints      = define[CheckpointsRequest, MemoriesResult]("checkpoints/list", ScopeRead, "List checkpoints without their content, latest first")
	ResumeCheckpoint = define[ResumeCheckpointRequest, Checkpoint]("checkpoints/resume", ScopeRead, "Load a checkpoint, and take on its taint")
)

// MaxCheckpointBytes limits a checkpoint's state and messages together.
const MaxCheckpointBytes = 16 << 20

// CheckpointRequest saves a new version of the checkpoint called Name, which
// only the same agent and the person can see.
type CheckpointRequest struct {
	Name     string         `json:"name"` // as [CheckName] allows
	Note     string         `json:"note,omitzero"`
	State    jsontext.Value `json:"state,omitzero"`
	Messages jsontext.Value `json:"messages,omitzero"`
}

// CheckpointsRequest lists the latest version of each checkpoint, or every
// version of the one called Name. In the result, a checkpoint's name is its Key.
type CheckpointsRequest struct {
	Name  string `json:"name,omitzero"`
	Limit int    `json:"limit,omitzero"`
}

// ResumeCheckpointRequest names a version by id, or else the latest that is not
// quarantined, of the given name or of any.
type ResumeCheckpointRequest struct {
	ID   string `json:"id,omitzero"`
	Name string `json:"name,omitzero"`
}

// A Checkpoint is an agent's saved state.
type Checkpoint struct {
	CheckpointRequest
	ID      string    `json:"id"`
	Trust   Trust     `json:"trust"`
	Written time.Time `json:"written"`
	Text    string    `json:"text"` // all of it, fenced
}
