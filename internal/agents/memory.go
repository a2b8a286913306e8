package agents

import (
	"path/filepath"
	"slices"
	"strings"
)

// Memory says which files a client loads into its agent's context.
type Memory struct {
	// Names are read in the project, in each folder above it and in those below it.
	Names []string
	// Files are further files that exist now.
	Files []string
	// Trees are folders that exist now, all of whose text files can be loaded.
	Trees []string
}

// movedMemory is a setting whose values name more memory.
type movedMemory struct {
	key    string   // dotted
	places []string // appended to each value to give locations; with none, the values are Names
}

// Memory returns where the client finds memory when it runs in project,
// including places that its settings name. With an empty project, Files and
// Trees are the user's alone.
func (c Client) Memory(project string) Memory {
	m := Memory{Names: slices.Clone(c.names)}
	locations := slices.Clone(c.memory)
	for _, moved := range c.moved {
		for _, value := range c.setting(moved.key, project) {
			if moved.places == nil && !slices.Contains(m.Names, value) {
				m.Names = append(m.Names, value)
			}
			for _, place := range moved.places {
				locations = append(locations, filepath.ToSlash(value)+place)
			}
		}
	}
	for _, location := range locations {
		if tree, _, deep := strings.Cut(location, "**"); deep {
			location = tree
		}
		if tree, ok := strings.CutSuffix(location, "/"); ok {
			m.Trees = append(m.Trees, existing(tree, project)...)
		} else if location != "" {
			m.Files = append(m.Files, existing(location, project)...)
		}
	}
	return m
}

// setting returns the strings that the client's files give for a dotted key.
func (c Client) setting(key, project string) []string {
	var values []string
	for _, file := range c.Settings(project) {
		if filepath.Base(file.Path) == ".claude.json" {
			continue // it holds no such setting, and is megabytes for a hook to read
		}
		doc, err := ReadConfig(file.Path)
		if err != nil {
			continue // the client cannot read it either, and doctor names it
		}
		values = append(values, doc.Root.Get(strings.Split(key, ".")...).Strings()...)
	}
	return values
}
