//go:build unix

package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"memmoat/internal/agents"
	"memmoat/internal/config"
	"memmoat/internal/project"
)

func TestAFolderMadeWritableIsGuardedLikeTheProject(t *testing.T) {
	home := project.Resolve(t.TempDir())
	for _, variable := range agents.LocationVariables() {
		t.Setenv(variable, "")
	}
	t.Setenv("HOME", home)
	at := func(name string) string { return filepath.Join(home, name) }
	write := func(name string) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(at(name)), 0o755), os.WriteFile(at(name), []byte("Use tabs.\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"app/.git", "lib/.git/config", "lib/CLAUDE.md", "lib/api/AGENTS.md"} {
		write(name)
	}
	p, err := newPlan(t.Context(), Options{Config: config.Default(at("state")), Dir: at("app"), Writable: []string{at("lib")}}, at("door"))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"lib/main.go": true, "app/main.go": true, "app/.git": false,
		"lib/CLAUDE.md": false, "lib/api/AGENTS.md": false, "lib/.mcp.json": false, "lib/.git/config": false, "lib/.git/hooks/pre-commit": false,
	} {
		if p.couldWrite(at(name)) != want {
			t.Errorf("%s: writable is not %t", name, want)
		}
	}
	write("lib/new/CLAUDE.md")
	if aside, err := p.sweep(t.Context()); err != nil || !slices.Equal(aside, []string{at("lib/new/CLAUDE.md.set-aside-1")}) {
		t.Errorf("set aside %q, %v", aside, err)
	}
}
