package flow

import (
	"slices"
	"strings"
)

func isFileText(arg argument) bool {
	const names wordList = " content contents file_text new_string old_string new_str old_str newtext oldtext new_text" +
		" old_text new_source code_edit patch diff "
	return names.has(lower(arg.name))
}

// isPath reports whether an argument names a file on this machine.
func (c *call) isPath(arg argument) bool {
	if !arg.isText() || c.repository || strings.Contains(arg.value, "://") || strings.Contains(arg.value, "\n") {
		return false
	}
	onFiles := nouns().ofAll(c.Nouns)&ofFile != 0
	if arg.role&rolePath != 0 {
		return arg.role&roleID == 0 && (onFiles || strings.Contains(lower(arg.name), "path") || strings.ContainsAny(arg.value, `/\.`))
	}
	return onFiles && c.Effect != Send && wordList(" source src from destination dest target to ").has(lower(arg.name)) ||
		strings.HasPrefix(lower(arg.top), "attachment") && strings.ContainsAny(arg.value[:1], "/~.")
}

// findFiles works out which files a call reads, writes or removes.
func (c *call) findFiles() {
	if c.Effect == Edit && c.findPatch() {
		return
	}
	var sources, targets []string
	for _, arg := range c.args {
		switch {
		case !c.isPath(arg):
		case c.writesTo(arg):
			targets = append(targets, c.ws.resolve(arg.value))
		default:
			sources = append(sources, c.ws.resolve(arg.value))
		}
	}
	c.action.Reads = append(c.action.Reads, sources...)
	if c.Effect == Delete {
		c.action.removes = targets
		return
	}
	if c.Verb == "move" || c.Verb == "rename" {
		c.action.removes = sources
	}
	text := c.args.text(func(a argument) bool {
		return !c.isPath(a) && !strings.HasPrefix(lower(a.name), "old") && a.name != "instruction"
	})
	for _, path := range targets {
		w := FileWrite{Path: path, Text: text, Opaque: c.Effect != Edit}
		if len(sources) > 0 && c.Effect == Edit {
			w = FileWrite{Path: path, Opaque: true, Source: sources[0]}
		}
		c.action.Writes = append(c.action.Writes, w)
	}
}

func (c *call) writesTo(path argument) bool {
	name := words(path.name)
	switch {
	case wordList(" output out save dest destination local download ").hasAny(name):
		return c.Effect != Send
	case c.Effect == Edit || c.Effect == Delete || c.Effect == Unknown:
		return !wordList(" source src from old input cwd ").hasAny(name)
	}
	return c.Browser && c.Effect == Read || c.Verb == "download"
}

// findPatch reads edits that come as a patch, and reports whether there was one.
func (c *call) findPatch() bool {
	found := false
	for _, arg := range c.args {
		if !wordList(" command input patch diff ").has(arg.name) {
			continue
		}
		writes, removes := c.ws.parsePatch(arg.value)
		c.action.Writes = append(c.action.Writes, writes...)
		for _, path := range removes {
			c.more = append(c.more, c.ws.removal(c.Name, path))
		}
		found = found || len(writes)+len(removes) > 0
	}
	return found && !slices.ContainsFunc(c.args, c.isPath)
}

// parsePatch reads a unified diff, or the "*** Begin Patch" format of OpenAI's models.
func (ws Workspace) parsePatch(patch string) (writes []FileWrite, removes []string) {
	var added [][]string
	previous := ""
	for line := range strings.Lines(patch) {
		line = strings.TrimRight(line, "\r\n")
		header, name, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if target, ok := strings.CutPrefix(line, "+++ "); ok && strings.HasPrefix(previous, "--- ") {
			header, name = "*** Update File", diffPath(target)
			if name == "/dev/null" {
				header, name = "*** Delete File", diffPath(previous[len("--- "):])
			}
		}
		switch previous = line; {
		case header == "*** Delete File":
			removes = append(removes, ws.resolve(name))
		case header == "*** Add File" || header == "*** Update File":
			writes, added = append(writes, FileWrite{Path: ws.resolve(name)}), append(added, nil)
		case header == "*** Move to" && writes != nil:
			moved := FileWrite{Path: ws.resolve(name), Opaque: true, Source: writes[len(writes)-1].Path}
			writes, added = append(writes, moved), append(added, nil)
		case strings.HasPrefix(line, "+") && writes != nil:
			added[len(added)-1] = append(added[len(added)-1], line[1:])
		}
	}
	for i := range writes {
		writes[i].Text = strings.Join(added[i], "\n")
	}
	return writes, removes
}

func diffPath(header string) string {
	name, _, _ := strings.Cut(header, "\t")
	name = strings.Trim(name, `"`)
	if strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/") {
		return name[2:]
	}
	return name
}
