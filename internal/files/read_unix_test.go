//go:build unix

package files_test

import (
	"syscall"
	"testing"
)

func TestAPipeInAFilesPlaceIsReportedAtOnce(t *testing.T) {
	m := newMachine(t)
	m.must(syscall.Mkfifo(m.path("CLAUDE.md"), 0o644))
	if changes := m.drift().Changes; len(changes) != 1 || changes[0].Problem == "" {
		t.Errorf("got %+v", changes)
	}
}
