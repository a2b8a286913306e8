package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestResolveFollowsLinksInThePartThatExists(t *testing.T) {
	dir := Resolve(t.TempDir())
	if err := os.Symlink("absent", filepath.Join(dir, "dangling")); err != nil {
		t.Skip("making a link needs a privilege:", err)
	}
	deep := strings.Repeat("a/", 500_000) + "file" // minutes, if each level went over the whole path
	for path, want := range map[string]string{
		"dangling":               "absent",
		"dangling/x/y":           "absent/x/y",
		"missing/../dangling/x":  "absent/x",
		"missing/x/../../absent": "absent",
		"dangling/" + deep:       "absent/" + deep,
	} {
		if got := Resolve(dir + "/" + path); got != filepath.Join(dir, want) {
			t.Errorf("%.40s resolves to %.200s", path, got)
		}
	}
}
