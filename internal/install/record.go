package install

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/safefile"
)

// A record is what uninstall needs of one file. It lies outside the encrypted
// store, so that a lost key never stands between a person and their config.
type record struct {
	Client   string `json:"client"`
	Path     string `json:"path"`
	Original []byte `json:"original"`
	Created  bool   `json:"created"` // there was no such file
	Written  string `json:"written"` // checksum of what install left
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (in Installer) recordDir() string { return filepath.Join(in.Home, "install") }

func (in Installer) recordFile(config string) string {
	return filepath.Join(in.recordDir(), checksum([]byte(config))[:16]+".json")
}

// record returns nil for a config that install has not changed.
func (in Installer) record(config string) (*record, error) {
	r, err := readRecord(in.recordFile(config))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return r, err
}

func (in Installer) records() ([]*record, error) {
	entries, err := os.ReadDir(in.recordDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []*record
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		r, err := readRecord(filepath.Join(in.recordDir(), entry.Name()))
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b *record) int { return strings.Compare(a.Path, b.Path) })
	return records, nil
}

func readRecord(file string) (*record, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var r record
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("the backup %s is damaged; delete it, and uninstall will work from the config alone: %w", file, err)
	}
	return &r, nil
}

func (in Installer) save(r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return safefile.WritePrivate(in.recordFile(r.Path), data)
}

func (in Installer) forget(config string) error {
	if err := os.Remove(in.recordFile(config)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
