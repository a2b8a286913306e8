package files

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/project"
)

const (
	// maxWalked bounds a search outside git, which could be of a whole disk.
	maxWalked = 1_000_000
	// maxTreeFolders bounds a folder of rules or skills, where a link can lead anywhere.
	maxTreeFolders = 100_000
)

// neverIgnored are the names that agents load even though git ignores them.
var neverIgnored = []string{
	"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md", "MEMORY.md", "SOUL.md", "IDENTITY.md", "USER.md",
	"BOOTSTRAP.md", "TOOLS.md", "HEARTBEAT.md", "SKILL.md", "copilot-instructions.md", ".cursorrules", ".windsurfrules", ".mcp.json",
	".claude", ".cursor", ".gemini", ".codex", ".agents", ".windsurf", ".devin", ".opencode", "memory",
}

func isSkipped(folder string) bool { return folder == ".git" || folder == "node_modules" }

// addTree adds the wanted files below a client's folder of rules, skills or notes, following links.
func (f *finder) addTree(dir, scope string, wanted func(name string) bool) {
	dir = project.Resolve(dir)
	if f.visited[dir] || len(f.visited) > maxTreeFolders {
		return
	}
	f.visited[dir] = true
	entries, _ := os.ReadDir(dir) // what cannot be listed, the client cannot load either
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case isSkipped(entry.Name()):
		case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isFolder(path):
			f.addTree(path, scope, wanted)
		case wanted(entry.Name()):
			f.addEntry(path, scope, entry.Type())
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// addBelow adds the memory files and settings below dir, and with documents all prose.
func (f *finder) addBelow(dir string, documents bool) error {
	w := walk{finder: f, documents: documents, scope: f.namedScope(filepath.Join(dir, "MEMORY.md"))}
	if _, inGit := project.Root(dir); inGit && w.listGit(dir) {
		return f.ctx.Err()
	}
	return w.list(dir)
}

// A walk searches one folder.
type walk struct {
	*finder
	documents bool
	scope     string
	walked    int
}

// visit takes an entry that is not a folder. Its mode is looked up only if it is wanted.
func (w *walk) visit(dir, name string, mode func(path string) fs.FileMode) {
	base := name[strings.LastIndexByte(name, '/')+1:]
	document, ext := isDocument(base), filepath.Ext(base)
	hidden := name[0] == '.' || strings.Contains(name, "/.") || w.documents
	named := slices.ContainsFunc(w.names, func(n string) bool { return strings.EqualFold(n, base) })
	if !document && !named && !hidden && !strings.HasPrefix(base, "opencode.") {
		return
	}
	path := strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + filepath.FromSlash(name)
	if named || document && w.documents {
		w.addEntry(path, w.scope, mode(path))
		return
	}
	switch kind := agents.KindOf(path); {
	case kind == agents.ClientConfig:
		w.addSettings(path, w.scope)
	case kind == agents.MemoryFile && (document || ext == base && strings.HasSuffix(base, "rules")):
		w.addEntry(path, w.scope, mode(path))
	case hidden && (isMemoryFolder(path) || isMemoryFolder(path+"/rules")) && isFolder(path):
		w.addTree(path, w.scope, isDocument)
	}
}

func (w *walk) list(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && w.walked == 0 {
		return err
	}
	if w.walked += len(entries); w.walked > maxWalked {
		return errTooMany(dir)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			w.visit(filepath.Dir(dir), filepath.Base(dir)+"/"+entry.Name(), func(string) fs.FileMode { return entry.Type() })
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if _, notTop := os.Lstat(filepath.Join(path, ".git")); isSkipped(entry.Name()) || notTop == nil && w.listGit(path) {
			continue
		}
		if err := w.list(path); err != nil {
			return err
		}
	}
	return w.ctx.Err()
}

// listGit visits what git does not ignore, and reports whether git could say.
func (w *walk) listGit(dir string) bool {
	args := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "-t", "--stage"}
	for _, name := range slices.Concat(neverIgnored, w.names) {
		args = append(args, "--exclude=!"+name)
	}
	for _, inside := range []string{"*.md", "*.mdc", "rules/", "skills/", "agents/", "commands/", "agent-memory*/", "settings*.json"} {
		args = append(args, "--exclude=!**/.*/**/"+inside)
	}
	out, err := project.Git(w.ctx, dir, append(args, "--exclude=!**/memory/*.md")...).Output()
	// A folder that git ignores as a whole lists nothing, and yet the person named it.
	if err != nil || len(out) == 0 {
		return false
	}
	for entry := range bytes.SplitSeq(bytes.TrimSuffix(out, []byte{0}), []byte{0}) {
		name := entry[len("? "):]
		if entry[0] != '?' {
			_, name, _ = bytes.Cut(name, []byte("\t"))
		}
		if isRepository := bytes.HasPrefix(entry, []byte("H 160000 ")) || bytes.HasSuffix(name, []byte("/")); isRepository {
			// Another work tree of a repository is a project of its own.
			if inner := filepath.Join(dir, string(name)); mainWorkTree(inner) == inner {
				w.listGit(inner)
			}
		} else {
			w.visit(dir, string(name), modeOf)
		}
	}
	return true
}

func modeOf(path string) fs.FileMode {
	info, err := os.Lstat(path)
	if err != nil {
		return fs.ModeSymlink // which has the path looked at again, and dropped
	}
	return info.Mode()
}
