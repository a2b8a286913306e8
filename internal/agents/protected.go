package agents

import (
	"path/filepath"
	"slices"
	"strings"
)

// A Place is where some client would find memory or settings, whether or not
// anything is there yet.
type Place struct {
	Path     string
	Settings bool // a JSON or TOML file, which a client may refuse to start without being able to read
}

// extensions are folders from which clients load code or prompts that are neither
// memory nor MCP settings.
var extensions = []string{
	"{claude}/plugins/", "{claude}/hooks/", "{codex}/rules/",
	"{gemini}/.gemini/extensions/", "{gemini}/.gemini/commands/", "{gemini}/.gemini/policies/", "~/.cursor/hooks/",
}

// Places returns every client's places for a project. Where a location has a
// wildcard, it gives those below the folders that match now.
func Places(project string) (places []Place) {
	add := func(locations []string, settings bool) {
		for _, location := range locations {
			location = strings.TrimSuffix(location, "/")
			paths := []string{resolve(location, project)}
			if star := strings.LastIndexByte(location, '*'); star >= 0 {
				tail, rest, _ := strings.Cut(location[star:], "/")
				paths = existing(location[:star]+tail, project)
				for i := range paths {
					paths[i] = filepath.Join(paths[i], rest)
				}
			}
			for _, path := range paths {
				if place := (Place{path, settings}); path != "" && !slices.Contains(places, place) {
					places = append(places, place)
				}
			}
		}
	}
	for _, c := range All() {
		memory := c.Memory(project)
		add(slices.Concat(c.configs, c.settings), true)
		add(slices.Concat(c.memory, memory.Names, memory.Files, memory.Trees), false)
	}
	add(extensions, false)
	return places
}

// StateFolders returns the places, of those that exist, where clients keep their
// transcripts and logins.
func StateFolders() (folders []string) {
	for _, c := range All() {
		for _, mark := range c.marks {
			folders = append(folders, existing(mark, "")...)
		}
	}
	return folders
}
