package agent

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"memmoat/internal/llm"
	"memmoat/internal/proc"
	_ "memmoat/internal/seeded"
)

func TestParse(t *testing.T) {
	want := Definition{Name: "triage", Model: "ollama/qwen3:8b", Tools: []string{"read_*", "search"}, MaxSteps: 3, Instructions: "Sort.\n\n---\nThen stop."}
	for _, text := range []string{
		"---\nname: triage\nmodel: ollama/qwen3:8b\ntools: [read_*, search]\nmax_steps: 3\nrecall: false\n---\nSort.\n\n---\nThen stop.\n",
		"\r\n--- \r\n# mine\r\nName: 'triage'\r\ncolor: blue\r\n\r\nmodel: ollama/qwen3:8b\r\nTOOLS: read_*, search\r\nmax-steps: 3\r\nrecall: no\r\n---\r\n\r\nSort.\r\n\r\n---\r\nThen stop.",
	} {
		got, err := Parse(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	for text, offered := range map[string]bool{"Go.": true, "---\n---\nGo.": true, "---\ntools: []\n---\nGo.": false, "---\ntools:\n---\nGo.": false} {
		if d, err := Parse(text); err != nil || d.Offers("send") != offered {
			t.Errorf("%q: %+v, %v", text, d, err)
		}
	}
	if _, err := Parse(strings.Repeat("x", MaxDefinition)); err != nil {
		t.Error(err)
	}
	for text, cause := range map[string]string{
		"":                                    "no instructions",
		"---\ntools: a\nGo.":                  "no closing",
		"---\nname: a\nmax_steps: x\n---\nGo": "line 3",
		"---\nmax_steps: 0\n---\nGo.":         "at least 1",
		"---\ntools: 'a['\n---\nGo.":          "syntax error",
		"---\ndisallowedTools: rm\n---\nGo.":  "not supported",
		"---\ndisallowed-tools: rm\n---\nGo.": "not supported",
		strings.Repeat("x", MaxDefinition+1):  "at most",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestABlankAnswerIsNoAnswer(t *testing.T) {
	if err := incomplete(llm.Reply{Text: "\n\n"}); err == nil || !strings.Contains(err.Error(), "empty answer") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\ntools: &a [x*]\nname: *a\n---\nGo.")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := Parse(text); err == nil && (d.Instructions == "" || d.MaxSteps < 1) {
			t.Fatalf("accepted %+v", d)
		}
	})
}

func newRun(t *testing.T) (Runs, *Journal) {
	t.Helper()
	runs := Runs{t.TempDir(), func() (cipher.AEAD, error) {
		block, _ := aes.NewCipher(make([]byte, 32))
		return cipher.NewGCMWithRandomNonce(block)
	}}
	journal, _, err := runs.Create(Setup{Agent: Definition{Tools: []string{}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { journal.file.Close() })
	return runs, journal
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deadProcess had this test's pid before it.
func deadProcess() *proc.Process { return &proc.Process{PID: os.Getpid(), Start: "earlier"} }

func TestACrashInMidCallRepeatsNothing(t *testing.T) {
	runs, journal := newRun(t)
	for _, event := range []Event{
		{Process: deadProcess()},
		{Turn: &llm.Message{Text: "Pay all three."}},
		{Turn: &llm.Message{Author: "m", Calls: []llm.ToolCall{{Name: "pay"}, {Name: "pay"}, {Name: "pay"}}}},
		{Outcome: &Outcome{Text: "Paid \xff."}},
	} {
		if err := journal.Record(event); err != nil {
			t.Fatal(err)
		}
	}
	fmt.Fprint(journal.file, "a torn li")

	before, _ := runs.Read(journal.ID)
	if state, _ := before.State(); state != Interrupted || before.Setup().Agent.Offers("pay") {
		t.Fatalf("the run is %s, with %+v", state, before.Setup())
	}
	resumed, _, err := runs.Resume(journal.ID, Setup{})
	if err != nil {
		t.Fatal(err)
	}
	err = resumed.Close(Done, "")
	run, readErr := runs.Read(journal.ID)
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	var results []string
	for _, call := range run.History()[1].Calls {
		results = append(results, call.Result)
	}
	if want := []string{"Paid \uFFFD.", unknownOutcome, neverRun}; !slices.Equal(results, want) {
		t.Errorf("got %q", results)
	}
}

func TestKillSparesAProcessThatOnlyHasThePid(t *testing.T) {
	runs, journal := newRun(t)
	must(t, journal.Record(Event{Process: deadProcess()}))
	if err := runs.Kill(t.Context(), journal.ID); err == nil || !strings.Contains(err.Error(), "not running") {
		t.Fatal(err)
	}
}

func TestAnEditedJournalIsRefused(t *testing.T) {
	runs, journal := newRun(t)
	must(t, journal.Record(Event{Note: "one"}))
	must(t, journal.Close(Done, ""))
	data, _ := os.ReadFile(runs.path(journal.ID))
	lines := slices.Collect(strings.Lines(string(data)))
	for id, text := range map[string]string{"copied": string(data), journal.ID: lines[0] + lines[2], "plain": `{"process":{"PID":1}}` + "\n"} {
		must(t, os.WriteFile(runs.path(id), []byte(text), 0o600))
		if _, err := runs.Read(id); err == nil || !strings.Contains(err.Error(), "was changed") {
			t.Errorf("%s: %v", id, err)
		}
	}
}

func TestFitKeepsTheTaskAndStaysInBounds(t *testing.T) {
	m := llm.Model{Context: 2000, MaxOutput: 500}
	rapid.Check(t, func(t *rapid.T) {
		history := []llm.Message{{Text: "the task"}}
		for _, size := range rapid.SliceOf(rapid.IntRange(0, 1500)).Draw(t, "sizes") {
			turn := llm.Message{Text: strings.Repeat("q", size)}
			if size%3 > 0 {
				turn = llm.Message{Author: "m", Calls: []llm.ToolCall{{Result: turn.Text}}}
			}
			history = append(history, turn)
		}
		size := llm.Request{Messages: history}.Tokens()
		req, err := fit(llm.Request{System: "rules"}, history, m)
		got := req.Messages
		if err != nil || req.Tokens() > m.Room() || got[0].Text != "the task" || !cmp.Equal(got[len(got)-1], history[len(history)-1]) ||
			got[lastAsked(got)].Text != history[lastAsked(history)].Text || (llm.Request{Messages: history}).Tokens() != size {
			t.Fatalf("got %d tokens in %d turns, %v", req.Tokens(), len(got), err)
		}
	})
}
