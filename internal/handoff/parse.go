package handoff

import (
	"slices"
	"strings"
	"unicode"

	"memmoat/internal/markdown"
)

// Template is the form of a handoff.
const Template = `## Task State
- Goal: what the person asked for
- Done: what is finished
- Pending: what is left
- Blocked: what waits, and for what

## Decisions
- what was chosen, and why

## Next Step
The first thing to do.

## Environment
- branch, commands, versions
`

const nextStep = "Next Step"

// parts are the labels that a handoff should have, as headings or at the start of a line.
var parts = []string{"Goal", "Done", "Pending", "Blocked", "Decisions", nextStep, "Environment"}

// An outline is what memmoat needs to know of a handoff's structure.
type outline struct {
	next    string // the first paragraph or open item under Next Step, on one line
	missing []string
}

// parse reads Markdown with LF line ends.
func parse(text string) outline {
	var p parser
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		p.take(strings.TrimSpace(line), i+1 < len(lines) && isRule(strings.TrimSpace(lines[i+1])))
	}
	o := outline{next: strings.Join(p.next, " ")}
	for _, part := range parts {
		if !p.seen[part] {
			o.missing = append(o.missing, part)
		}
	}
	return o
}

type parser struct {
	seen    map[string]bool
	closer  string // that ends the present block of code or comment
	inNext  bool
	headed  bool // next came from a heading, which wins over a label in another section
	next    []string
	settled bool // next is whole
	ticked  bool // the present item is done
}

func (p *parser) take(line string, underlined bool) {
	switch {
	case p.closer == "-->":
		if strings.Contains(line, p.closer) {
			p.closer = ""
		}
	case p.closer != "" && markdown.Closes(line, p.closer):
		p.closer = ""
	case p.closer != "":
		p.body(line)
	case strings.HasPrefix(line, "<!--"):
		p.closer = "-->"
		p.take(line, false)
	// A model may put its whole answer in a block of Markdown.
	case line == "```markdown" || line == "```md":
	case markdown.Fence(line) != "":
		p.closer = markdown.Fence(line)
	case isRule(line):
		p.body("")
	default:
		p.prose(line, underlined)
	}
}

func (p *parser) prose(line string, underlined bool) {
	heading := strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!")
	part, rest := label(line)
	if part == "" {
		if markdown.IsHeading(line) {
			p.body("")
			p.inNext = p.inNext && len(p.next) == 0 && strings.HasPrefix(line, "###")
		} else {
			p.body(line)
		}
		return
	}
	if p.seen == nil {
		p.seen = map[string]bool{}
	}
	heading = heading || underlined
	p.seen[part], p.inNext = true, part == nextStep
	p.settled, p.ticked = len(p.next) > 0, false
	if p.inNext && heading && !p.headed {
		p.next, p.settled, p.headed = nil, false, true
	}
	if rest != "" {
		p.body(rest)
	}
}

func (p *parser) body(line string) {
	text, isItem := markdown.Item(line)
	starts := isItem || line == ""
	if starts {
		p.ticked = strings.HasPrefix(text, "[x]") || strings.HasPrefix(text, "[X]")
		text = strings.TrimSpace(strings.TrimPrefix(text, "[ ]"))
	}
	switch {
	case !p.inNext || p.settled:
	// After a colon, the step itself is still to come.
	case starts && len(p.next) > 0 && !strings.HasSuffix(p.next[len(p.next)-1], ":"):
		p.settled = true
	case text != "" && !p.ticked:
		p.next = append(p.next, text)
	}
}

// label returns the part that a line starts, and what follows its colon.
func label(line string) (part, rest string) {
	name, rest, hasColon := strings.Cut(strings.Replace(line, "：", ":", 1), ":")
	if hasColon || markdown.IsHeading(line) {
		name, _, _ = strings.Cut(name, "(")
	}
	const longest = 60 // with room for marks and emoji
	if len(name) > longest {
		return "", ""
	}
	name = singular(name)
	i := slices.IndexFunc(parts, func(part string) bool { return singular(part) == name })
	if i < 0 {
		return "", ""
	}
	return parts[i], strings.TrimSpace(strings.TrimLeft(rest, "*_"))
}

// singular returns a name's letters, in lower case and without a final s.
func singular(name string) string {
	return strings.TrimSuffix(strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name), "s")
}

func isRule(line string) bool { return len(line) >= 3 && strings.Trim(line, "=-*_") == "" }
