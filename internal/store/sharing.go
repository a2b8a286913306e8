package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"memmoat/internal/api"
)

const stopUsers = "close the agents that memmoat guards, run `memmoat daemon stop`, and try again"

// databasePath follows a link, as SQLite does: it keeps the journal and its index beside the real file.
func databasePath(dir string) string {
	path := SQLitePath(dir)
	if _, err := os.Readlink(path); err != nil {
		return path
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// heldByOthers asks the locks of a database that conn has yet to read, so it needs no key.
// It asks also at a moment when no last user is removing the journal and its index.
func heldByOthers(conn *sqlite3.Conn, also func() bool) bool {
	found, _ := conn.FileControl("main", sqlite3.FCNTL_FILE_POINTER)
	file, ok := found.(vfs.File)
	if !ok || file.Lock(vfs.LOCK_SHARED) != nil {
		return false
	}
	defer func() { _ = file.Unlock(vfs.LOCK_NONE) }()
	return also() && file.Lock(vfs.LOCK_EXCLUSIVE) != nil
}

// checkUnused is for the holder of the folder's lock.
func checkUnused(path string) error {
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil // nobody else could open it either
	}
	defer conn.Close()
	if heldByOthers(conn, func() bool { return true }) {
		return api.Errorf(api.Conflict, "the store is in use: %s", stopUsers)
	}
	return nil
}

// checkIndex keeps a new connection from making a second index of the journal.
// Each index has its own write lock, so commits would overwrite each other.
func checkIndex(conn *sqlite3.Conn, path string) error {
	noIndex := func() bool { return missing(path + "-shm") }
	if noIndex() && heldByOthers(conn, noIndex) {
		return api.Errorf(api.Unavailable, "%s-shm was removed while the store was in use: %s", path, stopUsers)
	}
	return nil
}
