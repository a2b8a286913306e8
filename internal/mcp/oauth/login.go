// Package oauth logs the person in to a remote MCP server, by OAuth 2.1 with
// PKCE as the MCP specification gives it, and keeps the token fresh.
package oauth

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
)

// A Login is one trip through the browser.
type Login struct {
	URL string // of the MCP server
	// ClientID and ClientSecret name a client that the person has registered,
	// with Port in its redirect URL. Without them memmoat registers itself.
	ClientID, ClientSecret string
	Port                   int
	Scopes                 []string         // by default, what the server asks for
	Visit                  func(url string) // shows the person the page to sign in at
}

// Run returns the grant once the person has signed in.
func (l Login) Run(ctx context.Context) (Grant, error) {
	server, err := secure(l.URL, nil)
	if err != nil {
		return Grant{}, err
	}
	protected, err := findProtection(ctx, server)
	if err != nil {
		return Grant{}, err
	}
	issuer, err := findAuthority(ctx, protected.Issuers[0], server)
	if err != nil {
		return Grant{}, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", l.Port))
	if err != nil {
		return Grant{}, err
	}
	defer listener.Close()
	config := &oauth2.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, Scopes: l.scopes(protected, issuer),
		RedirectURL: "http://" + listener.Addr().String() + "/callback",
	}
	if config.ClientID == "" {
		if err := register(ctx, issuer, config); err != nil {
			return Grant{}, err
		}
	}
	config.Endpoint = oauth2.Endpoint{AuthURL: issuer.AuthURL, TokenURL: issuer.TokenURL, AuthStyle: authStyle(config.ClientSecret)}

	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	resource := oauth2.SetAuthURLParam("resource", protected.Resource)
	code, err := awaitCode(ctx, listener, state, issuer, func() {
		l.Visit(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), resource))
	})
	if err != nil {
		return Grant{}, err
	}
	token, err := config.Exchange(withClient(ctx), code, oauth2.VerifierOption(verifier), resource)
	if err != nil {
		return Grant{}, tokenError(err)
	}
	grant := Grant{Resource: protected.Resource, TokenURL: issuer.TokenURL, ClientID: config.ClientID, ClientSecret: config.ClientSecret}
	return grant.with(token), nil
}

func (l Login) scopes(protected protection, issuer authority) []string {
	const offline = "offline_access" // some issuers give no refresh token without it
	switch {
	case len(l.Scopes) > 0:
		return l.Scopes
	case len(protected.Scopes) > 0 && slices.Contains(issuer.Scopes, offline) && !slices.Contains(protected.Scopes, offline):
		return append(protected.Scopes, offline)
	}
	return protected.Scopes
}

// register makes memmoat a public client of the issuer (RFC 7591).
func register(ctx context.Context, issuer authority, config *oauth2.Config) error {
	if issuer.RegisterURL == "" {
		return errors.New("the authorisation server registers no clients by itself: register one there and give --client-id and --port")
	}
	request, err := json.Marshal(map[string]any{
		"client_name": "memmoat", "application_type": "native", "redirect_uris": []string{config.RedirectURL},
		"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"},
		"token_endpoint_auth_method": "none",
	})
	if err != nil {
		return err
	}
	var registered struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	if err := exchangeJSON(ctx, issuer.RegisterURL, request, &registered); err != nil {
		return fmt.Errorf("registering memmoat as a client: %w", err)
	}
	config.ClientID, config.ClientSecret = registered.ID, registered.Secret
	return nil
}

// awaitCode serves the redirect URL until the browser arrives with our state.
func awaitCode(ctx context.Context, listener net.Listener, state string, issuer authority, visit func()) (string, error) {
	arrived := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the login that memmoat is waiting for.", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		const page = "You can close this tab and go back to the terminal.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		_, _ = w.Write([]byte(page))
		_ = http.NewResponseController(w).Flush()
		select {
		case arrived <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	visit()

	select {
	case <-ctx.Done():
		return "", fmt.Errorf("nobody signed in: %w", ctx.Err())
	case answer := <-arrived:
		if (answer.Has("iss") || issuer.StatesIssuer) && answer.Get("iss") != issuer.Issuer {
			return "", errors.New("the answer came from another authorisation server than the one that was asked")
		}
		if answer.Get("code") == "" {
			return "", fmt.Errorf("the login was refused: %.100q %.200q", answer.Get("error"), answer.Get("error_description"))
		}
		return answer.Get("code"), nil
	}
}
