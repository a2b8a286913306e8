package files

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/fence"
)

const (
	// minWormLetters keeps headings and short, common rules from being a worm.
	minWormLetters = 30
	maxWormText    = 200
)

// worms finds lines that are new in the files of several agents. Files that are
// alike and were never reviewed are just copies, unless they are flagged or
// were watched as they appeared.
func worms(changes []comparison, watched bool) (found []api.Worm) {
	type carrier struct {
		line    string
		changes []*comparison
	}
	var order []*carrier
	byGist := map[string]*carrier{}
	for i := range changes {
		c := &changes[i]
		for line := range strings.Lines(c.fresh) {
			key := gist(line)
			if len(key) < minWormLetters || c.Settings {
				continue
			}
			if byGist[key] == nil {
				byGist[key] = &carrier{line: line}
				order = append(order, byGist[key])
			}
			if k := byGist[key]; len(k.changes) == 0 || k.changes[len(k.changes)-1] != c {
				k.changes = append(k.changes, c)
			}
		}
	}
	named := map[string]bool{}
	for _, k := range order {
		if len(k.changes) < 2 || !slices.ContainsFunc(k.changes, func(c *comparison) bool { return watched || c.State == api.FileChanged || c.Flagged }) {
			continue
		}
		var paths []string
		for _, c := range k.changes {
			paths = append(paths, c.Path)
		}
		set, first := strings.Join(paths, "\x00"), agentOf(paths[0])
		if !named[set] && slices.ContainsFunc(paths, func(p string) bool { return agentOf(p) != first }) {
			found = append(found, api.Worm{Text: fence.Clip(strings.TrimSpace(redacted(k.line)), maxWormText), Paths: paths})
		}
		named[set] = true
	}
	return found
}

// gist is what stays of a line when an agent copies it in its own Markdown.
func gist(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, strings.TrimLeft(line, "0123456789 "))
}

// agentOf is equal for the files of one folder of notes, rules or skills.
func agentOf(file string) string {
	owner := strings.ReplaceAll(file, `\`, "/")
	for dir := path.Dir(owner); isMemoryFolder(dir); dir = path.Dir(dir) {
		owner = dir
	}
	return owner
}

// isMemoryFolder reports whether any document in dir is memory.
func isMemoryFolder(dir string) bool { return agents.KindOf(dir+"/any.md") == agents.MemoryFile }
