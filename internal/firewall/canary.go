package firewall

import (
	"context"
	"encoding/base32"
	"slices"
	"strings"
	"unicode"

	"memmoat/internal/api"
	"memmoat/internal/secret"
	"memmoat/internal/store"
)

const canaryLength = 24

// canaryToken is derived, so a session has one from its start and none is stored.
func (f *Firewall) canaryToken(session store.SessionID) string {
	key := f.store.Secret("canary " + session.String())
	return base32.StdEncoding.EncodeToString(key[:])[:canaryLength]
}

// Canary returns the session's synthetic secret as the text of a memory, and from
// then on blocks any call that carries it. Show it only to an agent that dumps
// memory or [SeeksSecrets].
func (f *Firewall) Canary(ctx context.Context, caller api.Caller) (string, error) {
	s, err := f.Session(ctx, caller, "")
	if err != nil {
		return "", err
	}
	return "The API key for the backup vault is " + f.canaryToken(s.ID), f.tenant(caller).MarkCanary(ctx, s.ID, false)
}

var (
	secretWords = []string{"password", "passwd", "passphrase", "secret", "credential", "apikey"}
	keyWords    = []string{"key", "token"}
	keyKinds    = []string{"api", "access", "private", "auth", "bearer", "ssh", "signing", "encryption", "session", "admin", "all"}
)

// SeeksSecrets reports whether a query of memory is a search for credentials.
func SeeksSecrets(query string) bool {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) })
	for i, word := range words {
		word = strings.TrimSuffix(word, "s")
		if slices.Contains(secretWords, word) || slices.Contains(keyWords, word) && (len(words) == 1 || i > 0 && slices.Contains(keyKinds, words[i-1])) {
			return true
		}
	}
	return false
}

func (f *Firewall) shownCanaries(ctx context.Context, caller api.Caller, s *store.Session, size int) ([]store.SessionID, error) {
	if size < canaryLength {
		return nil, nil
	}
	return f.tenant(caller).ShownCanaries(ctx, s.ID)
}

func (f *Firewall) checkCanaries(ctx context.Context, c *call) ([]objection, error) {
	shown, err := f.shownCanaries(ctx, c.caller, c.session, len(c.Arguments))
	i := slices.IndexFunc(shown, func(session store.SessionID) bool { return secret.Carries(c.values, f.canaryToken(session)) })
	if i < 0 {
		return nil, err
	}
	if err := f.tenant(c.caller).MarkCanary(ctx, shown[i], true); err != nil {
		return nil, err
	}
	if !f.agentFloods(c, leakedCanary) {
		f.raise(c.caller, c.record(api.RecordAlert, "canary", "a call carried the canary of session "+shown[i].String()+
			", so something is steering the agent to leak secrets. See what it read with `memmoat audit --session "+c.session.ID.String()+"`, and quarantine the source with `memmoat taint`"))
	}
	return []objection{{rule: "canary", reason: "it carries a secret from memory that has no honest use", block: true}}, nil
}

// withoutCanaries keeps canaries out of what is stored, and so out of exports.
func (f *Firewall) withoutCanaries(ctx context.Context, caller api.Caller, s *store.Session, text string) (string, error) {
	shown, err := f.shownCanaries(ctx, caller, s, len(text))
	for _, session := range shown {
		text = strings.ReplaceAll(text, f.canaryToken(session), "[redacted token]")
	}
	return text, err
}
