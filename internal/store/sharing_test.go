package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/keyring"
)

// linkedStore returns a state folder whose database was moved to another disk, and left its journal's index behind.
func linkedStore(t *testing.T) (dir, moved string) {
	dir, _ = rotatable(t)
	moved = filepath.Join(t.TempDir(), "moved.db")
	if err := errors.Join(os.Rename(SQLitePath(dir), moved), os.WriteFile(SQLitePath(dir)+"-shm", make([]byte, 32<<10), 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(moved, SQLitePath(dir)); err != nil {
		t.Skip(err)
	}
	return dir, moved
}

func TestALinkedDatabaseShowsOthersCommits(t *testing.T) {
	dir, _ := linkedStore(t)
	here, there, ctx := openSQLiteForTest(t, dir).Tenant("t"), openSQLiteForTest(t, dir).Tenant("t"), t.Context()
	session, err := here.StartSession(ctx, &Session{Holder: "h"}, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{"", "a page"} {
		if _, err := there.UpdateSession(ctx, session.ID, func(s *Session) []Read { s.TaintedBy = source; return nil }); err != nil {
			t.Fatal(err)
		}
		if got, err := here.HeldSession(ctx, "h"); err != nil || got.TaintedBy != source {
			t.Fatalf("got %+v (%v), want it tainted by %q", got, err, source)
		}
	}
}

func TestALinkedDatabaseIsRotatedWhereItIsAndNotWhileInUse(t *testing.T) {
	dir, moved := linkedStore(t)
	s := openSQLiteForTest(t, dir)
	if err := RotateKey(t.Context(), dir, false); api.CodeOf(err) != api.Conflict {
		t.Errorf("got %v, want a conflict", err)
	}
	if err := errors.Join(s.Close(), RotateKey(t.Context(), dir, false)); err != nil {
		t.Fatal(err)
	}
	key, _ := keyring.Load(dir)
	if s, err := openSQLite(t.Context(), dir, moved, key); err != nil || s.Close() != nil {
		t.Errorf("the new key does not open the linked file: %v", err)
	}
}

func TestAStoreThatLostItsKeyMayStillBeInUse(t *testing.T) {
	dir := t.TempDir()
	s, work := openSQLiteForTest(t, dir), func() error { return nil }
	if err := os.Remove(keyring.Path(dir)); err != nil {
		t.Fatal(err)
	}
	if err := Alone(t.Context(), dir, work); api.CodeOf(err) != api.Conflict {
		t.Errorf("got %v, want a conflict", err)
	}
	if err := errors.Join(s.Close(), Alone(t.Context(), dir, work)); err != nil {
		t.Error(err)
	}
}

// With an index each, two writers would put their frames in one place.
func TestNobodyJoinsAStoreWhoseIndexWasRemoved(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	dir, ctx := t.TempDir(), t.Context()
	first := openSQLiteForTest(t, dir)
	if err := os.Remove(SQLitePath(dir) + "-shm"); err != nil {
		t.Fatal(err)
	}
	if second, err := OpenSQLite(ctx, dir); err == nil {
		_ = second.Close()
		t.Fatal("a second index was made")
	} else if !strings.Contains(err.Error(), "was removed") {
		t.Fatal(err)
	}
	appendRecords(t, first.Tenant("t"), 3, time.Now())
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	if report := wantBreach(t, openSQLiteForTest(t, dir).Tenant("t"), 0, ""); report.Records != 3 {
		t.Errorf("got %d records, want 3", report.Records)
	}
}

func TestAStoreThatIsClosingHasNotLostItsIndex(t *testing.T) {
	dir, _ := rotatable(t)
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			for range 40 {
				if s, err := OpenSQLite(t.Context(), dir); err != nil || s.Close() != nil {
					t.Errorf("it did not open and close: %v", err)
				}
			}
		})
	}
	all.Wait()
}
