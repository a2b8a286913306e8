package oauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A Grant is what a login leaves behind. All of it is secret.
type Grant struct {
	Resource     string    `json:"resource"`
	TokenURL     string    `json:"token_url"`
	ClientID     string    `json:"client_id"`
	ClientSecret string    `json:"client_secret,omitzero"`
	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitzero"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

func (g Grant) with(token *oauth2.Token) Grant {
	g.AccessToken, g.RefreshToken, g.Expiry = token.AccessToken, token.RefreshToken, token.Expiry
	return g
}

func (g Grant) usable(rejected string) bool {
	return g.AccessToken != "" && g.AccessToken != rejected && (g.Expiry.IsZero() || time.Until(g.Expiry) > 10*time.Second)
}

func (g Grant) refresh(ctx context.Context) (Grant, error) {
	// Of the library's flows only this one takes the resource parameter.
	request := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: authStyle(g.ClientSecret),
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}, "resource": {g.Resource}},
	}
	// A rotated refresh token must be saved even if the caller has gone.
	token, err := request.Token(withClient(context.WithoutCancel(ctx)))
	if err != nil {
		return g, tokenError(err)
	}
	return g.with(token), nil
}

func authStyle(secret string) oauth2.AuthStyle {
	if secret == "" {
		return oauth2.AuthStyleInParams
	}
	return oauth2.AuthStyleAutoDetect
}

func withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, client())
}

// tokenError leaves out the issuer's own words, which may reach an agent.
func tokenError(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the authorisation server gave no token (HTTP %d)", refusal.Response.StatusCode)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure
	}
	return errors.New("the authorisation server gave no token")
}

// Tokens returns a function that gives a current access token other than the
// rejected one, or "" if nobody has logged in.
func (k Keeper) Tokens() func(ctx context.Context, rejected string) (string, error) {
	var (
		mu    sync.Mutex
		grant Grant
	)
	return func(ctx context.Context, rejected string) (token string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !grant.usable(rejected) {
			grant, err = k.Load()
		}
		if err != nil || grant.usable(rejected) || grant.RefreshToken == "" {
			return grant.AccessToken, err
		}
		err = k.update(func(stored Grant) (Grant, error) {
			if grant = stored; !grant.usable(rejected) { // else another process was first
				grant, err = grant.refresh(ctx)
			}
			return grant, err
		})
		if err != nil {
			return "", fmt.Errorf("its login could not be renewed: %w: run `memmoat login URL` with its URL", err)
		}
		return grant.AccessToken, nil
	}
}
