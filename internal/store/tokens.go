package store

import (
	"context"
	"slices"
	"time"

	"memmoat/internal/api"
)

// A Token is kept with the hash of its secret.
type Token struct {
	api.Token
	Hash []byte `json:"hash"`
}

// keptTokens is how long a token is still listed after it would have expired.
const keptTokens = 7 * 24 * time.Hour

func (t Tenant) tokens(tx *tx, where string, args ...any) ([]Token, error) {
	return t.sealedRows[Token]("tokens", tx.query("SELECT id, body, seal FROM tokens WHERE tenant = ? "+where, append([]any{t.name}, args...)...))
}

func (t Tenant) token(tx *tx, id string) (Token, error) {
	tokens, err := t.tokens(tx, "AND id = ?", id)
	if err != nil {
		return Token{}, err
	}
	if len(tokens) == 0 {
		return Token{}, api.Errorf(api.NotFound, "tenant %s has no token %.12q: `memmoat token list` gives their ids", t.name, id)
	}
	return tokens[0], nil
}

func (t Tenant) saveToken(tx *tx, token Token) error {
	body, err := encode(token)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO tokens (tenant, id, parent, expires, body, seal, day, spent) VALUES (?, ?, ?, ?, ?, ?, 0, 0)
		ON CONFLICT (tenant, id) DO UPDATE SET expires = excluded.expires, body = excluded.body, seal = excluded.seal`,
		t.name, token.ID, token.Parent, stamp(token.Expires), body, t.seal("tokens", token.ID, body))
}

// Token returns one token, whether or not it is live.
func (t Tenant) Token(ctx context.Context, id string) (Token, error) {
	return t.peekOnce(ctx, question{table: "tokens", name: id}, func(tx *tx) (Token, int, error) {
		token, err := t.token(tx, id)
		return token, 0, err
	})
}

// Tokens lists the tenant's tokens, latest first.
func (t Tenant) Tokens(ctx context.Context) (tokens []Token, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		tokens, err = t.tokens(tx, "")
		return err
	})
	slices.SortFunc(tokens, func(a, b Token) int { return b.Created.Compare(a.Created) })
	return tokens, err
}

// SaveToken durably stores a token, unless its parent has been revoked meanwhile.
func (t Tenant) SaveToken(ctx context.Context, token Token) error {
	return t.write(ctx, synced, func(tx *tx) error {
		if token.Parent != "" {
			parent, err := t.token(tx, token.Parent)
			if err != nil {
				return err
			}
			if !parent.Revoked.IsZero() {
				return api.Errorf(api.Unauthenticated, "token %s was revoked", parent.ID)
			}
		}
		if err := tx.exec("DELETE FROM tokens WHERE tenant = ? AND expires < ?", t.name, stamp(token.Created.Add(-keptTokens))); err != nil {
			return err
		}
		return t.saveToken(tx, token)
	})
}

// RevokeToken durably revokes a token and all that descend from it, and returns
// those that had not been revoked before.
func (t Tenant) RevokeToken(ctx context.Context, id string, now time.Time) (revoked []Token, err error) {
	err = t.write(ctx, synced, func(tx *tx) error {
		first, err := t.token(tx, id)
		if err != nil {
			return err
		}
		for queue := []Token{first}; len(queue) > 0; queue = queue[1:] {
			token := queue[0]
			if !token.Revoked.IsZero() {
				continue
			}
			token.Revoked = now
			if err := t.saveToken(tx, token); err != nil {
				return err
			}
			children, err := t.tokens(tx, "AND parent = ?", token.ID)
			if err != nil {
				return err
			}
			revoked, queue = append(revoked, token), append(queue, children...)
		}
		return nil
	})
	return revoked, err
}

// DrawQuota takes up to most bytes from what is left of a token's quota for a
// day, or nothing if fewer than least are left.
func (t Tenant) DrawQuota(ctx context.Context, token api.Token, day, least, most int64) (drawn int64, err error) {
	err = t.write(ctx, committed, func(tx *tx) error {
		var spent int64
		// A server whose clock lags must not start the day again.
		if _, err := tx.query("SELECT spent, day FROM tokens WHERE tenant = ? AND id = ? AND day >= ?", t.name, token.ID, day).into(&spent, &day); err != nil {
			return err
		}
		if token.Quota-spent < least {
			return nil
		}
		drawn = min(most, token.Quota-spent)
		return tx.exec("UPDATE tokens SET day = ?, spent = ? WHERE tenant = ? AND id = ?", day, spent+drawn, t.name, token.ID)
	})
	return drawn, err
}

// Ping fails unless the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.Tenant("").peek(ctx, func(tx *tx) error {
		var version int
		_, err := tx.query("SELECT version FROM meta").into(&version)
		return err
	})
}
