package api

import (
	"slices"
	"strings"
)

// A Caller is who is asking. It comes from the connection or from the process's
// configuration, never from a request.
type Caller struct {
	Tenant string
	Agent  string // empty unless the person or a token names the agent
	// Session names what the agent's context lives in: a client process, a token
	// or an explicit name. Callers with the same Session share taint.
	Session string
	Client  string // the client program's name, for people to read
	Dir     string // the working folder, when it is on the core's machine
	State   string // memmoat's state folder on the caller's machine, which holds its tokens
	Person  bool   // the person is acting directly, so their text is trusted
	Worker  bool   // an unattended agent: memmoat never saw its task, so its own goal vouches for nothing
	// Confined is for a sandbox, where the agent can imitate the person's prompts.
	// Once it is tainted, what it writes passes on no vouching.
	Confined bool
	Scopes   Scopes
	Ceiling  Trust // the most that this caller's writes can be trusted; empty for no limit
}

func (c Caller) check() error {
	if err := CheckName("tenant", c.Tenant); err != nil {
		return err
	}
	if c.Session == "" {
		return Errorf(Invalid, "the caller has no session")
	}
	if c.Agent == "" {
		return nil
	}
	return CheckName("agent", c.Agent)
}

// MaxName is the longest name of a tenant, agent or namespace.
const MaxName = 64

// CheckName refuses a name that could be mistaken for a path or a pattern.
func CheckName(what, name string) error {
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
	}
	if name == "" || len(name) > MaxName || name[0] == '.' || strings.ContainsFunc(name, odd) {
		return Errorf(Invalid, "%s name %.80q is not allowed: use 1 to %d letters, digits, '-', '_' or '.', not starting with '.'", what, name, MaxName)
	}
	return nil
}

// A Scope is a class of operations that a caller may be allowed.
type Scope string

const (
	// ScopeRead reads memory and status, and reports what an agent read.
	ScopeRead Scope = "read"
	// ScopeWrite stores memory and asks whether a call may run.
	ScopeWrite Scope = "write"
	// ScopeOrchestrate speaks for the program around the agent: it reports the
	// person's prompts and fresh contexts. An agent never holds it.
	ScopeOrchestrate Scope = "orchestrate"
	// ScopeApprove makes the person's decisions. An agent never holds it.
	ScopeApprove Scope = "approve"
	// ScopeAdmin manages tokens, keys and whole stores.
	ScopeAdmin Scope = "admin"
)

// Scopes is what a caller holds. No scope implies another.
type Scopes []Scope

// Has reports whether scope is held.
func (s Scopes) Has(scope Scope) bool { return slices.Contains(s, scope) }

// The scopes of the three kinds of local caller.
var (
	AgentScopes  = Scopes{ScopeRead, ScopeWrite}
	HostScopes   = Scopes{ScopeRead, ScopeWrite, ScopeOrchestrate}
	PersonScopes = Scopes{ScopeRead, ScopeWrite, ScopeOrchestrate, ScopeApprove, ScopeAdmin}
)
