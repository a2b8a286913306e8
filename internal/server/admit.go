package server

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"memmoat/internal/api"
	"memmoat/internal/token"
)

const maxSessionName = 512

// checkSite refuses what a web page could send: a request from another origin,
// or to a name that the page's owner has pointed at this machine.
func (s *Server) checkSite(r *http.Request) error {
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	_, socket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	same := func(name string) bool { return strings.EqualFold(name, host) }
	known := socket || same("localhost") || net.ParseIP(host) != nil || slices.ContainsFunc(s.Hosts, same) ||
		s.Certificate != nil && s.Certificate.current().Leaf.VerifyHostname(host) == nil
	if !known {
		return api.Errorf(api.Denied, "this server does not answer to the name %.80q: start it with --host NAME", host)
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	if origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host || site == "cross-site" || site == "same-site" {
		return api.Errorf(api.Denied, "requests from web pages of other origins are refused")
	}
	return nil
}

// admit finds the request's token and counts the request against its limits.
// The caller calls leave in any case.
func (s *Server) admit(v *visit, r *http.Request) (leave func(), err error) {
	leave = func() {}
	credentials := r.Header.Get("Authorization")
	if credentials == "" && s.NoAuth {
		return s.admitAnybody(v, r)
	}
	scheme, text, _ := strings.Cut(credentials, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return leave, api.Errorf(api.Unauthenticated, "this server needs a token: send `Authorization: Bearer TOKEN`, or set MEMMOAT_TOKEN")
	}
	claim, err := s.core.Tokens.Parse(strings.TrimSpace(text))
	if err != nil {
		return leave, err
	}
	lane := s.limits.lane(claim.Tenant)
	if leave, err = lane.enter(r); err != nil {
		return leave, err
	}
	err = lane.inTurn(r.Context(), func() (err error) {
		v.token, err = s.core.Tokens.Verify(r.Context(), claim)
		return err
	})
	if api.CodeOf(err) == api.Unavailable {
		s.logFailure(r.Context(), "checking a token", err)
		err = errStore
	}
	if err != nil {
		return leave, err
	}
	return leave, s.limits.pace(v.token)
}

// admitAnybody refuses what a proxy has brought from another machine.
func (s *Server) admitAnybody(v *visit, r *http.Request) (leave func(), err error) {
	if r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != "" {
		return func() {}, api.Errorf(api.Unauthenticated, "a request that came through a proxy needs a token")
	}
	v.token = api.Token{ID: anybody, Tenant: s.core.Config.Tenant, Agent: s.core.Config.Agent, Scopes: api.AgentScopes, Ceiling: api.TrustNone}
	return s.limits.lane(v.token.Tenant).enter(r)
}

// anybody stands for the id of a request's token when it has none.
const anybody = "no-auth"

func (s *Server) connect(r *http.Request) (api.Conn, error) {
	bearer := token.Bearer{Session: r.Header.Get(api.HeaderSession)}
	bearer.Person, _ = strconv.ParseBool(r.Header.Get(api.HeaderPerson)) // anything else says no
	bearer.State, _ = url.PathUnescape(r.Header.Get(api.HeaderState))
	if len(bearer.Session) > maxSessionName {
		return nil, api.Errorf(api.Invalid, "%s has at most %d bytes", api.HeaderSession, maxSessionName)
	}
	for scope := range strings.SplitSeq(r.Header.Get(api.HeaderScopes), ",") {
		if scope = strings.TrimSpace(scope); scope != "" {
			bearer.Scopes = append(bearer.Scopes, api.Scope(scope))
		}
	}
	return s.connection(visitOf(r).token, bearer), nil
}

// connectAgent is for MCP, where it is a model that calls, whatever the token could do.
func (s *Server) connectAgent(r *http.Request) (api.Conn, error) {
	return s.connection(visitOf(r).token, token.Bearer{Scopes: api.AgentScopes}), nil
}

func (s *Server) connection(t api.Token, bearer token.Bearer) api.Conn {
	return &conn{s, t, s.core.Connect(token.Caller(t, bearer))}
}

// A conn runs a token's operations in its tenant's turn, within its quota.
type conn struct {
	*Server
	token api.Token
	inner api.Conn
}

func (c *conn) Invoke(ctx context.Context, op *api.Spec, req, res any) error {
	started := time.Now()
	err := c.invoke(ctx, op, req, res)
	c.metrics.operation(c.token.Tenant, op.Name, api.CodeOf(err), time.Since(started))
	if verdict, ok := res.(*api.Verdict); ok && err == nil {
		c.metrics.count(callsTotal, c.token.Tenant, string(verdict.Decision))
	}
	if api.CodeOf(err) == api.Unavailable {
		c.logFailure(ctx, op.Name, err)
	}
	return err
}

func (c *conn) invoke(ctx context.Context, op *api.Spec, req, res any) error {
	if op == api.AwaitGate.Spec { // which only waits
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.stopping, cancel)()
		return c.inner.Invoke(ctx, op, req, res)
	}
	return c.limits.lane(c.token.Tenant).inTurn(ctx, func() error {
		if op.Scope == api.ScopeWrite && c.token.Scopes.Has(op.Scope) && c.token.ID != anybody {
			var size byteCount
			if err := json.MarshalWrite(&size, req, api.JSON()); err != nil {
				return api.Errorf(api.Invalid, "the request is not valid JSON: %v", err)
			}
			if err := c.limits.spend(ctx, c.token, int64(size)); err != nil {
				return err
			}
		}
		return c.inner.Invoke(ctx, op, req, res)
	})
}

type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

func (s *Server) logFailure(ctx context.Context, doing string, err error) {
	if ctx.Err() == nil && s.refusals.Allow() {
		s.Log.Error("failed", "doing", doing, "error", err.Error())
	}
}
