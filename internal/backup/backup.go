// Package backup puts a whole store into one encrypted file, and back into a
// state folder on any machine. The file is a tar archive in an age envelope, so
// the age tool opens it too.
package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"filippo.io/age"

	"memmoat/internal/keyring"
	"memmoat/internal/safefile"
	"memmoat/internal/store"
)

// companions are the files that go with a store, as patterns within its folder.
var companions = []string{"audit-*.head", "config.toml", "vault/*.enc"}

// Write writes a backup of db, whose state folder is dir.
func Write(ctx context.Context, w io.Writer, dir string, db *store.Store, to age.Recipient) error {
	staging, err := stagingFolder(dir)
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	// The audit trail's heads come first: one that is ahead of its trail looks like tampering.
	if err := copyCompanions(dir, staging); err != nil {
		return err
	}
	key := keyring.New()
	if err := db.Snapshot(ctx, store.SQLitePath(staging), key); err != nil {
		return err
	}
	sealed, err := age.Encrypt(w, to)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(sealed)
	// The key is never on disk in the clear, since the folder's own may be in a keychain.
	if err = archive.WriteHeader(&tar.Header{Name: keyring.Path(""), Mode: 0o600, Size: int64(len(key.File()))}); err == nil {
		_, err = archive.Write(key.File())
	}
	if err == nil {
		err = archive.AddFS(os.DirFS(staging))
	}
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), sealed.Close())
}

func stagingFolder(dir string) (string, error) {
	if err := safefile.MkdirPrivate(dir); err != nil {
		return "", err
	}
	return os.MkdirTemp(dir, "staging-")
}

func matching(dir string, patterns []string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
		names = append(names, found...)
	}
	return names
}

func copyCompanions(from, to string) error {
	for _, name := range matching(from, companions) {
		data, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			err = safefile.MkdirPrivate(filepath.Dir(filepath.Join(to, name)))
		}
		if err == nil {
			err = safefile.WritePrivate(filepath.Join(to, name), data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ErrExists means that the state folder already holds a store.
var ErrExists = errors.New("the state folder already holds a store")

// Restore checks a backup and puts it into the state folder dir. If replace is
// set, what is there moves to a folder whose path is returned.
func Restore(ctx context.Context, r io.Reader, dir string, identity age.Identity, replace bool) (aside string, err error) {
	staging, err := stagingFolder(dir)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := unpack(r, staging, identity); err != nil {
		return "", err
	}
	if err := check(ctx, staging); err != nil {
		return "", err
	}
	err = store.Alone(ctx, dir, func() error {
		if _, err := os.Stat(store.SQLitePath(dir)); err == nil && !replace {
			return ErrExists
		}
		// The database is the first to leave and the last to arrive, so it is never beside another's key.
		if old := storeFiles(dir); len(old) > 0 {
			aside = filepath.Join(dir, "before-restore-"+time.Now().Format("20060102-150405.000"))
			if err := move(old, dir, aside); err != nil {
				return err
			}
		}
		return move(matching(staging, contents()), staging, dir)
	})
	return aside, err
}

// storeFiles returns the names of the files in the state folder dir that make up its store.
func storeFiles(dir string) []string {
	return matching(dir, slices.Concat([]string{store.SQLitePath("") + "*", keyring.Path("") + "*"}, companions))
}

// PartOfStore reports whether file is one of those that make up the store in the state folder dir.
func PartOfStore(dir, file string) bool {
	info, err := os.Stat(file)
	return err == nil && slices.ContainsFunc(storeFiles(dir), func(name string) bool {
		own, err := os.Stat(filepath.Join(dir, name))
		return err == nil && os.SameFile(info, own)
	})
}

func contents() []string {
	return slices.Concat(companions, []string{keyring.Path(""), store.SQLitePath("")})
}

func unpack(r io.Reader, dir string, identity age.Identity) error {
	plain, err := age.Decrypt(r, identity)
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return errors.New("the passphrase does not open this backup")
	}
	if err != nil {
		return fmt.Errorf("this is not a memmoat backup: %w", err)
	}
	for archive := tar.NewReader(plain); err == nil; {
		err = unpackNext(archive, dir)
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, plain) // only the end shows that nothing was cut off
	}
	if err != nil {
		return fmt.Errorf("the backup cannot be unpacked, and nothing has changed: %w", err)
	}
	return nil
}

func unpackNext(archive *tar.Reader, dir string) error {
	header, err := archive.Next()
	if err != nil || header.Typeflag == tar.TypeDir {
		return err
	}
	name, err := filepath.Localize(header.Name)
	if err != nil || !slices.ContainsFunc(contents(), func(pattern string) bool {
		known, _ := path.Match(pattern, header.Name)
		return known
	}) {
		return fmt.Errorf("it holds the unknown file %.80q", header.Name)
	}
	if err := safefile.MkdirPrivate(filepath.Dir(filepath.Join(dir, name))); err != nil {
		return err
	}
	return safefile.StreamPrivate(filepath.Join(dir, name), func(w io.Writer) error {
		_, err := io.Copy(w, archive)
		return err
	})
}

func check(ctx context.Context, dir string) error {
	if _, err := os.Stat(store.SQLitePath(dir)); err != nil {
		return errors.New("this is not a memmoat backup: it holds no store")
	}
	db, err := store.OpenSQLite(ctx, dir)
	if err != nil {
		return fmt.Errorf("the backup's store does not open: %w", err)
	}
	return db.Close()
}

func move(names []string, from, to string) error {
	for _, name := range names {
		err := safefile.MkdirPrivate(filepath.Dir(filepath.Join(to, name)))
		if err == nil {
			err = safefile.Rename(filepath.Join(from, name), filepath.Join(to, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
