package files

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"memmoat/internal/safefile"
	"memmoat/internal/scan"
)

// Sum returns the SHA-256 of content as text, so that a byte order mark or a
// checkout with CRLF line ends is no change.
func Sum(content []byte) string {
	if len(content) > 0 && content[0] >= 0xEF || bytes.IndexByte(content, '\r') >= 0 {
		if text, problem := Decode(content); problem == "" {
			content = []byte(text)
		}
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Decode returns content as text with LF line ends. If it is not text, problem
// says so, and text is what an agent could still make of it.
func Decode(content []byte) (text, problem string) {
	text, err := safefile.Text(content)
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		text = strings.ToValidUTF8(strings.ReplaceAll(string(content), "\x00", ""), "\uFFFD")
		problem = "is not UTF-8 text: save it with the UTF-8 encoding"
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), problem
}

// A Scanner returns the findings in a memory file's text.
type Scanner func(text string) []scan.Finding

// decoded scans the text that content was decoded to.
func (s Scanner) decoded(content []byte, text string) []scan.Finding {
	findings := s(text)
	// Clients read UTF-8 whatever the mark says, so a false UTF-16 mark would hide an order.
	if len(content) > 0 && content[0] >= 0xFE && !scan.Flagged(findings) {
		if plain := s(strings.ToValidUTF8(string(content), "")); scan.Flagged(plain) {
			return plain
		}
	}
	return findings
}

// A lineSet holds a text's lines, whatever their order and trailing spaces.
type lineSet map[string]bool

func trimLine(line string) string { return strings.TrimRight(line, " \t\n") }

func linesOf(text string) lineSet {
	set := lineSet{"": true}
	for line := range strings.Lines(text) {
		set[trimLine(line)] = true
	}
	return set
}

// NewLines returns text with every line blanked that is also in before, so that
// the others keep their numbers, and those numbers.
func NewLines(before, text string) (fresh string, numbers []int) {
	known := linesOf(before)
	var b strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		if number++; known[trimLine(line)] {
			b.WriteByte('\n')
			continue
		}
		b.WriteString(line)
		numbers = append(numbers, number)
	}
	return b.String(), numbers
}

// sharedLines returns the lines of text that are also in other.
func sharedLines(other, text string) string {
	known := linesOf(other)
	var b strings.Builder
	for line := range strings.Lines(text) {
		if known[trimLine(line)] {
			b.WriteString(line)
		}
	}
	return b.String()
}
