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
