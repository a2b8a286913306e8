package api

import (
	"time"

	"memmoat/internal/scan"
)

// Operations on pinned tool definitions.
var (
	Pins       = define[PinsRequest, PinsResult]("pins/list", ScopeApprove, "List pinned tools, with the diff of each changed one")
	AcceptPins = define[AcceptPinsRequest, PinsResult]("pins/accept", ScopeApprove, "Accept a changed tool, or a whole server's upgrade")
)

// A PinState says why a tool is or is not offered.
type PinState string

// Changed and flagged tools are blocked.
const (
	PinPinned   PinState = "pinned"
	PinChanged  PinState = "changed"
	PinFlagged  PinState = "flagged"
	PinApproved PinState = "approved" // the person accepted it in spite of findings
)

// A Pin is one version of a tool's definition.
type Pin struct {
	Server   string         `json:"server"`
	Tool     string         `json:"tool"`
	Digest   string         `json:"digest"` // SHA-256 of the canonical JSON
	State    PinState       `json:"state"`
	Seen     time.Time      `json:"seen"`
	Findings []scan.Finding `json:"findings,omitzero"`
	Diff     string         `json:"diff,omitzero"` // of a blocked tool, against the version last accepted
}

// PinsRequest selects pins. Empty fields select all.
type PinsRequest struct {
	Server  string `json:"server,omitzero"`
	Tool    string `json:"tool,omitzero"`
	Blocked bool   `json:"blocked,omitzero"`
}

// PinsResult lists pins by server and tool.
type PinsResult struct {
	Pins []Pin `json:"pins"`
}

// AcceptPinsRequest accepts one tool or, with no Tool, every changed tool of a
// server. A flagged tool is accepted only by name, with Flagged set.
type AcceptPinsRequest struct {
	Server  string `json:"server"`
	Tool    string `json:"tool,omitzero"`
	Digest  string `json:"digest,omitzero"` // only the version that the person saw
	Flagged bool   `json:"flagged,omitzero"`
}
