//go:build integration

package mcp_test

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"memmoat/internal/cli/clitest"
)

// The suite exits with 0 only if every check that it scores has passed.
func TestConformance(t *testing.T) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			env := environment(t.TempDir(), "")
			front := command(t, env, append(serving(t, map[string][]string{"app": {filepath.Join(clitest.Dir(), "everything-server")}}), "--http")...)
			front.Cancel = func() error { return front.Process.Signal(os.Interrupt) }
			output := must(front.StdoutPipe())
			if err := front.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = front.Wait() })
			url := strings.TrimSpace(must(bufio.NewReader(output).ReadString('\n')))

			suite := command(t, env, npmPackage("conformance", "server", "--url", url, "--requirements", revision)...)
			suite.Dir = t.TempDir()
			if report, err := suite.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, report)
			}
		})
	}
}
