// Package keyring keeps the one key that opens a store: in an owner-only file,
// or in the system's keychain if the person asks.
package keyring

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"memmoat/internal/safefile"
)

// A Key is 256 random bits.
type Key [32]byte

// New returns a random key.
func New() Key {
	var key Key
	_, _ = rand.Read(key[:]) // documented never to fail
	return key
}

// Derive returns an independent key for one purpose.
func (k Key) Derive(purpose string) Key {
	mac := hmac.New(sha256.New, k[:])
	mac.Write([]byte(purpose))
	return Key(mac.Sum(nil))
}

// Path is where the state folder dir keeps its key.
func Path(dir string) string { return filepath.Join(dir, "key") }

// Load reads the key of the state folder dir. A missing one is [fs.ErrNotExist].
func Load(dir string) (Key, error) {
	text, err := safefile.ReadText(Path(dir))
	if account, ok := keychainAccount(text); ok {
		text, err = fromKeychain(account)
	}
	if err != nil {
		return Key{}, err
	}
	raw, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != len(Key{}) {
		return Key{}, fmt.Errorf("the key in %s is damaged: it should be 64 hex digits; put the right key back", Path(dir))
	}
	return Key(raw), nil
}

// File returns what a key file holds for k.
func (k Key) File() []byte { return []byte(hex.EncodeToString(k[:]) + "\n") }

// Create makes the key of a new state folder, or loads the one that another
// process made first.
func Create(dir string) (Key, error) {
	key := New()
	err := safefile.CreatePrivate(Path(dir), key.File())
	if errors.Is(err, fs.ErrExist) {
		return Load(dir)
	}
	return key, err
}
