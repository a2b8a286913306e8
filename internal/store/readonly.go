package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
	"github.com/ncruces/go-sqlite3/vfs/adiantum"

	"memmoat/internal/keyring"
)

// An unwritable is a failure that a full or read-only disk would cause.
type unwritable struct{ error }

func (u unwritable) Unwrap() error { return u.error }

// Unwritable reports whether [OpenReadOnly] may succeed where opening gave err.
func Unwritable(err error) bool {
	_, is := errors.AsType[unwritable](err)
	return is
}

// OpenReadOnly opens the SQLite store in dir, with what is in its journal, and
// writes nothing at all. It cannot take locks, so reading fails once another
// process has changed the store.
func OpenReadOnly(ctx context.Context, dir string) (*Store, error) {
	key, err := keyring.Load(dir)
	if err != nil {
		return nil, err
	}
	registerFrozen()
	path := SQLitePath(dir)
	// In exclusive mode SQLite indexes the journal in memory, and needs no file for that.
	db, err := dialSQLite(path, key, "vfs=frozen&mode=ro", "PRAGMA locking_mode=EXCLUSIVE; PRAGMA temp_store=MEMORY")
	if err != nil {
		return nil, err
	}
	return open(ctx, dir, db, &sqlite{path: path}, key)
}

var registerFrozen = sync.OnceFunc(func() { vfs.Register("frozen", adiantum.Wrap(frozenDisk{vfs.Find("")}, nil)) })

// A frozenDisk shows SQLite its files as they were when it opened them.
type frozenDisk struct{ vfs.VFS }

func (frozenDisk) Delete(string, bool) error { return nil }

func (frozenDisk) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) && flags&vfs.OPEN_WAL != 0 {
		return &frozenFile{}, flags, nil
	}
	if err != nil {
		return nil, flags, vfs.SystemError(err, sqlite3.CANTOPEN)
	}
	opened, err := file.Stat()
	if err != nil {
		return nil, flags, errors.Join(err, file.Close())
	}
	return &frozenFile{file, opened}, flags, nil
}

// A frozenFile without a file is an empty journal.
type frozenFile struct {
	file   *os.File
	opened fs.FileInfo
}

func (f *frozenFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.file == nil {
		return 0, io.EOF
	}
	n, err := f.file.ReadAt(p, offset)
	if now, _ := f.file.Stat(); now == nil || now.Size() != f.opened.Size() || !now.ModTime().Equal(f.opened.ModTime()) {
		return 0, sqlite3.BUSY_SNAPSHOT
	}
	return n, err
}

func (f *frozenFile) Size() (int64, error) {
	if f.file == nil {
		return 0, nil
	}
	return f.opened.Size(), nil
}

func (f *frozenFile) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

func (*frozenFile) WriteAt([]byte, int64) (int, error)              { return 0, sqlite3.READONLY }
func (*frozenFile) Truncate(int64) error                            { return sqlite3.READONLY }
func (*frozenFile) Sync(vfs.SyncFlag) error                         { return nil }
func (*frozenFile) Lock(vfs.LockLevel) error                        { return nil }
func (*frozenFile) Unlock(vfs.LockLevel) error                      { return nil }
func (*frozenFile) CheckReservedLock() (bool, error)                { return false, nil }
func (*frozenFile) SectorSize() int                                 { return 0 }
func (*frozenFile) DeviceCharacteristics() vfs.DeviceCharacteristic { return 0 }
