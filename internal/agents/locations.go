package agents

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"memmoat/internal/project"
)

// A File is one of a client's config files.
type File struct {
	Path    string
	Project bool // it belongs to the project, not to the user
}

// Installed reports whether this user has run the client.
func (c Client) Installed() bool {
	return slices.ContainsFunc(c.marks, func(mark string) bool { return len(existing(mark, "")) > 0 })
}

// Configs returns the client's MCP config files that exist, weakest first.
// With an empty project it returns the user's alone.
func (c Client) Configs(project string) []File {
	return files(c.configs, project, existing)
}

// ConfigsAround is [Client.Configs] for a folder that may lie deep in a project.
func (c Client) ConfigsAround(dir string) []File {
	return files(c.configs, dir, existingAround)
}

// Settings returns all of the client's files that exist around dir and that can
// start a program: its MCP configs and its hook settings.
func (c Client) Settings(dir string) []File {
	return files(slices.Concat(c.configs, c.settings), dir, existingAround)
}

// UserConfig returns the MCP config that applies to all projects, existing or not.
func (c Client) UserConfig() string {
	if found := c.Configs(""); len(found) > 0 {
		return found[0].Path
	}
	var fallback string
	for _, location := range c.configs {
		dir, name := filepath.Split(location)
		if dirs := existing(dir, ""); len(dirs) > 0 {
			return filepath.Join(dirs[0], name)
		}
		if !strings.Contains(location, "*") {
			fallback = cmp.Or(fallback, resolve(location, ""))
		}
	}
	return fallback
}

// File returns the user's file for hook settings, existing or not.
func (h *Hooks) File() string { return resolve(h.file, "") }

func files(locations []string, project string, find func(location, project string) []string) []File {
	var found []File
	for _, location := range locations {
		for _, path := range find(location, project) {
			// In the home folder, a project's files are the user's.
			if !slices.ContainsFunc(found, func(f File) bool { return f.Path == path }) {
				found = append(found, File{Path: path, Project: inProject(location)})
			}
		}
	}
	return found
}

func inProject(location string) bool {
	return !strings.HasPrefix(location, "{") && !strings.HasPrefix(location, "~") && !filepath.IsAbs(location)
}

// split returns the folder in which a location starts, or "" if there is none
// on this machine, and the rest of the location.
func split(location, project string) (dir, rest string) {
	if filepath.IsAbs(location) {
		dir = filepath.VolumeName(location) + string(filepath.Separator)
		return dir, filepath.ToSlash(location[len(dir):])
	}
	if inProject(location) {
		return project, location
	}
	first, rest, _ := strings.Cut(location, "/")
	return root(first, runtime.GOOS), rest
}

func resolve(location, project string) string {
	dir, rest := split(location, project)
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, rest)
}

// existing returns the paths that a location names. Only the location is a
// pattern: a home folder may well have brackets in its name.
func existing(location, project string) []string {
	dir, rest := split(location, project)
	if dir == "" {
		return nil
	}
	paths := []string{dir}
	for part := range strings.SplitSeq(rest, "/") {
		var next []string
		for _, path := range paths {
			next = append(next, children(path, part)...)
		}
		paths = next
	}
	return paths
}

// existingAround also looks in the folders above dir, outermost first. It stops at
// the top of the work tree, except for Claude Code's servers, which apply from any height.
func existingAround(location, dir string) []string {
	paths := existing(location, dir)
	if dir == "" || !inProject(location) {
		return paths
	}
	for top, _ := project.Root(dir); (dir != top || location == ".mcp.json") && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		paths = append(existing(location, dir), paths...)
	}
	return paths
}

func children(dir, pattern string) []string {
	if !strings.Contains(pattern, "*") {
		path := filepath.Join(dir, pattern)
		if _, err := os.Stat(path); err != nil {
			return nil
		}
		return []string{path}
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed, the client cannot load either
	var paths []string
	for _, entry := range entries {
		if ok, _ := filepath.Match(pattern, entry.Name()); ok {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// root returns the folder that a location's first element stands for on an OS.
func root(name, goos string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	setOr := func(variable, fallback string) string {
		return cmp.Or(os.Getenv(variable), filepath.Join(home, fallback))
	}
	byOS := func(linux, darwin, windows string) string {
		switch goos {
		case "darwin":
			return darwin
		case "windows":
			return windows
		}
		return linux
	}
	xdg, roaming := setOr("XDG_CONFIG_HOME", ".config"), setOr("APPDATA", "AppData/Roaming")
	switch name {
	case "~":
		return home
	case "{xdg}":
		return xdg
	case "{app}":
		return byOS(xdg, filepath.Join(home, "Library", "Application Support"), roaming)
	case "{localapp}":
		return byOS("", "", setOr("LOCALAPPDATA", "AppData/Local"))
	case "{devin}":
		return filepath.Join(byOS(xdg, xdg, roaming), "devin")
	case "{managed}":
		return byOS("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`)
	case "{claude}":
		return setOr("CLAUDE_CONFIG_DIR", ".claude")
	case "{claudejson}":
		return setOr("CLAUDE_CONFIG_DIR", "")
	case "{codex}":
		return setOr("CODEX_HOME", ".codex")
	case "{gemini}":
		return setOr("GEMINI_CLI_HOME", "")
	case "{openclaw}":
		return setOr("OPENCLAW_STATE_DIR", ".openclaw")
	case "{OPENCODE_CONFIG}", "{OPENCLAW_CONFIG_PATH}":
		return os.Getenv(strings.Trim(name, "{}"))
	}
	return ""
}

// LocationVariables names the environment variables that move clients' files out of the home folder.
func LocationVariables() []string {
	return []string{
		"XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA",
		"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH", "OPENCODE_CONFIG",
	}
}
