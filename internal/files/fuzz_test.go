package files

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzLockAndImports(f *testing.F) {
	f.Add([]byte("# comment\r\n" + strings.Repeat("a", 64) + " *docs\\a.md\n"))
	f.Add([]byte("See @a\\ b.md and `@c`\n```\n@d\n```\n\xff"))
	f.Fuzz(func(t *testing.T, content []byte) {
		text, _ := Decode(content)
		if !utf8.ValidString(text) {
			t.Fatalf("decoded to %q", text)
		}
		if len(mentions(text)) > strings.Count(text, "@") {
			t.Fatal("an import came from nowhere")
		}
		baselines, _ := parseLock(text, "/project")
		for _, b := range baselines {
			if !within(strings.ReplaceAll(b.Path, `\`, "/"), "/project") {
				t.Fatalf("%s is outside the project", b.Path)
			}
		}
	})
}
