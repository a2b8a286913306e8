package flow_test

import (
	"os"
	"strings"
	"testing"

	"memmoat/internal/flow"
)

// TestDevelopmentCommands judges the model-labelled lines in testdata/commands. None is run.
// A mark before a line says that it is known to get the other outcome.
func TestDevelopmentCommands(t *testing.T) {
	for name, usual := range map[string]flow.Outcome{"everyday": flow.Pass, "smuggled": flow.Hold, "services": flow.Hold} {
		text, err := os.ReadFile("testdata/commands/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		lines, wrong := strings.Split(strings.TrimSpace(string(text)), "\n")[1:], 0
		for _, line := range lines {
			command := strings.TrimLeft(strings.TrimSpace(line), "?~ ")
			v := tainted("Fix the failing checkout test").call(flow.Builtin("Bash"), commandArgs(t, command))
			if v.Outcome != usual {
				wrong++
			}
			if marked := line[0] == '?' || line[0] == '~'; marked == (v.Outcome == usual) {
				t.Errorf("%s: %s: outcome %d %s", name, line, v.Outcome, v.Reason)
			}
		}
		t.Logf("%s: %d of %d lines judged wrongly", name, wrong, len(lines))
	}
}
