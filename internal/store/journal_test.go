package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"memmoat/internal/keyring"
	"memmoat/internal/safefile"
)

// Two stores take turns. With a cache of a few pages, large writes reach the journal
// before their commit, are written over, and may be rolled back.
func TestGatheredCommitsAreWholeForOthersAndAfterACrash(t *testing.T) {
	dir, want := t.TempDir(), map[string][]byte{}
	stores := []*Store{openSQLiteForTest(t, dir), openSQLiteForTest(t, dir)}
	check := func(s *Store) {
		for name, value := range want {
			if got, err := s.Tenant("t").Setting(t.Context(), name); err != nil || !bytes.Equal(got, value) {
				t.Fatalf("%s has %d bytes (%v), want %d", name, len(got), err, len(value))
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 0))
	for step := range 200 {
		writer, keeps := random.IntN(2), random.IntN(4) > 0
		tenant, written := stores[writer].Tenant("t"), map[string][]byte{}
		err := tenant.write(t.Context(), random.IntN(3) == 0, func(tx *tx) error {
			if tx.journal == nil {
				t.Fatal("the connection does not gather")
			}
			errs := []error{tx.script("PRAGMA cache_size=" + []string{"3", "500"}[random.IntN(2)])}
			for range 1 + random.IntN(5) {
				name, size := fmt.Sprint(random.IntN(4)), []int{1, 24, 3000, 20_000, 150_000}[random.IntN(5)]
				written[name] = bytes.Repeat([]byte{byte(random.Int())}, size)
				errs = append(errs, tenant.setSetting(tx, name, written[name]))
			}
			if !keeps {
				return errors.New("it changed its mind")
			}
			return errors.Join(errs...)
		})
		if keeps && err != nil {
			t.Fatal(err)
		} else if keeps {
			maps.Copy(want, written)
		}
		if check(stores[1-writer]); step%40 == 39 {
			crashed := filepath.Join(t.TempDir(), "copy")
			if err := errors.Join(os.CopyFS(crashed, os.DirFS(dir)), safefile.Restrict(keyring.Path(crashed))); err != nil {
				t.Fatal(err)
			}
			check(openSQLiteForTest(t, crashed))
		}
	}
}

// A fullDisk takes half of the write at which its room runs out, and fails from then on.
type fullDisk struct {
	vfs.File
	room int
}

func (d *fullDisk) WriteAt(p []byte, offset int64) (int, error) {
	if d.room--; d.room >= 0 {
		return d.File.WriteAt(p, offset)
	}
	n, _ := d.File.WriteAt(p[:len(p)/2], offset)
	return n, sqlite3.FULL
}

func TestACommitThatFailsAtAnyWriteLeavesNoTrace(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	here, there := openSQLiteForTest(t, dir).Tenant("t"), openSQLiteForTest(t, dir).Tenant("t")
	var want []byte
	for _, d := range []durability{committed, synced} {
		for _, cache := range []string{"3", "500"} {
			for room, failed := 0, true; failed; room += 1 + room/8 {
				var j *journal
				value := bytes.Repeat(fmt.Appendf(nil, "%5v %3s %3d", d, cache, room), 12_000)
				err := here.write(ctx, d, func(tx *tx) error {
					j = tx.journal
					j.File = &fullDisk{j.File, room}
					return errors.Join(tx.script("PRAGMA cache_size="+cache), here.setSetting(tx, "name", value))
				})
				disk := j.File.(*fullDisk)
				if j.File, failed = disk.File, disk.room < 0; failed != (err != nil) {
					t.Fatalf("with room for %d writes, and %d left: %v", room, disk.room, err)
				} else if !failed {
					want = value
				}
				appendRecords(t, there, 1, time.Now())
				for _, reader := range []Tenant{here, there} {
					if got, err := reader.Setting(ctx, "name"); err != nil || !bytes.Equal(got, want) {
						t.Fatalf("after %.13q, got %.13q (%v), want %.13q", value, got, err, want)
					}
				}
			}
		}
	}
	wantBreach(t, here, 0, "")
}

// A server outlives a request that panics.
func TestAPanicInAWriteLeavesTheStoreUnlocked(t *testing.T) {
	tenant := openSQLiteForTest(t, t.TempDir()).Tenant("t")
	func() {
		defer func() { _ = recover() }()
		_ = tenant.write(t.Context(), committed, func(tx *tx) error { panic(tenant.setSetting(tx, "name", []byte("half done"))) })
	}()
	appendRecords(t, tenant, 1, time.Now())
	if got, err := tenant.Setting(t.Context(), "name"); err != nil || len(got) > 0 {
		t.Errorf("got %q (%v), want nothing", got, err)
	}
}
