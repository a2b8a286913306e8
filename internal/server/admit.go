package server

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"memmoat/internal/api"
)

// checkSite refuses what a web page could send: a request from another origin,
// or to a name that the page's owner has pointed at this machine.
func (s *Server) checkSite(r *http.Request) error {
	host := withoutPort(r.Host)
	_, socket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	same := func(name string) bool { return strings.EqualFold(name, host) }
	known := socket || same("localhost") || net.ParseIP(host) != nil || slices.ContainsFunc(s.Hosts, same) ||
		s.Certificate != nil && s.Certificate.current(s.Log).Leaf.VerifyHostname(host) == nil
	if !known {
		return api.Errorf(api.Denied, "this server does not answer to the name %.80q: start it with --host NAME", host)
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	if origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host || site == "cross-site" || site == "same-site" {
		return api.Errorf(api.Denied, "requests from web pages of other origins are refused")
	}
	return nil
}

// hostName takes the name out of NAME, NAME:PORT or a URL.
func hostName(address string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		address = u.Host
	}
	return withoutPort(address)
}

func withoutPort(host string) string {
	return strings.TrimSuffix((&url.URL{Host: host}).Hostname(), ".")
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

func (s *Server) logFailure(ctx context.Context, doing string, err error) {
	if ctx.Err() == nil && s.refusals.Allow() {
		s.Log.Error("failed", "doing", doing, "error", err.Error())
	}
}
