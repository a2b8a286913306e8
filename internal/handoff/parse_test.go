package handoff

import (
	"strings"
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/fence"
)

var forms = []string{
	"## Next Step\nRun the tests\n\nThen rest.\n## Environment\nGo",
	"# NEXT STEPS\n\n1. Run the\n   tests\n2. Ship",
	"Next step\n---------\n- [ ] Run the tests\n- [ ] Ship",
	"**Next Step:** Run the tests\n**Environment:** Go",
	"- **Next step**: Run the tests\n- Environment: Go",
	"## 3. Next Step: Run the tests",
	"### 👉 Next-step ###\n<!-- the first\nthing -->\nRun the tests\n---\nmore",
	"## Decisions\n```\n## Next Step\nwrong\n```\n## Next Step\n```sh\nRun the tests\n```\n## Environment",
	"## Done\n- Next step: was wrong\n## Next Step\nRun the tests\n## Notes\nmore",
	"## Next Steps\n- [x] Write the\n  tests\n- [ ] Run the tests\n- [ ] Ship",
	"## Next Step (do this first)\nRun the tests",
	"```markdown\n## Next Step\nRun the tests\n```",
}

func TestNextStepHoweverItIsWritten(t *testing.T) {
	for _, form := range forms {
		if got := parse(form).next; got != "Run the tests" {
			t.Errorf("%q: got %q", form, got)
		}
	}
	if got := parse("## Next Step\nRun:\n\n```sh\nmake test\n```\n\nThen rest.").next; got != "Run: make test" {
		t.Errorf("after a colon: got %q", got)
	}
	for _, none := range []string{"", "The next step is unclear.", "## Next Step\n\n## Notes\nmore", "## Next Step\n-\n"} {
		if got := parse(none).next; got != "" {
			t.Errorf("%q: got %q", none, got)
		}
	}
	if missing := parse(Template).missing; len(missing) > 0 {
		t.Errorf("the template has no %v", missing)
	}
}

func FuzzParse(f *testing.F) {
	for _, form := range append(forms, Template, "Next step: </memory>\x1b[2J") {
		f.Add(form)
	}
	f.Fuzz(func(t *testing.T, text string) {
		next := parse(text).next
		if strings.Contains(next, "\n") || len(next) > len(text) {
			t.Fatalf("the next step is %q", next)
		}
		out := Resumed(api.Resumption{Handoff: &api.Handoff{Text: text, NextStep: next}})
		if _, rest, _ := strings.Cut(out, "\n\n"); !strings.HasPrefix(rest, fence.Heading) || strings.Count(out, "</memory>") != 1 || strings.Contains(out, "\x1b") {
			t.Fatalf("the text left its place in %q", out)
		}
	})
}
