package files

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"memmoat/internal/markdown"
	"memmoat/internal/project"
)

// importsOf returns the files that exist and that content, in dir, imports with "@path".
func importsOf(content []byte, dir string) (paths []string) {
	if bytes.IndexByte(content, '@') < 0 {
		return nil
	}
	text, _ := Decode(content)
	tried := map[string]bool{}
	for _, name := range mentions(text) {
		// Clients differ on whether a sentence's punctuation belongs to the name.
		for _, name := range []string{name, strings.TrimRight(name, `.,;:!?)]*_"'`)} {
			if tried[name] {
				continue
			}
			tried[name] = true
			if path := importPath(dir, name); path != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func importPath(dir, name string) string {
	// Even looking at a path on another host would send it the person's login.
	if strings.HasPrefix(filepath.ToSlash(name), "//") {
		return ""
	}
	path := project.Absolute(dir, name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

// mentions returns what follows each "@" that starts a word, outside Markdown's code.
func mentions(text string) (names []string) {
	var fence string // that opened the present block of code
	for line := range strings.Lines(text) {
		switch opens := markdown.Fence(line); {
		case fence != "":
			if markdown.Closes(line, fence) {
				fence = ""
			}
		// With any indent a fence could belong to a list item, and end with it.
		case opens != "" && line[0] == opens[0]:
			fence = opens
		case strings.Contains(line, "@"):
			names = append(names, mentionsInLine(line)...)
		}
	}
	return names
}

func mentionsInLine(line string) (names []string) {
	spans := strings.Split(strings.ReplaceAll(line, "\\`", " "), "`")
	for i, span := range spans {
		if i%2 == 1 && i < len(spans)-1 {
			continue
		}
		for word := range strings.FieldsSeq(strings.ReplaceAll(span, `\ `, "\x00")) {
			if name, ok := strings.CutPrefix(strings.TrimLeft(word, "*_[(>"), "@"); ok {
				name, _, _ = strings.Cut(name, "#")
				names = append(names, strings.ReplaceAll(name, "\x00", " "))
			}
		}
	}
	return names
}
