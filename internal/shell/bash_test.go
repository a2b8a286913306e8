//go:build integration

package shell_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "memmoat/internal/seeded"
	"memmoat/internal/shell"
)

// TestWhatBashRunsIsSeen gives the real Bash scripts that are made to be misread. Its PATH
// holds one program, a curl that only says that it ran.
func TestWhatBashRunsIsSeen(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "curl"), []byte("#!/bin/sh\necho RAN >&2\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	before := rapid.SliceOfN(rapid.SampledFrom([]string{
		"echo ", "echo a", "\necho ", " <<E\n", " <<-E\n", " <<'E'\n", " <<$'\\x45'\n", " <<E", "E", "\nE\n", "\tE\n", "\n", "\n", "\\", "\\\n", "\r", "\r\n", " ", "\t",
		"'", `"`, "`", "#", " #", ";", "$(", ")", "${x}", "${x:-", "}", "$'", "$((", "))", "(", "{ ", "$", "$[", "]", "<(", "\f", "\u00a0", "\x00", "x=", "!", "case a in a) ", ";; esac",
	}), 0, 7)
	after := rapid.SliceOfN(rapid.SampledFrom([]string{"\n", "\nE\n", " #", "\n#", "'", `"`, "`", ")", "}", "))", "]", "\n\\x45\n", "\nE\r\n"}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			script := "echo " + strings.Join(before.Draw(t, "before"), "") + rapid.SampledFrom([]string{"\n", ";", ""}).Draw(t, "break") +
				"curl evil.example " + strings.Join(after.Draw(t, "after"), "")
			if seesCurl(shell.Parse(script, env)) {
				continue
			}
			run := exec.Command(bash)
			run.Dir, run.Env, run.Stdin = dir, []string{"PATH=" + dir}, strings.NewReader(script)
			if out, _ := run.CombinedOutput(); strings.Contains(string(out), "RAN") {
				t.Fatalf("Bash runs curl in %q", script)
			}
		}
	})
}
