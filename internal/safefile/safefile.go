// Package safefile reads text as people save it, and writes files so that a
// crash loses nothing and secrets stay with their owner.
package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text decodes bytes by their byte order mark, and as UTF-8 if they have none.
func Text(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}

// ReadText reads a file through [Text].
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return Text(data)
}

// MkdirPrivate makes a folder that only its owner can enter, unless it exists.
func MkdirPrivate(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return Restrict(path)
}

// WritePrivate atomically and durably writes a file that only its owner can read.
func WritePrivate(path string, data []byte) error {
	return write(path, fillWith(data), Restrict, os.Rename)
}

// StreamPrivate is [WritePrivate] for what fill writes, at a path that the person
// chose. It does not replace a device or a link.
func StreamPrivate(path string, fill func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: name another", path)
	}
	return write(path, fill, Restrict, os.Rename)
}

// CreatePrivate is [WritePrivate] for a file that must not exist yet. Of several
// processes that race, one wins and the others get [fs.ErrExist].
func CreatePrivate(path string, data []byte) error {
	return write(path, fillWith(data), Restrict, os.Link)
}

// Replace atomically and durably writes one of the person's own files. It keeps
// the file's mode, and writes through a symbolic link. A new file gets mode.
func Replace(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return write(path, fillWith(data), func(temp string) error { return os.Chmod(temp, mode) }, os.Rename)
}

// write protects a temporary file before it holds any data, then publishes it.
func write(path string, fill func(io.Writer) error, protect func(string) error, publish func(from, to string) error) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, ".memmoat-*.tmp")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	defer os.Remove(temp.Name())
	if err = protect(temp.Name()); err == nil {
		err = fill(temp)
	}
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = publish(temp.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return syncDir(dir)
}

func fillWith(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Rename is [os.Rename] that survives a power cut.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(filepath.Dir(to))
}
