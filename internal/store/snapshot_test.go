package store

import (
	"bytes"
	"errors"
	"os"
	"testing"

	keychain "github.com/zalando/go-keyring"

	"memmoat/internal/api"
	"memmoat/internal/keyring"
)

// rotatable returns a state folder, and a check that its store still opens with the same secrets.
func rotatable(t *testing.T) (dir string, intact func()) {
	dir = t.TempDir()
	secret := func() keyring.Key {
		t.Helper()
		s, err := OpenSQLite(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		return s.Secret("test")
	}
	want := secret()
	return dir, func() {
		t.Helper()
		if secret() != want {
			t.Error("the store's secrets have changed")
		}
	}
}

func TestRotationLocksOutTheOldKey(t *testing.T) {
	dir, intact := rotatable(t)
	old, _ := keyring.Load(dir)
	if err := RotateKey(t.Context(), dir, false); err != nil {
		t.Fatal(err)
	}
	intact()
	if s, err := openSQLite(t.Context(), dir, SQLitePath(dir), old); err == nil {
		s.Close()
		t.Error("the old key still opens the store")
	}
}

func TestAStoreInUseIsNotRotated(t *testing.T) {
	dir, intact := rotatable(t)
	s, err := OpenSQLite(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := RotateKey(t.Context(), dir, false); api.CodeOf(err) != api.Conflict {
		t.Errorf("got %v, want a conflict", err)
	}
	intact()
}

func TestARotationCanStopAfterAnyStep(t *testing.T) {
	for done := 1; done <= 3; done++ {
		dir, intact := rotatable(t)
		key := keyring.New()
		steps := []func() error{
			func() error {
				s, err := OpenSQLite(t.Context(), dir)
				if err != nil {
					return err
				}
				return errors.Join(s.Snapshot(t.Context(), rotatedPath(dir), key), s.Close())
			},
			func() error { return keyring.Stage(dir, key, false) },
			func() error { return os.Rename(rotatedPath(dir), SQLitePath(dir)) },
		}
		for _, step := range steps[:done] {
			if err := step(); err != nil {
				t.Fatal(err)
			}
		}
		intact()
	}
}

func TestTheKeyMovesToTheKeychainAndBack(t *testing.T) {
	dir, intact := rotatable(t)
	keychain.MockInitWithError(errors.New("locked"))
	if err := RotateKey(t.Context(), dir, true); err == nil {
		t.Error("a locked keychain took the key")
	}
	intact()

	keychain.MockInit()
	for _, inKeychain := range []bool{true, true, false} {
		if err := RotateKey(t.Context(), dir, inKeychain); err != nil {
			t.Fatal(err)
		}
		intact()
		key, _ := keyring.Load(dir)
		if file, _ := os.ReadFile(keyring.Path(dir)); bytes.Equal(file, key.File()) == inKeychain {
			t.Errorf("in the keychain: %v, but the key file has %d bytes", inKeychain, len(file))
		}
	}
	if left, _ := keychain.ListUsers("memmoat"); len(left) > 0 {
		t.Errorf("the keychain still holds %q", left)
	}
}
