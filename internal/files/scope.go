package files

import (
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"memmoat/internal/api"
	"memmoat/internal/project"
)

// within reports whether path is dir or lies below it. It works on spelling
// alone, since the paths may be another machine's.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimRight(dir, `/\`))
	return ok && (rest == "" || rest[0] == '/' || rest[0] == '\\')
}

// applies reports whether agents that work in the project root load the file.
func applies(b api.Baseline, root string) bool {
	if b.Scope == "" || root == "" {
		return b.Scope == ""
	}
	if owner, ok := notesOwner(b.Scope); ok {
		return ownsNotes(root, owner)
	}
	return within(root, b.Scope) || within(b.Scope, root)
}

// notesOwner reports whether dir is where a client keeps its notes on one
// project, outside that project, and under which name.
func notesOwner(dir string) (owner string, ok bool) {
	parts := strings.Split(strings.ReplaceAll(dir, `\`, "/"), "/")
	n := len(parts)
	if n < 4 || parts[n-1] != "memory" {
		return "", false
	}
	// Claude Code's name for a project is its whole path, which starts with "/" or "C:\".
	claude := parts[n-3] == "projects" && (parts[n-4] == ".claude" || strings.HasPrefix(parts[n-2], "-") || strings.Index(parts[n-2], "--") == 1)
	return parts[n-2], claude || parts[n-3] == "tmp" && parts[n-4] == ".gemini"
}

// maxNotesName is where Claude Code cuts a project's name and appends a hash.
const maxNotesName = 200

// ownsNotes reports whether a client would name the project root so. Claude Code
// uses its path. Gemini CLI uses its last element, numbered if that is taken.
func ownsNotes(root, owner string) bool {
	name := dashed(root)
	if name == owner || len(name) > maxNotesName && strings.HasPrefix(owner, name[:maxNotesName]) {
		return true
	}
	base := dashed(root[strings.LastIndexAny(root, `/\`)+1:])
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(base), func(r rune) bool { return r == '-' }), "-")
	if slug == "" {
		slug = "project"
	}
	return owner == slug || strings.TrimRight(owner, "0123456789") == slug+"-"
}

// dashed works on UTF-16 code units, as JavaScript does.
func dashed(path string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(path)) {
		if (unit < 'a' || unit > 'z') && (unit < 'A' || unit > 'Z') && (unit < '0' || unit > '9') {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	return string(name)
}

// mainWorkTree returns the repository's first work tree, whose notes the others share.
func mainWorkTree(root string) string {
	link, _ := os.ReadFile(filepath.Join(root, ".git")) // a folder in the first one
	gitDir := filepath.ToSlash(strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	main, _, linked := strings.Cut(gitDir, "/.git/worktrees/")
	if !linked {
		return root
	}
	return project.Absolute(root, filepath.FromSlash(main))
}
