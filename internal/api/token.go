package api

import "time"

// Operations on the tokens of a server.
var (
	CreateToken = define[TokenRequest, IssuedToken]("tokens/create", ScopeAdmin, "Make a token with no more rights than the caller's")
	Tokens      = define[TokensRequest, TokensResult]("tokens/list", ScopeAdmin, "List tokens, latest first")
	RevokeToken = define[TokenID, TokensResult]("tokens/revoke", ScopeAdmin, "Revoke a token and all that it made")
	OpenJob     = define[JobRequest, Job]("jobs/open", ScopeOrchestrate, "Start a clean session with a prompt that vouches, and get its worker's token")
	CloseJob    = define[TokenID, Empty]("jobs/close", ScopeOrchestrate, "Revoke the token of a job that the caller opened")
)

// ScopeMetrics reads a server's metrics, which count every tenant's requests.
const ScopeMetrics Scope = "metrics"

// AllScopes lists what a token can hold.
func AllScopes() Scopes {
	return Scopes{ScopeRead, ScopeWrite, ScopeOrchestrate, ScopeApprove, ScopeAdmin, ScopeMetrics}
}

// A Token is what a bearer may do. The secret is not part of it.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name,omitzero"`
	Tenant  string    `json:"tenant"`
	Agent   string    `json:"agent,omitzero"`
	Scopes  Scopes    `json:"scopes"`
	Ceiling Trust     `json:"ceiling"`
	Rate    int64     `json:"rate"`            // requests a second, at each server
	Quota   int64     `json:"quota"`           // bytes a day, in requests that need the write scope
	Parent  string    `json:"parent,omitzero"` // the token that made it
	Job     bool      `json:"job,omitzero"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Revoked time.Time `json:"revoked,omitzero"`
}

// TokenRequest describes a token of the caller's tenant. What is left out takes
// its default, or the limit of the caller's own token if that is lower.
type TokenRequest struct {
	Name    string `json:"name,omitzero"`
	Agent   string `json:"agent,omitzero"`
	Scopes  Scopes `json:"scopes,omitzero"`
	Ceiling Trust  `json:"ceiling,omitzero"`
	Seconds int64  `json:"seconds,omitzero"` // until it expires
	Rate    int64  `json:"rate,omitzero"`
	Quota   int64  `json:"quota,omitzero"`
}

// An IssuedToken comes with its secret, which is never shown again.
type IssuedToken struct {
	Token
	Secret string `json:"token"`
}

// TokenID names a token.
type TokenID struct {
	ID string `json:"id"`
}

// TokensRequest selects the live tokens that are not a job's, or with All, every one.
type TokensRequest struct {
	All bool `json:"all,omitzero"`
}

// TokensResult lists tokens.
type TokensResult struct {
	Tokens []Token `json:"tokens"`
}

// JobRequest describes one task for an unattended worker.
type JobRequest struct {
	Prompt  string   `json:"prompt"` // its addresses vouch, so it must hold no untrusted text
	Agent   string   `json:"agent,omitzero"`
	Name    string   `json:"name,omitzero"`
	Seconds int64    `json:"seconds,omitzero"`
	Project *Project `json:"project,omitzero"`
	Inherit []string `json:"inherit,omitzero"` // sessions whose output the worker is given
	// Ceiling is [TrustNone] unless the orchestrator knows that the worker reports
	// all that it reads.
	Ceiling Trust `json:"ceiling,omitzero"`
}

// A Job is a worker's token and the session that it is bound to.
type Job struct {
	IssuedToken
	Session string `json:"session"`
}
