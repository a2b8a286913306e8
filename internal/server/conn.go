package server

import (
	"context"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/token"
)

const maxSessionName = 512

func (s *Server) connect(r *http.Request) (api.Conn, error) {
	bearer := token.Bearer{Session: r.Header.Get(api.HeaderSession)}
	bearer.Person, _ = strconv.ParseBool(r.Header.Get(api.HeaderPerson)) // anything else says no
	bearer.Confined, _ = strconv.ParseBool(r.Header.Get(api.HeaderConfined))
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
