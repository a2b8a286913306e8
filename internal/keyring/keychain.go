package keyring

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	keychain "github.com/zalando/go-keyring"

	"memmoat/internal/safefile"
)

// While the key is in the keychain, the key file holds this and its account there.
const keychainPrefix = "keychain:"

const service = "memmoat"

func keychainAccount(file string) (string, bool) {
	return strings.CutPrefix(strings.TrimSpace(file), keychainPrefix)
}

func fromKeychain(account string) (string, error) {
	text, err := keychain.Get(service, account)
	if err != nil {
		// Not wrapped: a keychain that is out of reach must never pass for a missing key.
		return "", fmt.Errorf("the key is in the system's keychain (service %s, account %s), which says: %s. Unlock it, or restore a backup", service, account, err.Error())
	}
	return text, nil
}

// InKeychain reports whether the key of the state folder dir is in the system's keychain.
func InKeychain(dir string) bool {
	file, _ := safefile.ReadText(Path(dir))
	_, ok := keychainAccount(file)
	return ok
}

func stagedPath(dir string) string { return Path(dir) + ".next" }

// Stage durably puts key beside the folder's present one, for [Promote] or [Discard].
func Stage(dir string, key Key, inKeychain bool) error {
	file := key.File()
	if inKeychain {
		account := rand.Text()
		if err := keychain.Set(service, account, strings.TrimSpace(string(file))); err != nil {
			return fmt.Errorf("the system's keychain did not take the key, so nothing has changed: %w", err)
		}
		if _, err := fromKeychain(account); err != nil {
			return err
		}
		file = []byte(keychainPrefix + account + "\n")
	}
	return safefile.WritePrivate(stagedPath(dir), file)
}

// Promote makes the staged key, if there is one, the folder's key.
func Promote(dir string) error {
	if _, err := os.Stat(stagedPath(dir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	old, _ := safefile.ReadText(Path(dir))
	if err := safefile.Rename(stagedPath(dir), Path(dir)); err != nil {
		return err
	}
	dropFromKeychain(old)
	return nil
}

// Discard drops the staged key, if there is one.
func Discard(dir string) error {
	staged, err := safefile.ReadText(stagedPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	dropFromKeychain(staged)
	return os.Remove(stagedPath(dir))
}

func dropFromKeychain(file string) {
	if account, ok := keychainAccount(file); ok {
		_ = keychain.Delete(service, account) // an entry that stays behind opens nothing in the folder
	}
}
