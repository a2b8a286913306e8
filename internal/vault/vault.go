// Package vault keeps providers' keys and settings encrypted in the state
// folder. Each entry is a file of its own, so writers never lose each other's work.
package vault

import (
	"crypto/cipher"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"memmoat/internal/safefile"
)

// MaxValue is the size of the largest value, in bytes.
const MaxValue = 64 << 10

const maxName, suffix = 128, ".enc"

// A Vault is a folder of sealed entries.
type Vault struct {
	Dir string
	// Cipher is called only when there is something to seal or open.
	Cipher func() (cipher.AEAD, error)
}

// Get returns the value of an entry, or an empty string if there is none.
func (v Vault) Get(name string) (string, error) {
	path, err := v.path(name)
	if err != nil {
		return "", nil //nolint:nilerr // nothing can be stored under such a name
	}
	sealed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	aead, err := v.Cipher()
	if err != nil {
		return "", err
	}
	value, err := aead.Open(nil, nil, sealed, []byte(filepath.Base(path)))
	if err != nil {
		return "", fmt.Errorf("the vault's %s is damaged or was sealed with another key: run `memmoat vault set %[1]s`", name)
	}
	return string(value), nil
}

// Set stores a value, without the white space around it.
func (v Vault) Set(name, value string) error {
	path, err := v.path(name)
	if err != nil {
		return err
	}
	if value = strings.TrimSpace(value); value == "" || len(value) > MaxValue {
		return fmt.Errorf("the value must have 1 to %d bytes; nothing was stored", MaxValue)
	}
	aead, err := v.Cipher()
	if err != nil {
		return err
	}
	if err := safefile.MkdirPrivate(v.Dir); err != nil {
		return err
	}
	// The name is authenticated, so that one entry cannot be copied over another.
	return safefile.WritePrivate(path, aead.Seal(nil, nil, []byte(value), []byte(filepath.Base(path))))
}

// Delete removes an entry.
func (v Vault) Delete(name string) error {
	path, err := v.path(name)
	if err != nil {
		return err
	}
	if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the vault has no %s", strings.ToUpper(name))
	}
	return err
}

// Names lists the entries in order.
func (v Vault) Names() ([]string, error) {
	files, err := os.ReadDir(v.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), suffix); ok && CheckName(name) == nil {
			names = append(names, name)
		}
	}
	return names, nil
}

// CheckName accepts what could name an environment variable. Its error does not
// repeat the name, which may be a key given in the wrong place.
func CheckName(name string) error {
	odd := func(r rune) bool { return r != '_' && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	if name == "" || len(name) > maxName || strings.ContainsFunc(strings.ToUpper(name), odd) {
		return errors.New("a vault entry is named like an environment variable, such as OPENAI_API_KEY")
	}
	return nil
}

func (v Vault) path(name string) (string, error) {
	return filepath.Join(v.Dir, strings.ToUpper(name)+suffix), CheckName(name)
}
