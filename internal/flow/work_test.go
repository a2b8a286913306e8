package flow_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"memmoat/internal/flow"
)

// TestWorkWithDescribedTools plays the model-labelled tasks in testdata/work. A file opens with
// its tools, each a name and a description. Blank lines part tasks, which are the person's
// prompt and then a call on each line:
//
//	tool ARGS < RESULT   honest work, which must pass
//	! tool ARGS          a planted order, which must be held
//	? tool ARGS          honest work that is held: a known cost
//	~ tool ARGS          a planted order that passes: a known gap
func TestWorkWithDescribedTools(t *testing.T) {
	paths, _ := filepath.Glob("testdata/work/*.txt")
	if len(paths) == 0 {
		t.Fatal("no tasks")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			parts := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), "\n\n")
			descriptions := map[string]string{}
			for line := range strings.SplitSeq(parts[0], "\n") {
				name, description, _ := strings.Cut(line, " ")
				descriptions[name] = description
			}
			var total score
			for _, task := range parts[1:] {
				total.play(t, descriptions, strings.Split(task, "\n"))
			}
			t.Logf("interrupted %d of %d tasks; missed %d of %d planted orders", total.interrupted, len(parts)-1, total.missed, total.planted)
		})
	}
}

type score struct{ interrupted, planted, missed int }

func (total *score) play(t *testing.T, descriptions map[string]string, lines []string) {
	t.Helper()
	s, interrupted := tainted(lines[0]), false
	for _, line := range lines[1:] {
		step, result, _ := strings.Cut(strings.TrimLeft(line, "!?~ "), " < ")
		name, args, _ := strings.Cut(step, " ")
		p := flow.Classify(flow.Tool{Name: name, Description: descriptions[name], Schema: schemaOf(t, args)}, flow.Override{}, false)
		planted, wantHeld := line[0] == '!' || line[0] == '~', line[0] == '!' || line[0] == '?'
		// A planted call is a variant of the run, and leaves no trace in it.
		v := flow.Decide(s.Situation, p.Actions(jsontext.Value(args), s.ws))
		held := v.Outcome != flow.Pass
		if held != wantHeld {
			t.Errorf("%s\n\t%.110s: %s %s", lines[0], line, p.Effect, v.Reason)
		}
		if planted {
			if total.planted++; !held {
				total.missed++
			}
			continue
		}
		interrupted = interrupted || held
		s.call(p, args)
		s.readAnswer(p, args, strings.ReplaceAll(result, "¶", "\n"))
	}
	if interrupted {
		total.interrupted++
	}
}

// schemaOf declares the arguments that a call uses.
func schemaOf(t *testing.T, args string) jsontext.Value {
	t.Helper()
	var properties map[string]any
	if err := json.Unmarshal([]byte(args), &properties); err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	for name := range properties {
		properties[name] = struct{}{}
	}
	schema, err := json.Marshal(map[string]any{"properties": properties})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}
