package api

import "time"

// Operations on sessions and tasks.
var (
	Begin    = define[BeginRequest, Session]("session/begin", ScopeRead, "Start or join the caller's session")
	Host     = define[HostRequest, Session]("session/host", ScopeOrchestrate, "Report that a context starts, and that all its inputs will be reported")
	Prompt   = define[PromptRequest, Session]("session/prompt", ScopeOrchestrate, "Report the person's prompt, which vouches and starts a task")
	Inherit  = define[InheritRequest, Session]("session/inherit", ScopeRead, "Take on the taint of other sessions")
	SetGoal  = define[GoalRequest, GoalResult]("session/goal", ScopeWrite, "Declare what the task is")
	Status   = define[Empty, StatusResult]("status", ScopeRead, "Show the session, its servers, held calls and alerts")
	Sessions = define[SessionsRequest, SessionsResult]("sessions/list", ScopeApprove, "List sessions, latest first")
	Reset    = define[ResetRequest, Session]("sessions/reset", ScopeApprove, "Clear a session's taint")
	Pause    = define[PauseRequest, PauseResult]("pause", ScopeApprove, "Let held calls pass for a while")
)

// A Session is one client's context, as memmoat knows it.
type Session struct {
	ID        string    `json:"id"`
	Agent     string    `json:"agent"`
	Client    string    `json:"client,omitzero"`
	Project   string    `json:"project,omitzero"`
	Started   time.Time `json:"started"`
	Active    time.Time `json:"active"`
	Ended     bool      `json:"ended,omitzero"`
	Hosted    bool      `json:"hosted"` // memmoat sees its prompts and all its inputs
	Tainted   bool      `json:"tainted"`
	TaintedBy string    `json:"tainted_by,omitzero"`
	Flagged   bool      `json:"flagged,omitzero"` // this task has read flagged text
	Goal      string    `json:"goal,omitzero"`
	Servers   []string  `json:"servers,omitzero"`
}

// A Project is what a working folder held before the session.
type Project struct {
	Root       string            `json:"root"`
	Home       string            `json:"home,omitzero"`
	Remotes    map[string]string `json:"remotes,omitzero"`
	Registries []string          `json:"registries,omitzero"`
}

// BeginRequest announces an adapter. It is optional: any operation starts the session.
type BeginRequest struct {
	Client  string   `json:"client,omitzero"`
	Servers []string `json:"servers,omitzero"` // the names under which the client reaches this adapter
	Merged  []string `json:"merged,omitzero"`  // the servers whose tools it offers under such a name
}

// HostRequest reports the start of a context.
type HostRequest struct {
	Conversation string `json:"conversation,omitzero"`
	Client       string `json:"client,omitzero"`
	// Fresh says that the context is verifiably empty, and is the client's only
	// one. The session then starts over, untainted.
	Fresh bool `json:"fresh,omitzero"`
	// Resumed says that the context has a past. One that memmoat never saw taints.
	Resumed bool `json:"resumed,omitzero"`
	// Project describes the working folder to a core on another machine. A tainted
	// session ignores it.
	Project *Project `json:"project,omitzero"`
}

// PromptRequest is what the person typed.
type PromptRequest struct {
	Conversation string `json:"conversation,omitzero"`
	Text         string `json:"text"`
}

// InheritRequest names sessions whose output the caller is about to read.
type InheritRequest struct {
	Sessions []string `json:"sessions"`
}

// GoalRequest declares a goal. An empty one clears it, if the person asks.
type GoalRequest struct {
	Goal    string `json:"goal"`
	Session string `json:"session,omitzero"` // the person may name another session
}

// GoalResult says what the goal counts for.
type GoalResult struct {
	Session string `json:"session"`
	Vouches bool   `json:"vouches"`
	Message string `json:"message"`
}

// StatusResult is fit for an agent to see: it repeats no flagged text and no canary.
type StatusResult struct {
	Session     Session   `json:"session"`
	Policy      string    `json:"policy"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	Held        []Gate    `json:"held,omitzero"`          // without arguments
	Blocked     []Pin     `json:"blocked_tools,omitzero"` // without definitions
	Events      []Record  `json:"events,omitzero"`        // latest findings, refusals and alerts
	Canaries    Canaries  `json:"canaries"`
}

// Canaries counts what became of synthetic secrets.
type Canaries struct {
	Planted int `json:"planted"`
	Shown   int `json:"shown"`
	Tripped int `json:"tripped"`
}

// SessionsRequest selects sessions.
type SessionsRequest struct {
	Limit int `json:"limit,omitzero"`
}

// SessionsResult lists sessions, and counts the tenant's canaries.
type SessionsResult struct {
	Sessions []Session `json:"sessions"`
	Canaries Canaries  `json:"canaries"`
}

// ResetRequest names the session to start over.
type ResetRequest struct {
	Session string `json:"session"`
}

// PauseRequest pauses for so many seconds. Zero ends a pause.
type PauseRequest struct {
	Seconds int64 `json:"seconds"`
}

// PauseResult says when holding resumes.
type PauseResult struct {
	Until time.Time `json:"until,omitzero"`
}
