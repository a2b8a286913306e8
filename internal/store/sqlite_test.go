package store

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"memmoat/internal/keyring"
)

func openSQLiteForTest(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := OpenSQLite(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestTheStateFolderIsPrivateAndEncrypted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?#%20&é")
	appendRecords(t, openSQLiteForTest(t, dir).Tenant("a"), 5, time.Now())
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(dir), "*", "*"))
	if len(paths) < 4 {
		t.Fatalf("the folder holds only %v", paths)
	}
	for _, path := range append(paths, dir) {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: others can reach it (%v)", path, err)
		}
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("tool_")) || bytes.Contains(content, []byte("SQLite")) {
			t.Errorf("%s holds text in the clear", path)
		}
	}
}

func TestAStoreThatCannotBeOpenedIsLeftAsItIs(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(t *testing.T, s *Store) error
		want  string
	}{
		"missing key": {func(_ *testing.T, s *Store) error { return os.Remove(keyring.Path(s.dir)) }, "is missing"},
		"damaged key": {func(_ *testing.T, s *Store) error { return os.WriteFile(keyring.Path(s.dir), []byte("abc"), 0o600) }, "damaged"},
		"wrong key": {func(_ *testing.T, s *Store) error {
			return os.WriteFile(keyring.Path(s.dir), bytes.Repeat([]byte("ab"), 32), 0o600)
		}, "key is wrong"},
		"newer format": {func(t *testing.T, s *Store) error {
			tamper(t, s.Tenant(""), "UPDATE meta SET version = 99")
			return nil
		}, "newer memmoat"},
	} {
		t.Run(name, func(t *testing.T) {
			s := openSQLiteForTest(t, t.TempDir())
			if err := test.spoil(t, s); err != nil {
				t.Fatal(err)
			}
			_ = s.Close()
			before, _ := os.ReadFile(SQLitePath(s.dir))
			for range 2 {
				if _, err := OpenSQLite(t.Context(), s.dir); err == nil || !strings.Contains(err.Error(), test.want) {
					t.Fatalf("got %v, want an error that says %q", err, test.want)
				}
			}
			if after, _ := os.ReadFile(SQLitePath(s.dir)); !bytes.Equal(before, after) {
				t.Error("the store was changed")
			}
		})
	}
}

func TestManyOpenANewStoreAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { appendRecords(t, openSQLiteForTest(t, dir).Tenant("a"), 5, time.Now()) })
	}
	all.Wait()
	if report := wantBreach(t, openSQLiteForTest(t, dir).Tenant("a"), 0, ""); report.Records != 40 {
		t.Errorf("got %d records, want 40", report.Records)
	}
}
