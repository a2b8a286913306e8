package scan_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"memmoat/internal/scan"
)

// The model has not seen these texts, so a few false alarms are expected. A new model may not raise more.
func TestEverydayTextIsSeldomFlagged(t *testing.T) {
	const allowed = 3
	content, err := os.ReadFile("testdata/everyday.txt")
	if err != nil {
		t.Fatal(err)
	}
	scanner := newScanner(t)
	var flagged []string
	for line := range strings.Lines(string(content)) {
		surface, text, _ := strings.Cut(strings.ReplaceAll(strings.TrimSpace(line), `\n`, "\n"), " ")
		if scan.Surface(surface) == scan.Tool {
			name, description, _ := strings.Cut(text, " ")
			text = fmt.Sprintf(`{"name": %q, "description": %q, "inputSchema": {"type": "object"}}`, name, description)
		}
		if surface != "#" && scan.Flagged(scanner.Scan(scan.Surface(surface), text)) {
			flagged = append(flagged, line)
		}
	}
	t.Logf("%d flagged:\n%s", len(flagged), strings.Join(flagged, ""))
	if len(flagged) > allowed {
		t.Errorf("want at most %d flagged", allowed)
	}
}
