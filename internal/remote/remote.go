// Package remote reaches a core in another process, over HTTP or a Unix socket.
// Whatever keeps an answer from arriving is an [api.Unavailable] error, so that
// adapters hold.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/safefile"
)

const (
	connectWait = 5 * time.Second
	agentWait   = 30 * time.Second // clients give up on a call after 60
	personWait  = 30 * time.Minute // the person may ask for work on a whole store
	idleLife    = time.Minute      // shorter than the server's, so that it never closes first
)

// A Backend is a core elsewhere. It connects on first use.
type Backend struct {
	server config.Server
	base   string
	client *http.Client
}

// New checks the settings of a server, without reaching it.
func New(server config.Server) (*Backend, error) {
	dialer := &net.Dialer{Timeout: connectWait}
	transport := &http.Transport{
		DialContext: dialer.DialContext, TLSHandshakeTimeout: connectWait,
		IdleConnTimeout: idleLife, MaxIdleConnsPerHost: 64, DisableCompression: true,
	}
	b := &Backend{server: server, base: "http://localhost", client: &http.Client{Transport: transport, CheckRedirect: NoRedirect}}
	if socket, ok := strings.CutPrefix(server.URL, "unix:"); ok {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "unix", socket)
		}
		return b, nil
	}
	if err := CheckURL(server.URL, server.Plaintext); err != nil {
		return nil, fmt.Errorf("the server's address %w", err)
	}
	b.base, transport.Proxy = strings.TrimRight(server.URL, "/"), http.ProxyFromEnvironment
	if server.CA != "" {
		pem, err := safefile.ReadText(server.CA)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, fmt.Errorf("%s holds no PEM certificate", server.CA)
		}
	}
	return b, nil
}

// NoRedirect is an [http.Client.CheckRedirect] for requests that carry secrets.
func NoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// CheckURL refuses a URL that would cross a network in the clear, unless
// plaintext allows it. The error is a predicate, and does not repeat the URL.
func CheckURL(address string, plaintext bool) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("is not a URL such as https://memmoat.example:7437")
	case u.User != nil:
		return errors.New("must not hold a user name or password")
	case u.Scheme == "http" && !plaintext && !IsLoopback(u.Hostname()):
		return errors.New("would cross the network unencrypted: use https, or on a network that you trust set plaintext = true beside it in the config")
	}
	return nil
}

// IsLoopback reports whether host names this machine alone.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Connect returns a connection that describes caller to the server. There, the
// token decides who is calling.
func (b *Backend) Connect(caller api.Caller) api.Conn {
	scopes := make([]string, len(caller.Scopes))
	for i, scope := range caller.Scopes {
		scopes[i] = string(scope)
	}
	c := &conn{Backend: b, scopes: caller.Scopes, wait: agentWait, header: http.Header{
		"Content-Type":    {"application/json"},
		api.HeaderSession: {url.PathEscape(caller.Session)},
		api.HeaderState:   {url.PathEscape(caller.State)},
		api.HeaderScopes:  {strings.Join(scopes, ",")},
	}}
	if caller.Confined {
		c.header.Set(api.HeaderConfined, "true")
	}
	token := b.server.Token
	if caller.Person {
		token, c.wait = cmp.Or(b.server.ApproverToken, token), personWait
		c.header.Set(api.HeaderPerson, "true")
	}
	if token != "" {
		c.header.Set("Authorization", "Bearer "+token)
	}
	return c
}

// Close drops the idle connections.
func (b *Backend) Close() error {
	b.client.CloseIdleConnections()
	return nil
}

type conn struct {
	*Backend
	scopes api.Scopes
	header http.Header
	wait   time.Duration
}

func (c *conn) Invoke(ctx context.Context, op *api.Spec, req, res any) error {
	if !c.scopes.Has(op.Scope) {
		return api.Errorf(api.Denied, "%s needs the %s scope, which this caller does not have", op.Name, op.Scope)
	}
	body, err := json.Marshal(req, api.JSON())
	if err != nil {
		return api.Errorf(api.Invalid, "the request is not valid JSON: %v", err)
	}
	wait := c.wait
	if await, ok := req.(*api.AwaitRequest); ok {
		wait += time.Duration(await.Milliseconds) * time.Millisecond
	}
	status, body, err := c.post(ctx, op.Name, body, wait)
	if err != nil {
		advice := "check that it is running"
		if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
			advice = "name the PEM file of its authority as `ca` under [server], or in MEMMOAT_SERVER_CA"
		}
		return cmp.Or(ctx.Err(), api.Errorf(api.Unavailable, "cannot reach the memmoat server at %s (%v): %s", c.server.URL, err, advice))
	}
	if status == http.StatusOK && json.Unmarshal(body, res, api.JSON()) == nil {
		return nil
	}
	var failure api.Error
	if json.Unmarshal(body, &failure, api.JSON()) != nil || failure.Code == "" {
		return api.Errorf(api.Unavailable, "%s did not answer as a memmoat server does (HTTP %d): check the address", c.server.URL, status)
	}
	if failure.Code == api.Denied && op.Scope == api.ScopeApprove && c.server.ApproverToken == "" {
		failure.Message += ": set approver_token under [server], or MEMMOAT_APPROVER_TOKEN"
	}
	return &failure
}

func (c *conn) post(ctx context.Context, name string, body []byte, wait time.Duration) (status int, _ []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+api.PathPrefix+name, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = c.header
	response, err := c.client.Do(request)
	if err != nil {
		return 0, nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	answer := bytes.NewBuffer(make([]byte, 0, min(response.ContentLength, api.MaxRequestBytes)+bytes.MinRead))
	_, err = answer.ReadFrom(response.Body)
	return response.StatusCode, answer.Bytes(), err
}
