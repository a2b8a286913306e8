// Package plugin keeps MCP servers for the person: each is one executable in the
// state folder, pinned by its SHA-256. What a plugin returns is untrusted, like
// any server's.
package plugin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"

	"memmoat/internal/safefile"
)

const recordName = "plugin.json"

// A Plugin is an installed manifest.
type Plugin struct {
	Manifest
	Problem string `json:"problem,omitzero"` // why its record cannot be read

	shelf Shelf
}

// A Shelf is the folder that holds the plugins.
type Shelf string

// In returns the shelf of a state folder.
func In(home string) Shelf { return Shelf(filepath.Join(home, "plugins")) }

// executable is relative to the shelf. It has the hash in its name, so an upgrade
// replaces nothing until its record does.
func (m Manifest) executable() string {
	name := m.Name + "-" + m.SHA256[:min(len(m.SHA256), 16)]
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(m.Name, name)
}

// Install downloads what [Fetch] returned, and keeps it only if its hash is right.
func (s Shelf) Install(ctx context.Context, transport http.RoundTripper, m Manifest) error {
	dir, path := filepath.Join(string(s), m.Name), filepath.Join(string(s), m.executable())
	for _, place := range []string{dir, path} {
		if info, err := os.Lstat(place); err == nil && info.Mode().Type() == fs.ModeSymlink {
			_ = os.Remove(place) // it may be why the check fails; if it stays, it is reported
		}
	}
	if err := safefile.MkdirPrivate(dir); err != nil {
		return err
	}
	var failed error
	err := safefile.StreamPrivate(path, func(file io.Writer) error {
		failed = m.download(ctx, transport, file)
		return failed
	})
	if err != nil {
		_ = os.Remove(dir) // fails, as it should, if an earlier version is there
		return cmp.Or(failed, err)
	}
	earlier := s.read(m.Name)
	record, err := json.Marshal(m)
	if err = errors.Join(err, os.Chmod(path, 0o700)); err == nil {
		err = safefile.WritePrivate(filepath.Join(dir, recordName), record)
	}
	if err == nil && earlier.Problem == "" && earlier.SHA256 != m.SHA256 {
		_ = os.Remove(earlier.Path()) // Windows keeps one that is running; nothing names it any more
	}
	return err
}

func (m Manifest) download(ctx context.Context, transport http.RoundTripper, file io.Writer) error {
	hash := sha256.New()
	if _, err := get(ctx, transport, m.URL, m.login, io.MultiWriter(file, hash), maxExecutable); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != m.SHA256 {
		return fmt.Errorf("the download has sha256 %s, and the manifest says %s: nothing was installed", got, m.SHA256)
	}
	return nil
}

// List returns the plugins by name.
func (s Shelf) List() (plugins []Plugin, err error) {
	entries, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if checkName(entry.Name()) == nil {
			plugins = append(plugins, s.read(entry.Name()))
		}
	}
	return plugins, err
}

func (s Shelf) read(name string) Plugin {
	p := Plugin{shelf: s}
	record, err := os.ReadFile(filepath.Join(string(s), name, recordName))
	if err == nil {
		err = json.Unmarshal(record, &p.Manifest)
	}
	if p.Name = name; err != nil {
		p.Problem = err.Error()
	}
	return p
}

// Remove deletes a plugin, and nothing outside the shelf.
func (s Shelf) Remove(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	dir := filepath.Join(string(s), name)
	if _, err := os.Lstat(dir); err != nil {
		return fmt.Errorf("there is no plugin %s: `memmoat plugin list` shows them", name)
	}
	return os.RemoveAll(dir) // which follows no link
}

// Path is the plugin's executable.
func (p Plugin) Path() string { return filepath.Join(string(p.shelf), p.executable()) }

// Verify fails unless the executable is still on the shelf, and is the one that was installed.
func (p Plugin) Verify(context.Context) error {
	problem := p.Problem
	if problem == "" {
		sum, err := p.hash()
		if err == nil && sum == p.SHA256 {
			return nil
		}
		if err := p.superseded(); err != nil {
			return err
		}
		if problem = "its executable has changed"; err != nil {
			problem = err.Error()
		}
	}
	return fmt.Errorf("the plugin %s is not as it was installed (%s): install it again, or run `memmoat plugin remove %[1]s`", p.Name, problem)
}

// superseded tells a process that outlives an upgrade or a removal from one whose plugin was tampered with.
func (p Plugin) superseded() error {
	if _, err := os.Lstat(filepath.Dir(p.Path())); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the plugin %s was removed", p.Name)
	}
	if now := p.shelf.read(p.Name); now.Problem == "" && now.SHA256 != p.SHA256 {
		return fmt.Errorf("the plugin %s was upgraded: restart your client to use it", p.Name)
	}
	return nil
}

func (p Plugin) hash() (string, error) {
	file, err := os.OpenInRoot(string(p.shelf), p.executable()) // no link may lead off the shelf
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
