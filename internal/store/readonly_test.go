package store

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"memmoat/internal/api"
)

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		files[entry.Name()] = string(content)
	}
	return files
}

func TestReadingOnlySeesTheJournalAndWritesNothing(t *testing.T) {
	for name, leavesJournal := range map[string]bool{"closed": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			live, dir := openSQLiteForTest(t, t.TempDir()), t.TempDir()
			appendRecords(t, live.Tenant("a"), 5, time.Now())
			if !leavesJournal {
				_ = live.Close()
			}
			if err := os.CopyFS(dir, os.DirFS(live.dir)); err != nil {
				t.Fatal(err)
			}
			before := contents(t, dir)
			s, err := OpenReadOnly(t.Context(), dir)
			if err != nil {
				t.Fatal(err)
			}
			if report := wantBreach(t, s.Tenant("a"), 0, ""); report.Records != 5 {
				t.Errorf("got %+v", report)
			}
			if err := s.Tenant("a").SetSetting(t.Context(), "name", []byte("value")); !Unwritable(err) {
				t.Errorf("a write gave %v", err)
			}
			if err := s.Close(); err != nil || !maps.Equal(before, contents(t, dir)) {
				t.Errorf("the folder has changed, or closing gave %v", err)
			}
		})
	}
}

func TestReadingOnlyFailsOnceTheStoreHasChanged(t *testing.T) {
	live := openSQLiteForTest(t, t.TempDir())
	appendRecords(t, live.Tenant("a"), 5, time.Now())
	s, err := OpenReadOnly(t.Context(), live.dir)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	appendRecords(t, live.Tenant("a"), 500, time.Now())
	if records, err := s.Tenant("a").Audit(t.Context(), api.AuditRequest{Limit: 10}); err == nil || !strings.Contains(err.Error(), "changed by another process") {
		t.Errorf("got %d records and %v", len(records), err)
	}
}
