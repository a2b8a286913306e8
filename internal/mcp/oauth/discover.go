package oauth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"memmoat/internal/remote"
)

// authority is an authorisation server's metadata (RFC 8414).
type authority struct {
	Issuer       string   `json:"issuer"`
	AuthURL      string   `json:"authorization_endpoint"`
	TokenURL     string   `json:"token_endpoint"`
	RegisterURL  string   `json:"registration_endpoint"`
	Challenges   []string `json:"code_challenge_methods_supported"`
	Scopes       []string `json:"scopes_supported"`
	StatesIssuer bool     `json:"authorization_response_iss_parameter_supported"`
}

// protection is a protected resource's metadata (RFC 9728).
type protection struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// client follows no redirect: each could lead from a checked URL to any other.
func client() *http.Client {
	return &http.Client{
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// secure parses a URL that credentials may be sent to. Plain HTTP is for
// loopback, and only a server on loopback may point there.
func secure(raw string, server *url.URL) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return nil, fmt.Errorf("%.200q is not a URL", raw)
	}
	local := remote.IsLoopback(u.Hostname())
	if local && server != nil && !remote.IsLoopback(server.Hostname()) {
		return nil, fmt.Errorf("a remote server may not point to %.200q", raw)
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !local) {
		return nil, fmt.Errorf("%.200q must use https", raw)
	}
	return u, nil
}

// exchangeJSON gets target, or posts body to it, and decodes the answer.
func exchangeJSON(ctx context.Context, target string, body []byte, answer any) error {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	response, err := send(ctx, method, target, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered HTTP %d", target, response.StatusCode)
	}
	return json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), answer)
}

func send(ctx context.Context, method, target string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json, text/event-stream")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return client().Do(request)
}

// challenge returns the parameters with which the server refuses a stranger.
func challenge(ctx context.Context, server *url.URL) (map[string]string, error) {
	response, err := send(ctx, http.MethodPost, server.String(), []byte(`{"jsonrpc":"2.0","id":0,"method":"ping"}`))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	params := map[string]string{}
	header := strings.Join(response.Header.Values("WWW-Authenticate"), ",")
	for _, match := range regexp.MustCompile(`(\w+)=(?:"([^"]*)"|([^\s,]+))`).FindAllStringSubmatch(header, -1) {
		params[strings.ToLower(match[1])] = match[2] + match[3]
	}
	return params, nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

func path(u *url.URL) string { return strings.TrimSuffix(u.EscapedPath(), "/") }

// findProtection learns who issues tokens for the server, and for what.
func findProtection(ctx context.Context, server *url.URL) (protection, error) {
	params, err := challenge(ctx, server)
	if err != nil {
		return protection{}, err
	}
	root := origin(server) + "/.well-known/oauth-protected-resource"
	// Revision 2025-03-26 has no such metadata: the server is its own issuer.
	found := protection{Resource: origin(server) + path(server), Issuers: []string{origin(server)}}
	for _, place := range []string{cmp.Or(params["resource_metadata"], root+path(server)), root} {
		if _, err := secure(place, server); err != nil {
			return protection{}, err
		}
		var p protection
		if exchangeJSON(ctx, place, nil, &p) == nil && len(p.Issuers) > 0 {
			found = p
			break
		}
	}
	// A server that names another resource is asking for that one's token.
	resource, err := url.Parse(found.Resource)
	if err != nil || origin(resource) != origin(server) || !strings.HasPrefix(path(server)+"/", path(resource)+"/") {
		return protection{}, fmt.Errorf("the server asks for a token for %.200q, which is not its own URL", found.Resource)
	}
	if scope := params["scope"]; scope != "" {
		found.Scopes = strings.Fields(scope)
	}
	return found, nil
}

func findAuthority(ctx context.Context, name string, server *url.URL) (authority, error) {
	issuer, err := secure(name, server)
	if err != nil {
		return authority{}, err
	}
	for _, place := range []string{
		origin(issuer) + "/.well-known/oauth-authorization-server" + path(issuer),
		origin(issuer) + "/.well-known/openid-configuration" + path(issuer),
		origin(issuer) + path(issuer) + "/.well-known/openid-configuration",
	} {
		var a authority
		if exchangeJSON(ctx, place, nil, &a) == nil && a.AuthURL != "" {
			return a, a.check(name, server)
		}
	}
	return authority{}, fmt.Errorf("%.200q publishes no OAuth metadata: if the server takes a fixed token, give it with --header-env", name)
}

func (a authority) check(issuer string, server *url.URL) error {
	if strings.TrimSuffix(a.Issuer, "/") != strings.TrimSuffix(issuer, "/") {
		return fmt.Errorf("the metadata of %.200q is for another issuer, %.200q", issuer, a.Issuer)
	}
	if !slices.Contains(a.Challenges, "S256") {
		return errors.New("the authorisation server does not offer PKCE with S256, which MCP requires")
	}
	for _, endpoint := range []string{a.AuthURL, a.TokenURL, cmp.Or(a.RegisterURL, a.TokenURL)} {
		if _, err := secure(endpoint, server); err != nil {
			return err
		}
	}
	return nil
}
