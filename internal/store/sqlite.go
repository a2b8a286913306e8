package store

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"memmoat/internal/api"
	"memmoat/internal/keyring"
	"memmoat/internal/safefile"
)

// lockWait is how long a write waits for another process's.
const lockWait = 20 * time.Second

// SQLitePath is where the state folder dir keeps its database.
func SQLitePath(dir string) string { return filepath.Join(dir, "store.db") }

// OpenSQLite opens the encrypted database in the state folder dir, and makes
// the folder, the key and the database on first use.
func OpenSQLite(ctx context.Context, dir string) (*Store, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	return openFolder(ctx, dir)
}

// lockFolder makes processes take turns to open the store: switching to WAL does
// not wait for others, and nobody may open a file that is being replaced.
func lockFolder(dir string) (*os.File, error) {
	if err := safefile.MkdirPrivate(dir); err != nil {
		return nil, err
	}
	lock, err := safefile.LockWithin(filepath.Join(dir, "open.lock"), lockWait)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		err = unwritable{fmt.Errorf("the store in %s cannot be written: check the folder's permissions and its disk (%w)", dir, err)}
	}
	return lock, err
}

func openFolder(ctx context.Context, dir string) (*Store, error) {
	if err := settleRotation(dir); err != nil {
		return nil, err
	}
	info, err := os.Stat(SQLitePath(dir))
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return createSQLite(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	key, err := keyring.Load(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the key %s is missing, and the store beside it cannot be read without it: put the key back, or move %s away to start anew", keyring.Path(dir), dir)
	}
	if err != nil {
		return nil, err
	}
	return openSQLite(ctx, dir, databasePath(dir), key)
}

func createSQLite(ctx context.Context, dir string) (*Store, error) {
	if err := checkNotLost(dir); err != nil {
		return nil, err
	}
	key, err := keyring.Create(dir)
	if err != nil {
		return nil, err
	}
	if err := safefile.CreatePrivate(SQLitePath(dir), nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return openSQLite(ctx, dir, databasePath(dir), key)
}

func openSQLite(ctx context.Context, dir, path string, key keyring.Key) (*Store, error) {
	db, err := connectSQLite(path, key)
	if err != nil {
		return nil, err
	}
	s, err := open(ctx, dir, db, &sqlite{path: path}, key)
	if err == nil {
		// The driver makes the journal's index, which holds only page numbers, with the default mode.
		_ = safefile.Restrict(path + "-shm")
		s.answers.watch(path)
	}
	return s, err
}

func connectSQLite(path string, key keyring.Key) (*sql.DB, error) {
	// modeof gives the journal the database's own mode. SQLite does not read + as a space.
	modeOf := strings.ReplaceAll(url.QueryEscape(path), "+", "%20")
	return dialSQLite(path, key, "vfs="+gatheringVFS()+"&mode=rw&modeof="+modeOf,
		`PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=16777216;
		PRAGMA temp_store=MEMORY; PRAGMA secure_delete=ON`)
}

func dialSQLite(path string, key keyring.Key, parameters, pragmas string) (*sql.DB, error) {
	fileKey := key.Derive("database")
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: parameters}
	return driver.Open(uri.String(), func(conn *sqlite3.Conn) error {
		if err := errors.Join(checkIndex(conn, path), conn.BusyTimeout(lockWait)); err != nil {
			return err
		}
		// Otherwise a statement is planned anew each time that a limit, or a column of a partial index, is bound.
		if _, err := conn.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true); err != nil {
			return err
		}
		return conn.Exec("PRAGMA hexkey='" + hex.EncodeToString(fileKey[:]) + "'; " + pragmas)
	})
}

// shortJournal is as much as the next process can replay in a fraction of a millisecond.
const shortJournal = 128 << 10

// JournalIsShort tells a process that runs often and writes little to exit without
// closing the store. That leaves the journal to the next process: moving it into the
// database would cost three syncs. What was committed is as safe either way.
func (s *Store) JournalIsShort() bool {
	local, ok := s.backend.(*sqlite)
	if !ok {
		return false
	}
	info, err := os.Stat(local.path + "-wal")
	return err == nil && info.Size() <= shortJournal
}

type sqlite struct {
	path    string
	writing sync.Mutex // queues this process's writers, whom SQLite would make poll
}

func (*sqlite) dialect(query string) string { return query }

func (*sqlite) enter(*tx, string) error { return nil }

func (*sqlite) beginRead(tx *tx) error { return tx.exec("BEGIN") }

func (s *sqlite) beginWrite(tx *tx, d durability) (func(), error) {
	s.writing.Lock()
	done := s.writing.Unlock
	var err error
	if d != tx.durability {
		// This pragma acts when it is prepared, so it cannot be kept.
		if err = tx.script("PRAGMA synchronous=" + map[durability]string{committed: "NORMAL", synced: "FULL"}[d]); err == nil {
			tx.durability = d
		}
	}
	if err == nil {
		err = tx.exec("BEGIN IMMEDIATE")
	}
	if err == nil && tx.journal == nil {
		tx.journal = journalOf(tx.conn)
	}
	if err != nil {
		done()
		return nil, err
	}
	return done, nil
}

func (*sqlite) schemaVersion(tx *tx) (version int, err error) {
	var one int
	found, err := tx.query("SELECT 1 FROM sqlite_schema WHERE name = 'meta'").into(&one)
	if found {
		_, err = tx.query("SELECT version FROM meta").into(&version)
	}
	return version, err
}

func (*sqlite) shared() bool { return false }

func (*sqlite) damaged(err error) bool { return errors.Is(err, sqlite3.CORRUPT) }

func (s *sqlite) explain(err error) (bool, error) {
	var cause string
	var disk bool
	switch {
	case errors.Is(err, sqlite3.NOTADB):
		cause = "does not open with this key: the key is wrong or the file is damaged. Put the right key back, or restore a backup"
	case s.damaged(err):
		cause = "is damaged: restore a backup"
	case errors.Is(err, sqlite3.FULL):
		disk, cause = true, "cannot grow because the disk is full: free some space and try again"
	case errors.Is(err, sqlite3.BUSY_SNAPSHOT):
		cause = "was changed by another process while it was read: try again"
	case errors.Is(err, sqlite3.BUSY):
		cause = fmt.Sprintf("was locked by another process for %s: try again, or stop that process", lockWait)
	case errors.Is(err, sqlite3.READONLY), errors.Is(err, sqlite3.CANTOPEN), errors.Is(err, sqlite3.PERM):
		disk, cause = true, "cannot be written: check its folder's permissions"
	case errors.Is(err, sqlite3.IOERR):
		disk, cause = true, "cannot be read or written: check that the disk has space and works"
	default:
		return true, err
	}
	if err = api.Errorf(api.Unavailable, "the store %s %s (%v)", s.path, cause, err); disk {
		err = unwritable{err}
	}
	return true, err
}
