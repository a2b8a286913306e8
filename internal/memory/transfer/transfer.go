// Package transfer reads and writes memories as files: JSON Lines and Markdown
// both ways, and the knowledge graph of MCP's server-memory one way.
package transfer

import (
	"path/filepath"
	"strings"

	"memmoat/internal/api"
)

// Parse returns the memories in a file's text, which has LF line ends, in order.
// The format follows from the file's name, or else from how the text starts.
func Parse(name, text string) ([]api.Memory, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".md", ".markdown":
		return parseMarkdown(text)
	case ".json", ".jsonl", ".ndjson":
		return parseJSON(text)
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "[" || strings.HasPrefix(strings.TrimLeft(line, "[ "), "{") {
			return parseJSON(text)
		} else if line != "" && !isComment(line) {
			break
		}
	}
	return parseMarkdown(text)
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
}
