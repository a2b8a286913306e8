package ui

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"strings"
	"sync"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/server"
)

const (
	// inviteLife is short, since a link passes through a command line on its way to the browser.
	inviteLife = 5 * time.Minute
	loginLife  = 12 * time.Hour
)

// logins trades single-use codes for bearer tokens. A cookie would not do: browsers
// send it to every port of localhost, and with requests that other pages make.
type logins struct {
	mu      sync.Mutex
	secrets map[secret]time.Time // until when each is good
}

// A secret is looked up by its hash, so that timing tells nothing of it.
type secret struct {
	isToken bool
	hash    [sha256.Size]byte
}

func secretOf(isToken bool, text string) secret { return secret{isToken, sha256.Sum256([]byte(text))} }

func (l *logins) issue(isToken bool, life time.Duration) string {
	text := rand.Text() + rand.Text()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.secrets == nil {
		l.secrets = map[secret]time.Time{}
	}
	l.secrets[secretOf(isToken, text)] = time.Now().Add(life)
	return text
}

// check uses a code up, and leaves a token.
func (l *logins) check(s secret) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := l.secrets[s]
	if !s.isToken {
		delete(l.secrets, s)
	}
	return time.Now().Before(until)
}

func (l *logins) invite() string { return l.issue(false, inviteLife) }

func (l *logins) redeem(code string) (token string, err error) {
	if !l.check(secretOf(false, code)) {
		return "", api.Errorf(api.Unauthenticated, "this link has been used or has expired")
	}
	return l.issue(true, loginLife), nil
}

func (l *logins) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !l.check(secretOf(true, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))) {
			server.WriteError(w, api.Errorf(api.Unauthenticated, "this tab is not logged in"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
