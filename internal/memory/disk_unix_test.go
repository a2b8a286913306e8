//go:build unix

package memory_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The disk is full for one process, by its limit on the size of files.
func TestAFullDiskGivesAnErrorAndLosesNothing(t *testing.T) {
	home := t.TempDir()
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "-c", `ulimit -f 3000 && exec "$0" writer`, os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), writerHome+"="+home), &stderr
	out, _ := cmd.Output()
	acknowledged := strings.Fields(string(out))
	if len(acknowledged) == 0 || !strings.Contains(stderr.String(), "disk") {
		t.Fatalf("%d writes, then %q", len(acknowledged), &stderr)
	}
	w := openWorld(t, onDisk(home))
	w.person.remember("afterwards")
	w.person.holds(append(acknowledged, "afterwards"))
}
