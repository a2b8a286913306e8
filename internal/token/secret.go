package token

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/keyring"
)

// A token's text is mmt_<secret><tag>_<id>_<tenant>. The secret is 256 random
// bits. The tag shows that this store made it, so that a stranger can neither
// cause work in the database nor take a tenant's turns.
const (
	prefix     = "mmt"
	secretSize = 64 // hex digits
	tagSize    = 16
)

func (s *Service) newSecret(t api.Token) string {
	random := keyring.New()
	secret := hex.EncodeToString(random[:])
	return strings.Join([]string{prefix, secret + s.tag(secret, t.ID, t.Tenant), t.ID, t.Tenant}, "_")
}

func (s *Service) tag(secret, id, tenant string) string {
	mac := hmac.New(sha256.New, s.key[:])
	mac.Write([]byte(secret + "_" + id + "_" + tenant))
	return hex.EncodeToString(mac.Sum(nil)[:tagSize/2])
}

func hash(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

// A Claim is a token that this store once made. It may since have been revoked.
type Claim struct {
	Tenant   string
	id, text string
}

func errUnknown() error {
	return api.Errorf(api.Unauthenticated, "this is not one of this server's tokens: check that all of it was copied, or make one with `memmoat token create`")
}

// Parse checks a token's text, without using the store.
func (s *Service) Parse(text string) (Claim, error) {
	parts := strings.SplitN(text, "_", 4)
	if len(parts) != 4 || parts[0] != prefix || len(parts[1]) != secretSize+tagSize {
		return Claim{}, errUnknown()
	}
	secret, tag, id, tenant := parts[1][:secretSize], parts[1][secretSize:], parts[2], parts[3]
	if !hmac.Equal([]byte(tag), []byte(s.tag(secret, id, tenant))) {
		return Claim{}, errUnknown()
	}
	return Claim{tenant, id, text}, nil
}

// Verify returns the token if it is live. It asks the store each time, so that
// revoking takes effect at once on every server.
func (s *Service) Verify(ctx context.Context, claim Claim) (api.Token, error) {
	t, err := s.store.Tenant(claim.Tenant).Token(ctx, claim.id)
	switch {
	case err != nil && api.CodeOf(err) != api.NotFound:
		return api.Token{}, err
	case subtle.ConstantTimeCompare(t.Hash, hash(claim.text)) != 1:
		return api.Token{}, errUnknown()
	case !t.Revoked.IsZero():
		return api.Token{}, api.Errorf(api.Unauthenticated, "token %s was revoked: ask for a new one", t.ID)
	case !time.Now().Before(t.Expires):
		return api.Token{}, api.Errorf(api.Unauthenticated, "token %s expired at %s: ask for a new one", t.ID, t.Expires.UTC().Format(time.RFC3339))
	}
	return t.Token, nil
}
