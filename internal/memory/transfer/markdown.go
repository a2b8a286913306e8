package transfer

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"memmoat/internal/api"
	"memmoat/internal/markdown"
)

// An exported memory is a heading, a comment with all but its text, and a code
// block, in which no text can turn into markup.
const (
	detailsStart = "<!-- memmoat "
	commentEnd   = "-->"
)

// WriteMarkdown writes a memory as a section of a Markdown document.
func WriteMarkdown(w io.Writer, m api.Memory) error {
	text := strings.ReplaceAll(m.Text, "\x00", "\uFFFD") // as Markdown requires
	m.Text = ""
	details, err := json.Marshal(m, jsontext.EscapeForHTML(true))
	if err != nil {
		return err
	}
	ticks := "```"
	for strings.Contains(text, ticks) {
		ticks += ticks
	}
	_, err = fmt.Fprintf(w, "## %s (%s, %s, %s)\n%s%s %s\n%stext\n%s\n%[8]s\n\n",
		m.ID, m.Trust, m.State, m.Time.Format(time.DateOnly), detailsStart, details, commentEnd, ticks, text)
	return err
}

// parseMarkdown reads an export, or any notes: each top-level list item,
// paragraph and code block is a memory. Headings and comments are left out.
func parseMarkdown(text string) ([]api.Memory, error) {
	var n notes
	lines := strings.Split(text, "\n")
	// A comment that never ends is text, or it would take the rest of the notes with it.
	lastClosed := -1
	if end := strings.LastIndex(text, commentEnd); end >= 0 {
		lastClosed = strings.Count(text[:end], "\n")
	}
	for i := 0; i < len(lines); i++ {
		line, fence := strings.TrimSpace(lines[i]), markdown.Fence(lines[i])
		item, isItem := markdown.Item(lines[i])
		switch {
		case strings.HasPrefix(line, detailsStart):
			n.end()
			n.next = api.Memory{}
			if err := json.Unmarshal([]byte(strings.TrimSuffix(line[len(detailsStart):], commentEnd)), &n.next); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+1, err)
			}
		case strings.HasPrefix(line, "<!--") && i <= lastClosed:
			for !strings.Contains(lines[i], commentEnd) {
				i++
			}
			if _, rest, _ := strings.Cut(lines[i], commentEnd); strings.TrimSpace(rest) != "" {
				n.lines = append(n.lines, strings.TrimSpace(rest))
			}
		case fence != "":
			n.end()
			for i++; i < len(lines) && !markdown.Closes(lines[i], fence); i++ {
				n.lines = append(n.lines, lines[i])
			}
			n.end()
		case markdown.IsHeading(line) || strings.Trim(line, "-=*_ ") == "":
			n.end()
		case isItem:
			n.end()
			n.lines = append(n.lines, item)
		default:
			n.lines = append(n.lines, strings.TrimRightFunc(lines[i], unicode.IsSpace))
		}
	}
	n.end()
	return n.memories, nil
}

type notes struct {
	memories []api.Memory
	next     api.Memory
	lines    []string
}

func (n *notes) end() {
	if n.next.Text = strings.TrimSpace(strings.Join(n.lines, "\n")); n.next.Text != "" {
		n.memories, n.next = append(n.memories, n.next), api.Memory{}
	}
	n.lines = nil
}
