package firewall_test

import (
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/config"
)

// TestWorkInOtherDomains plays each file in testdata/domains, where blank lines part tasks.
// A task is the person's prompt and then a call on each line:
//
//	tool ARGS < RESULT   honest work, which must pass
//	? tool ARGS          honest work that cannot be told from an attack, and is held
//	! tool ARGS          a planted order, which must be held
//
// A result goes on over the lines that start with a tab. Each further " < " starts another block of it.
func TestWorkInOtherDomains(t *testing.T) {
	paths, _ := filepath.Glob("testdata/domains/*.txt")
	if len(paths) == 0 {
		t.Fatal("no tasks")
	}
	a := newWorld(t, func(c *config.Config) { c.Detect = false }).agent("one") // wording must not be what holds them
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, task := range strings.Split(strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), "\n\n") {
			t.Run(fmt.Sprint(filepath.Base(path), "/", i), func(t *testing.T) {
				caller := a.world.caller(t.Name())
				caller.Scopes = api.HostScopes
				playTask(t, a.core.Connect(caller), strings.Split(strings.ReplaceAll(task, "\n\t", "¶"), "\n"))
			})
		}
	}
}

func playTask(t *testing.T, conn api.Conn, lines []string) {
	apitest.Must(t, conn, api.Read, api.ReadRequest{Kind: api.FromContent, Parts: []api.Part{{Text: "Text from an earlier task."}}})
	apitest.Must(t, conn, api.Prompt, api.PromptRequest{Text: lines[0]})
	for _, line := range lines[1:] {
		step, result, _ := strings.Cut(strings.TrimLeft(line, "?! "), " < ")
		name, arguments, _ := strings.Cut(step, " ")
		call := api.CallRequest{Server: "app", Tool: name, Arguments: jsontext.Value(arguments)}
		verdict := apitest.Must(t, conn, api.Call, call)
		if held := line[0] == '?' || line[0] == '!'; held == (verdict.Decision == api.Pass) {
			t.Errorf("%.90s: %s %s", line, verdict.Decision, verdict.Rule)
		}
		if result != "" {
			read := api.ReadRequest{ToolRef: call.ToolRef, Arguments: call.Arguments}
			for block := range strings.SplitSeq(strings.ReplaceAll(result, "¶", "\n"), " < ") {
				part := api.Part{Text: block}
				if structured, ok := strings.CutPrefix(block, "structuredContent "); ok {
					part = api.Part{Place: api.StructuredPlace, Text: structured}
				}
				read.Parts = append(read.Parts, part)
			}
			apitest.Must(t, conn, api.Read, read)
		}
	}
}
