package oauth

import (
	"cmp"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"memmoat/internal/safefile"
	"memmoat/internal/vault"
)

// A Keeper keeps one server's grant in the vault, for every process that
// talks to the server.
type Keeper struct {
	vault vault.Vault
	entry string
}

// Keep returns the keeper for the server at a URL.
func Keep(in vault.Vault, server string) Keeper {
	if u, err := url.Parse(server); err == nil {
		server = strings.ToLower(origin(u)) + path(u)
	}
	return Keeper{in, fmt.Sprintf("MCP_LOGIN_%.8X", sha256.Sum256([]byte(server)))}
}

// Load returns the zero Grant if nobody has logged in.
func (k Keeper) Load() (grant Grant, err error) {
	text, err := k.vault.Get(k.entry)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &grant)
	}
	return grant, err
}

// Save replaces the grant.
func (k Keeper) Save(grant Grant) error {
	text, err := json.Marshal(grant)
	if err != nil {
		return err
	}
	return k.vault.Set(k.entry, string(text))
}

// Forget removes the grant.
func (k Keeper) Forget() error {
	if text, err := k.vault.Get(k.entry); err != nil || text == "" {
		return cmp.Or(err, errors.New("you are not signed in to that server"))
	}
	return k.vault.Delete(k.entry)
}

// update changes the grant while no other process does: a refresh token may
// be good for one use only.
func (k Keeper) update(change func(Grant) (Grant, error)) error {
	lock, err := safefile.Lock(filepath.Join(k.vault.Dir, "login.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	grant, err := k.Load()
	if err == nil {
		grant, err = change(grant)
	}
	if err != nil {
		return err
	}
	return k.Save(grant)
}
