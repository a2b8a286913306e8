// Package token makes, checks and revokes the bearer tokens of a server, and
// opens jobs for unattended workers. A token never has more rights, or a longer
// life, than the token that made it.
package token

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/firewall"
	"memmoat/internal/keyring"
	"memmoat/internal/store"
)

// What a token gets unless its request says otherwise.
const (
	DefaultLife  = 90 * 24 * time.Hour
	DefaultRate  = 20_000
	DefaultQuota = 1 << 30
)

const maxLife = 10 * 365 * 24 * time.Hour

// A Service is safe for concurrent use.
type Service struct {
	store    *store.Store
	firewall *firewall.Firewall
	router   *api.Router
	key      keyring.Key
}

// New returns the service for the tokens in db, and offers its operations on r.
func New(db *store.Store, wall *firewall.Firewall, r *api.Router) *Service {
	s := &Service{db, wall, r, db.Secret("tokens")}
	r.Handle(api.CreateToken, s.create)
	r.Handle(api.Tokens, s.list)
	r.Handle(api.RevokeToken, s.revoke)
	r.Handle(api.OpenJob, s.openJob)
	r.Handle(api.CloseJob, s.closeJob)
	return s
}

func (s *Service) create(ctx context.Context, caller api.Caller, req api.TokenRequest) (api.IssuedToken, error) {
	t, err := s.derive(ctx, caller, req)
	if err != nil {
		return api.IssuedToken{}, err
	}
	issued, err := s.issue(ctx, t)
	if err != nil {
		return api.IssuedToken{}, err
	}
	detail := fmt.Sprintf("%q for agent %q with %v, by %s", t.Name, t.Agent, t.Scopes, cmp.Or(t.Parent, "the operator"))
	return issued, s.firewall.RecordNow(caller, api.Record{Kind: api.RecordDecision, Subject: "token " + t.ID, Outcome: "created", Detail: detail})
}

// IssueOwn makes the token of one of memmoat's own processes, in place of the
// last with that id. Its sessions, and so their taint, carry on.
func (s *Service) IssueOwn(ctx context.Context, caller api.Caller, id string) (api.IssuedToken, error) {
	t, err := s.derive(ctx, caller, api.TokenRequest{Name: id, Agent: caller.Agent, Scopes: caller.Scopes, Seconds: int64(maxLife.Seconds())})
	if err != nil {
		return api.IssuedToken{}, err
	}
	t.ID = id
	return s.issue(ctx, t)
}

func (s *Service) issue(ctx context.Context, t api.Token) (api.IssuedToken, error) {
	secret := s.newSecret(t)
	if err := s.store.Tenant(t.Tenant).SaveToken(ctx, store.Token{Token: t, Hash: hash(secret)}); err != nil {
		return api.IssuedToken{}, err
	}
	return api.IssuedToken{Token: t, Secret: secret}, nil
}

// derive returns the token that req describes, within the caller's own rights.
func (s *Service) derive(ctx context.Context, caller api.Caller, req api.TokenRequest) (api.Token, error) {
	if len(req.Scopes) == 0 {
		req.Scopes = api.AgentScopes
	}
	if err := check(req); err != nil {
		return api.Token{}, err
	}
	now := time.Now()
	parent := api.Token{Scopes: api.AllScopes(), Rate: math.MaxInt64, Quota: math.MaxInt64, Expires: now.Add(maxLife)} // the operator
	if id := idOf(caller); id != "" {
		stored, err := s.store.Tenant(caller.Tenant).Token(ctx, id)
		if err != nil {
			return api.Token{}, err
		}
		parent = stored.Token
	}
	for _, scope := range req.Scopes {
		if !parent.Scopes.Has(scope) {
			return api.Token{}, api.Errorf(api.Denied, "token %s cannot hand on the %s scope, which it does not have", parent.ID, scope)
		}
	}
	if parent.Agent != "" && cmp.Or(req.Agent, parent.Agent) != parent.Agent {
		return api.Token{}, api.Errorf(api.Denied, "token %s belongs to agent %s, and cannot speak for another", parent.ID, parent.Agent)
	}
	life := cmp.Or(time.Duration(req.Seconds)*time.Second, DefaultLife)
	return api.Token{
		ID: "t" + strings.ToLower(rand.Text()[:11]), Name: req.Name, Tenant: caller.Tenant, Agent: cmp.Or(req.Agent, parent.Agent),
		Scopes:  slices.DeleteFunc(api.AllScopes(), func(scope api.Scope) bool { return !req.Scopes.Has(scope) }),
		Ceiling: cmp.Or(req.Ceiling, api.TrustUser).AtMost(parent.Ceiling),
		Rate:    min(cmp.Or(req.Rate, DefaultRate), parent.Rate), Quota: min(cmp.Or(req.Quota, DefaultQuota), parent.Quota),
		Parent: parent.ID, Created: now, Expires: now.Add(min(life, parent.Expires.Sub(now))),
	}, nil
}

func check(req api.TokenRequest) error {
	for _, scope := range req.Scopes {
		if !api.AllScopes().Has(scope) {
			return api.Errorf(api.Invalid, "there is no scope %.40q: use some of %v", scope, api.AllScopes())
		}
	}
	switch {
	case !slices.Contains([]api.Trust{"", api.TrustUser, api.TrustAgent, api.TrustNone}, req.Ceiling):
		return api.Errorf(api.Invalid, "there is no trust %.40q: the ceiling is user, agent or untrusted", req.Ceiling)
	case req.Seconds < 0 || req.Seconds > int64(maxLife.Seconds()):
		return api.Errorf(api.Invalid, "a token lasts from a second to ten years")
	case req.Rate < 0 || req.Quota < 0:
		return api.Errorf(api.Invalid, "a rate or quota cannot be negative")
	case len(req.Name) > api.MaxName:
		return api.Errorf(api.Invalid, "a token's name has at most %d bytes", api.MaxName)
	case req.Agent != "":
		return api.CheckName("agent", req.Agent)
	}
	return nil
}

func (s *Service) list(ctx context.Context, caller api.Caller, req api.TokensRequest) (api.TokensResult, error) {
	tokens, err := s.store.Tenant(caller.Tenant).Tokens(ctx)
	return public(slices.DeleteFunc(tokens, func(t store.Token) bool {
		return !req.All && (t.Job || !t.Revoked.IsZero() || time.Now().After(t.Expires))
	})), err
}

func public(tokens []store.Token) (result api.TokensResult) {
	for _, t := range tokens {
		result.Tokens = append(result.Tokens, t.Token)
	}
	return result
}

func (s *Service) revoke(ctx context.Context, caller api.Caller, req api.TokenID) (api.TokensResult, error) {
	if claim, err := s.Parse(req.ID); err == nil {
		if claim.Tenant != caller.Tenant {
			return api.TokensResult{}, api.Errorf(api.NotFound, "that token belongs to tenant %s: revoke it on the server's machine, with --tenant %[1]s", claim.Tenant)
		}
		req.ID = claim.id // whoever finds a leaked token has its text, not its id
	}
	revoked, err := s.store.Tenant(caller.Tenant).RevokeToken(ctx, req.ID, time.Now())
	if err != nil || len(revoked) == 0 {
		return api.TokensResult{}, err
	}
	detail := fmt.Sprintf("with %d that it made, by %s", len(revoked)-1, cmp.Or(idOf(caller), "the operator"))
	return public(revoked), s.firewall.RecordNow(caller, api.Record{Kind: api.RecordDecision, Subject: "token " + req.ID, Outcome: "revoked", Detail: detail})
}
