package backup

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"memmoat/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// folderWith returns a state folder whose store has one setting.
func folderWith(t *testing.T, value string) (string, *store.Store) {
	dir := filepath.Join(t.TempDir(), "a [state] folder")
	db := must(store.OpenSQLite(t.Context(), dir))
	t.Cleanup(func() { db.Close() })
	if err := db.Tenant("t").SetSetting(t.Context(), "name", []byte(value)); err != nil {
		t.Fatal(err)
	}
	return dir, db
}

func settingIn(t *testing.T, dir string) string {
	db := must(store.OpenSQLite(t.Context(), dir))
	defer db.Close()
	return string(must(db.Tenant("t").Setting(t.Context(), "name")))
}

func TestRestore(t *testing.T) {
	identity := must(age.GenerateHybridIdentity())
	source, db := folderWith(t, "saved")
	if err := errors.Join(os.Mkdir(source+"/vault", 0o700), os.WriteFile(source+"/vault/KEY.enc", []byte("sealed"), 0o600)); err != nil {
		t.Fatal(err)
	}
	var saved, foreign bytes.Buffer
	if err := Write(t.Context(), &saved, source, db, identity.Recipient()); err != nil {
		t.Fatal(err)
	}
	sealed := must(age.Encrypt(&foreign, identity.Recipient()))
	archive := tar.NewWriter(sealed)
	if err := errors.Join(archive.WriteHeader(&tar.Header{Name: "../key"}), archive.Close(), sealed.Close()); err != nil {
		t.Fatal(err)
	}

	target, inUse := folderWith(t, "present")
	refuses := func(want string, data []byte, identity age.Identity, replace bool) {
		t.Helper()
		if _, err := Restore(t.Context(), bytes.NewReader(data), target, identity, replace); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if got := settingIn(t, target); got != "present" {
			t.Errorf("after %q the store holds %q", want, got)
		}
	}
	refuses("in use", saved.Bytes(), identity, true)
	inUse.Close()
	refuses("already holds", saved.Bytes(), identity, false)
	refuses("does not open", saved.Bytes(), must(age.GenerateHybridIdentity()), true)
	refuses("cannot be unpacked", saved.Bytes()[:saved.Len()-1], identity, true)
	refuses("not a memmoat backup", []byte("hello"), identity, true)
	refuses("unknown file", foreign.Bytes(), identity, true)

	aside := must(Restore(t.Context(), &saved, target, identity, true))
	if now, before := settingIn(t, target), settingIn(t, aside); now != "saved" || before != "present" {
		t.Errorf("the folder holds %q, and %q was moved aside", now, before)
	}
	if got := must(os.ReadFile(target + "/vault/KEY.enc")); string(got) != "sealed" {
		t.Errorf("the vault holds %q", got)
	}
}
