package api

import "time"

// Operations on held calls and on what the person has allowed.
var (
	AwaitGate = define[AwaitRequest, Gate]("gates/await", ScopeWrite, "Wait a bounded time for the person's decision on a held call")
	Withdraw  = define[GateID, Gate]("gates/withdraw", ScopeWrite, "Deny one of the caller's own held calls")
	Gates     = define[GatesRequest, GatesResult]("gates/list", ScopeApprove, "List held calls with their data and trail")
	Decide    = define[DecideRequest, Gate]("gates/decide", ScopeApprove, "Approve or deny a held call")
	Grants    = define[Empty, GrantsResult]("grants/list", ScopeApprove, "List standing approvals")
	Revoke    = define[GrantID, Empty]("grants/revoke", ScopeApprove, "Withdraw a standing approval")
)

// A GateState is how far a held call has come.
type GateState string

// A gate goes from pending to denied, or to approved and then used.
const (
	GatePending  GateState = "pending"
	GateApproved GateState = "approved"
	GateUsed     GateState = "used"
	GateDenied   GateState = "denied"
	GateExpired  GateState = "expired"
)

// A Gate is a held call.
type Gate struct {
	ID        string    `json:"id"`
	State     GateState `json:"state"`
	Session   string    `json:"session"`
	Agent     string    `json:"agent"`
	Project   string    `json:"project,omitzero"`
	Tool      string    `json:"tool"`
	Arguments string    `json:"arguments,omitzero"` // JSON, with credentials taken out; cut if very long
	Rule      string    `json:"rule"`
	Reason    string    `json:"reason"`
	Addresses []Trail   `json:"addresses,omitzero"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
}

// A Trail says where the agent got an address that nobody vouched for.
type Trail struct {
	Address string `json:"address"`
	Origin  string `json:"origin"`
}

// GateID names a gate.
type GateID struct {
	ID string `json:"id"`
}

// AwaitRequest waits until the gate is no longer pending, for at most so long.
// Zero just looks.
type AwaitRequest struct {
	ID           string `json:"id"`
	Milliseconds int64  `json:"milliseconds,omitzero"`
}

// GatesRequest selects pending gates, or with All, settled ones too.
type GatesRequest struct {
	All bool `json:"all,omitzero"`
}

// GatesResult lists gates, latest first.
type GatesResult struct {
	Gates []Gate `json:"gates"`
}

// A Reach is how much an approval covers beyond the call itself.
type Reach string

// The reaches of an approval.
const (
	ReachOnce    Reach = "once"    // that call
	ReachTask    Reach = "task"    // that tool, for this task
	ReachProject Reach = "project" // that tool, in this project
	ReachAddress Reach = "address" // those addresses, always
)

// Reaches lists the reaches, the narrowest first.
func Reaches() []Reach { return []Reach{ReachOnce, ReachTask, ReachProject, ReachAddress} }

// DecideRequest is the person's answer.
type DecideRequest struct {
	ID      string `json:"id"`
	Approve bool   `json:"approve"`
	Reach   Reach  `json:"reach,omitzero"` // [ReachOnce] if empty
}

// A Grant is a standing approval.
type Grant struct {
	ID      string    `json:"id"`
	Reach   Reach     `json:"reach"`
	Subject string    `json:"subject"`         // the tool or address
	Within  string    `json:"within,omitzero"` // the task or project
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// GrantsResult lists the standing approvals that are in force.
type GrantsResult struct {
	Grants []Grant `json:"grants"`
}

// GrantID names a standing approval.
type GrantID struct {
	ID string `json:"id"`
}
