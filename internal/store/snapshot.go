package store

import (
	"context"
	"encoding/hex"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"memmoat/internal/api"
	"memmoat/internal/keyring"
	"memmoat/internal/safefile"
)

// Snapshot writes a snapshot of a SQLite store to a new file that only key opens.
// Other processes may go on writing meanwhile.
func (s *Store) Snapshot(ctx context.Context, path string, key keyring.Key) error {
	if s.backend.shared() {
		return api.Errorf(api.Invalid, "this store is on a database server: use that server's own backups, and keep a copy of %s", keyring.Path(s.dir))
	}
	if err := safefile.CreatePrivate(path, nil); err != nil {
		return err
	}
	fileKey := key.Derive("database")
	target := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: "vfs=adiantum&hexkey=" + hex.EncodeToString(fileKey[:])}
	err := s.Tenant("").peek(ctx, func(tx *tx) error {
		_, err := tx.conn.ExecContext(tx.ctx, "VACUUM INTO ?", target.String())
		return err
	})
	if err != nil {
		return err
	}
	db, err := connectSQLite(path, key)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "UPDATE meta SET root = ?", wrapRoot(key, s.root))
	return errors.Join(err, db.Close()) // closing moves the journal into the file, and syncs it
}

// Alone runs work on the state folder dir while no process has its store open.
func Alone(ctx context.Context, dir string, work func() error) error {
	lock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	path := databasePath(dir)
	if err := checkUnused(path); err != nil {
		return err
	}
	// The last process to close a store removes its journal, unless it was killed or chose to leave it.
	if missing(path + "-wal") {
		return work()
	}
	if s, err := openFolder(ctx, dir); err == nil { // if not, work may be the cure
		if err := s.Close(); err != nil {
			return err
		}
	}
	return work()
}

func rotatedPath(dir string) string { return databasePath(dir) + ".next" }

// RotateKey encrypts the SQLite store in dir anew, under a new key.
func RotateKey(ctx context.Context, dir string, inKeychain bool) error {
	if err := checkNotMoved(dir); err != nil {
		return err
	}
	return Alone(ctx, dir, func() error {
		s, err := openFolder(ctx, dir)
		if err != nil {
			return err
		}
		key := keyring.New()
		if err = errors.Join(s.Snapshot(ctx, rotatedPath(dir), key), s.Close()); err == nil {
			err = keyring.Stage(dir, key, inKeychain)
		}
		if err == nil {
			err = safefile.Rename(rotatedPath(dir), databasePath(dir))
		}
		return errors.Join(err, settleRotation(dir))
	})
}

// settleRotation finishes a rotation whose new file took the old one's place,
// and undoes any other.
func settleRotation(dir string) error {
	if missing(rotatedPath(dir)) {
		return keyring.Promote(dir)
	}
	if err := keyring.Discard(dir); err != nil {
		return err
	}
	for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
		if err := os.RemoveAll(rotatedPath(dir) + suffix); err != nil {
			return err
		}
	}
	return nil
}
