package transfer

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"memmoat/internal/api"
	_ "memmoat/internal/seeded"
)

func TestParse(t *testing.T) {
	graph := []string{"Ana (person): likes tea", "Ana (person): lives in Porto", "Acme (company)", "Ana works at Acme"}
	const (
		ana   = `{"type":"entity","name":"Ana","entityType":"person","observations":["likes tea","lives in Porto"]}`
		acme  = `{"type":"entity","name":"Acme","entityType":"company","observations":[]}`
		works = `{"type":"relation","from":"Ana","to":"Acme","relationType":"works_at"}`
	)
	for _, c := range []struct {
		name, text string
		want       []string
	}{
		{"memory.json", ana + "\n" + acme + "\n" + works, graph},
		{"graph.json", "{\n\"entities\": [" + ana + "," + acme + "],\n\"relations\": [" + works + "]\n}", graph},
		{"-", "# saved\n\n{\"Text\":\"one\"}\n// two\n{\"text\":\"two\"}\n\n", []string{"one", "two"}},
		{"A.JSON", `[{"text":"one"}, {"text":"two"}]`, []string{"one", "two"}},
		{"dated.jsonl", `{"text":"one","time":"2026-05-08 10:00:00+0200"}`, []string{"one"}},
		{"pasted.md", "# Notes\n-\u00a0one\n-\ttwo\n", []string{"one", "two"}},
		{"-", "[\n  {\"text\": \"one\"},\n  {\"text\": \"two\"}\n]", []string{"one", "two"}},
		{"-", "[a link](b) first", []string{"[a link](b) first"}},
		{"tildes.md", "~~~sh\n# build\n\nmake\n~~~\n```one``` line\n\ntwo", []string{"# build\n\nmake", "```one``` line", "two"}},
		{"comments.md", "<!--\n- old\n\n--> one\n\n<!-- open\n\ntwo", []string{"one", "<!-- open", "two"}},
		{"empty.jsonl", "", nil},
		{
			"NOTES.md", "# Notes\n<!-- mine -->\n- one\n  - detail\n2. two\n\nthree\ngoes on\n\n---\n```sh\n# make\n```\n",
			[]string{"one\n  - detail", "two", "three\ngoes on", "# make"},
		},
	} {
		memories, err := Parse(c.name, c.text)
		var got []string
		for _, m := range memories {
			got = append(got, m.Text)
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q (%v), want %q", c.name, got, err, c.want)
		}
	}
}

func TestParseNamesTheBadLine(t *testing.T) {
	for _, bad := range []string{`{"text":`, `{"note":"x"}`, `{"text":"x","time":"soon"}`, `7`, `]`, `{"text":"x","tags":"a"}`} {
		if _, err := Parse("x.jsonl", "{\"text\":\"one\"}\n\n"+bad+"\n"); err == nil || !strings.HasPrefix(err.Error(), "line 3:") || strings.Contains(err.Error(), " Go ") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "é", "\n", "```", "~~~", "`", "-->", "<!-- memmoat {", "## ", "- ", "#", " ", `"`})
	text := rapid.Map(rapid.SliceOf(piece), func(p []string) string { return strings.TrimSpace(strings.Join(p, "") + "z") })
	for _, write := range []func(io.Writer, api.Memory) error{WriteJSON, WriteMarkdown} {
		rapid.Check(t, func(t *rapid.T) {
			var want []api.Memory
			var file strings.Builder
			for _, text := range rapid.SliceOfN(text, 1, 3).Draw(t, "texts") {
				want = append(want, api.Memory{ID: "m1", Text: text, Key: text, Time: time.Unix(1e9, 0).UTC()})
				if err := write(&file, want[len(want)-1]); err != nil {
					t.Fatal(err)
				}
			}
			got, err := Parse("", file.String())
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Fatal(err, diff)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`[{"text":"a"}]`)
	f.Add("- a\n```\nb")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.md", "a.json"} {
			memories, _ := Parse(name, text)
			if slices.ContainsFunc(memories, func(m api.Memory) bool { return m.Text == "" && m.Value == nil }) {
				t.Fatalf("an empty memory in %q", text)
			}
		}
	})
}
