package api

import "time"

// Operations on the audit trail.
var (
	Audit       = define[AuditRequest, AuditResult]("audit/list", ScopeApprove, "List audit records, oldest first")
	VerifyAudit = define[Empty, AuditReport]("audit/verify", ScopeApprove, "Check the audit trail's hash chain")
)

// A RecordKind is a class of audit record.
type RecordKind string

// The kinds of record.
const (
	RecordSession  RecordKind = "session"  // a session or task began or ended
	RecordCall     RecordKind = "call"     // a call and its verdict
	RecordFinding  RecordKind = "finding"  // the scanner or the drift check saw something
	RecordWrite    RecordKind = "write"    // text was stored or quarantined
	RecordDecision RecordKind = "decision" // the person decided something
	RecordAlert    RecordKind = "alert"    // the person should look; Detail names the fix
)

// A Record is one line of the audit trail. It holds no credential and no memory's text.
type Record struct {
	Seq     int64      `json:"seq"`
	Time    time.Time  `json:"time"`
	Kind    RecordKind `json:"kind"`
	Session string     `json:"session,omitzero"`
	Agent   string     `json:"agent,omitzero"`
	Subject string     `json:"subject,omitzero"` // a tool, a path or an id
	Outcome string     `json:"outcome,omitzero"` // one word, such as "pass" or "quarantined"
	Detail  string     `json:"detail,omitzero"`
}

// AuditRequest selects records. With After it gives the first Limit that follow,
// and without, the last Limit.
type AuditRequest struct {
	After   *int64       `json:"after,omitzero"`
	Since   time.Time    `json:"since,omitzero"`
	Kinds   []RecordKind `json:"kinds,omitzero"`
	Session string       `json:"session,omitzero"`
	Subject string       `json:"subject,omitzero"` // any part of it
	Outcome string       `json:"outcome,omitzero"`
	Notable bool         `json:"notable,omitzero"` // only findings, alerts and calls that did not pass
	Limit   int          `json:"limit,omitzero"`
}

// AuditResult lists records, oldest first.
type AuditResult struct {
	Records []Record `json:"records"`
}

// AuditReport says whether the trail is whole.
type AuditReport struct {
	Intact   bool   `json:"intact"`
	Records  int64  `json:"records"`
	FirstBad int64  `json:"first_bad,omitzero"` // the first edited or removed record
	Problem  string `json:"problem,omitzero"`
}
