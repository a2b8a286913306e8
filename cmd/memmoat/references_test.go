package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestDocsNameOnlyWhatExists follows every link between pages, and finds every
// test that a page gives as proof.
func TestDocsNameOnlyWhatExists(t *testing.T) {
	repository := os.DirFS("../..")
	var tests strings.Builder
	for _, pattern := range []string{"*/*/*_test.go", "*/*/*/*_test.go"} {
		names, _ := fs.Glob(repository, pattern)
		for _, name := range names {
			source, _ := fs.ReadFile(repository, name)
			tests.Write(source)
		}
	}
	pages, _ := filepath.Glob("../../docs/*.md")
	top, _ := filepath.Glob("../../*.md")
	for _, page := range append(pages, top...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+\.\w+)[#)]`).FindAllSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), string(link[1]))); err != nil {
				t.Errorf("%s links to %s, which is not there", page, link[1])
			}
		}
		for _, name := range regexp.MustCompile("`(Test\\w+)`").FindAllSubmatch(text, -1) {
			if !strings.Contains(tests.String(), "func "+string(name[1])+"(") {
				t.Errorf("%s names %s, which is not there", page, name[1])
			}
		}
	}
}
