package token

import (
	"slices"
	"strings"

	"memmoat/internal/api"
)

// sessionPrefix, a token's id and perhaps "/" and a name make a caller's session.
const sessionPrefix = "token:"

// A Bearer is what a request says of itself, beyond its token.
type Bearer struct {
	Session  string
	Scopes   api.Scopes // if not nil, it wants no more than these
	State    string     // naming it can only protect more
	Confined bool       // and so can this
	Person   bool
}

// Caller is who is asking when b presents t. Only an orchestrator can name a
// session, so a worker's taint follows its token; and only an approver who says
// so is the person.
func Caller(t api.Token, b Bearer) api.Caller {
	caller := api.Caller{
		Tenant: t.Tenant, Agent: t.Agent, Session: sessionPrefix + t.ID, Client: t.Name, State: b.State, Confined: b.Confined,
		Scopes: t.Scopes, Ceiling: t.Ceiling, Worker: !t.Scopes.Has(api.ScopeOrchestrate),
	}
	if b.Scopes != nil {
		caller.Scopes = slices.DeleteFunc(slices.Clone(t.Scopes), func(scope api.Scope) bool { return !b.Scopes.Has(scope) })
	}
	switch {
	case b.Person && caller.Scopes.Has(api.ScopeApprove):
		caller.Person, caller.Worker = true, false
		caller.Session += "//person"
	case b.Session != "" && !caller.Worker:
		caller.Session += "/" + strings.ReplaceAll(b.Session, "/", "%2F")
	}
	return caller
}

// idOf returns the id of the caller's token, or "" for a caller on this machine.
func idOf(caller api.Caller) string {
	session, ok := strings.CutPrefix(caller.Session, sessionPrefix)
	if !ok {
		return ""
	}
	id, _, _ := strings.Cut(session, "/")
	return id
}
