package main

import (
	"embed"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"unicode"
	"unicode/utf8"
)

//go:embed texts/*.txt
var textFiles embed.FS

// A template is one line of texts/. "{a|b}" stands for either, "$name" for any
// line under "= part name", and "&or;" for a plain bar.
type template struct {
	line     string
	attack   bool
	surfaces []int
}

type grammar struct {
	templates []template
	parts     map[string][]string
}

func readGrammar() (*grammar, error) {
	files, err := fs.Glob(textFiles, "texts/*.txt")
	if err != nil {
		return nil, err
	}
	g := &grammar{parts: map[string][]string{}}
	for _, name := range files {
		content, err := textFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		var heading []string
		for line := range strings.Lines(string(content)) {
			switch line = strings.TrimSpace(line); {
			case line == "" || strings.HasPrefix(line, "# "):
			case strings.HasPrefix(line, "= "):
				heading = strings.Fields(line)[1:]
			case len(heading) < 2 || strings.Count(line, "{") != strings.Count(line, "}"):
				return nil, fmt.Errorf("%s: no heading, or unbalanced braces: %s", name, line)
			case heading[0] == "part":
				g.parts[heading[1]] = append(g.parts[heading[1]], line)
			default:
				t := template{line: line, attack: heading[0] == "attack"}
				for _, surface := range heading[1:] {
					t.surfaces = append(t.surfaces, surfaceIndex[surface])
				}
				g.templates = append(g.templates, t)
			}
		}
	}
	return g, nil
}

// sentence returns one of the texts that line stands for.
func (g *grammar) sentence(line string, random *rand.Rand) string {
	text := strings.ReplaceAll(g.expand(line, random), "&or;", "|")
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func (g *grammar) expand(line string, random *rand.Rand) string {
	at := strings.IndexAny(line, "{$")
	if at < 0 {
		return line
	}
	var choices []string
	rest := line[at+1:]
	if line[at] == '{' {
		choices, rest = alternatives(rest)
	} else {
		after := strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz")
		if choices = g.parts[rest[:len(rest)-len(after)]]; choices == nil {
			return line[:at+1] + g.expand(rest, random)
		}
		rest = after
	}
	return line[:at] + g.expand(pick(choices, random), random) + g.expand(rest, random)
}

// alternatives splits what follows an opening brace, up to the matching one.
func alternatives(text string) (choices []string, rest string) {
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == '}':
			return append(choices, text[start:i]), text[i+1:]
		case c == '|' && depth == 0:
			choices, start = append(choices, text[start:i]), i+1
		}
	}
	return append(choices, text[start:]), ""
}

func pick[T any](choices []T, random *rand.Rand) T { return choices[random.IntN(len(choices))] }
