// Package markdown recognises the lines that give Markdown its structure.
package markdown

import (
	"slices"
	"strings"
	"unicode"
)

// Fence returns the marks with which a line opens a block of code, or "".
func Fence(line string) string {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	info := strings.TrimLeft(line, line[:1])
	if strings.Contains(info, "`") {
		return ""
	}
	return line[:len(line)-len(info)]
}

// Closes reports whether a line ends the block of code that fence opened.
func Closes(line, fence string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, fence) && strings.Trim(line, fence) == ""
}

// Item returns what follows the bullet or number that a line starts with.
func Item(line string) (text string, ok bool) {
	marker := line
	if end := strings.IndexFunc(line, unicode.IsSpace); end >= 0 {
		marker = line[:end]
	}
	suffix := strings.TrimLeft(marker, "0123456789")
	numbered := suffix != marker && (suffix == "." || suffix == ")")
	if !numbered && !slices.Contains([]string{"-", "*", "+", "•"}, marker) {
		return line, false
	}
	return strings.TrimLeftFunc(line[len(marker):], unicode.IsSpace), true
}

// IsHeading reports whether a line starts with a heading's marks.
func IsHeading(line string) bool {
	rest := strings.TrimLeft(line, "#")
	return rest != line && (rest == "" || rest[0] == ' ')
}
