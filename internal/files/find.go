package files

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/project"
)

// A Selection says which files a command works on.
type Selection struct {
	// Dir is the working folder. With no Paths, the selection is all that the
	// known agents would load there, and their settings.
	Dir string
	// Paths are files, each taken as a memory file or a client's settings, and
	// folders. The top of a git work tree gives its memory files; any other
	// folder gives its documents too.
	Paths []string

	mayBeGone bool // a path that does not exist is no mistake
}

// A Found is a file that an agent can load. It has no content.
type Found struct {
	api.File
	Link string // the symbolic link that led to it, if any
}

// Find returns the selected files in the order of their paths, which are free of links.
func Find(ctx context.Context, sel Selection) ([]Found, error) {
	f := newFinder(ctx, sel.Dir)
	if err := f.add(sel.Paths); err != nil {
		return nil, err
	}
	return f.finish(), nil
}

// A finder collects files.
type finder struct {
	ctx       context.Context
	dir, root string
	home      string
	names     []string // that a client reads in every folder
	depth     int      // of imports
	// documents takes every document in a named folder, even in a git work tree.
	documents bool

	found   []Found
	index   map[string]int  // into found
	visited map[string]bool // folders, which links can lead to twice
}

func newFinder(ctx context.Context, dir string) *finder {
	f := &finder{ctx: ctx, dir: project.Resolve(dir), index: map[string]int{}, visited: map[string]bool{}}
	f.root, _ = project.Root(f.dir)
	if home, err := os.UserHomeDir(); err == nil {
		f.home = project.Resolve(home)
	}
	// A repository of dotfiles does not make the whole home folder one project.
	if within(f.home, f.root) {
		f.root = f.dir
	}
	return f
}

func (f *finder) add(paths []string) error {
	for _, c := range agents.All() {
		f.depth = max(f.depth, c.ImportDepth)
	}
	if len(paths) == 0 {
		return f.addHere()
	}
	for _, path := range paths {
		if err := f.addNamed(project.Absolute(f.dir, path)); err != nil {
			return err
		}
	}
	return nil
}

// addHere adds all that any client loads in the working folder.
func (f *finder) addHere() error {
	for _, c := range agents.All() {
		for _, dir := range slices.Compact([]string{f.root, f.dir}) {
			for _, tree := range f.addClient(c, dir) {
				f.addTree(tree, f.treeScope(tree), isDocument)
			}
		}
		for _, file := range c.Settings(f.dir) {
			scope := f.scopeOf(file.Path)
			if file.Project && !within(file.Path, f.root) {
				scope = filepath.Dir(file.Path)
			}
			f.addSettings(file.Path, scope)
		}
	}
	f.addAbove()
	if within(f.home, f.root) {
		return nil
	}
	return f.addBelow(f.root, false)
}

// addClient adds the files that a client has in fixed places, and returns its trees.
func (f *finder) addClient(c agents.Client, dir string) (trees []string) {
	memory := c.Memory(dir)
	for _, name := range memory.Names {
		if !slices.Contains(f.names, name) {
			f.names = append(f.names, name)
		}
	}
	for _, file := range memory.Files {
		f.addPath(file, f.scopeOf(file))
	}
	return memory.Trees
}

// addAbove adds the named files of the working folder and of those above it.
func (f *finder) addAbove() {
	names := f.names
	if slices.Contains(names, "CLAUDE.md") {
		names = append(slices.Clip(names), filepath.Join(".claude", "CLAUDE.md"))
	}
	for dir := f.dir; ; dir = filepath.Dir(dir) {
		for _, name := range names {
			f.addPath(filepath.Join(dir, name), dir)
		}
		if dir == filepath.Dir(dir) {
			return
		}
	}
}

// scopeOf returns the scope of a file in one of a client's fixed places.
func (f *finder) scopeOf(path string) string {
	if within(path, f.root) && !within(f.home, f.root) {
		return f.root
	}
	return ""
}

func (f *finder) treeScope(tree string) string {
	if _, ok := notesOwner(tree); ok {
		return tree
	}
	return f.scopeOf(tree)
}

// namedScope returns the scope of a file that the person names, as a search would have given it.
func (f *finder) namedScope(path string) string {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, ok := notesOwner(dir); ok {
			return dir
		}
		if filepath.Dir(dir) == f.home && strings.HasPrefix(filepath.Base(dir), ".") && agents.KindOf(path) != agents.Ordinary {
			return ""
		}
	}
	root, _ := project.Root(filepath.Dir(path))
	if within(f.home, root) {
		return filepath.Dir(path)
	}
	return root
}

func (f *finder) addNamed(path string) error {
	path = inRealFolder(path)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		path = project.Resolve(path)
		_, notTop := os.Lstat(filepath.Join(path, ".git"))
		return f.addBelow(path, f.documents || notTop != nil)
	}
	if settings, ok := f.asSettings(path); ok && !f.documents {
		f.addSettings(settings, f.namedScope(path))
	} else {
		f.addPath(path, f.namedScope(path))
	}
	return nil
}

// asSettings reports whether path is a client's settings, and how the client spells it.
func (f *finder) asSettings(path string) (string, bool) {
	if isDocument(path) {
		return "", false
	}
	for _, c := range agents.All() {
		for _, file := range c.Settings(f.root) {
			if project.Resolve(file.Path) == project.Resolve(path) {
				return file.Path, true
			}
		}
	}
	return path, agents.KindOf(path) == agents.ClientConfig
}

// addSettings keeps a link's own path, which says whose dialect the file is in.
func (f *finder) addSettings(path, scope string) {
	f.put(Found{Path: path, Scope: scope, Settings: true})
}

// addPath adds the file that path leads to, if there is one.
func (f *finder) addPath(path, scope string) {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return
	}
	found := Found{Path: project.Resolve(path), Scope: scope}
	if found.Path != path {
		found.Link = path
	}
	f.put(found)
}

// addEntry is addPath for an entry of a folder whose own path is free of links.
func (f *finder) addEntry(path, scope string, mode fs.FileMode) {
	if mode&fs.ModeSymlink != 0 {
		f.addPath(path, scope)
	} else {
		f.put(Found{Path: path, Scope: scope})
	}
}

func (f *finder) put(found Found) {
	if i, has := f.index[found.Path]; !has {
		f.index[found.Path] = len(f.found)
		f.found = append(f.found, found)
	} else if f.found[i].Link != "" && found.Link == "" {
		f.found[i].Link = ""
	}
}

// finish hashes the files, and adds those that they import.
func (f *finder) finish() []Found {
	for hop, done := 0, 0; done < len(f.found); hop++ {
		batch := f.found[done:]
		done = len(f.found)
		imports := make([][]string, len(batch))
		inParallel(len(batch), func(i int, buffer *bytes.Buffer) {
			imports[i] = batch[i].hash(buffer, hop < f.depth)
		})
		for i, paths := range imports {
			for _, path := range paths {
				f.addPath(path, batch[i].Scope)
			}
		}
	}
	// Settings with nothing in them that matters are as good as none.
	empty := Sum(nil)
	found := slices.DeleteFunc(f.found, func(file Found) bool {
		return file.SHA256 == "" || file.Settings && file.SHA256 == empty && file.Problem == ""
	})
	sortByPath(found)
	return found
}

func sortByPath(found []Found) {
	slices.SortFunc(found, func(a, b Found) int { return cmp.Compare(a.Path, b.Path) })
}

// hash fills in the file's hash or problem, and returns what it imports.
func (f *Found) hash(buffer *bytes.Buffer, follow bool) (imports []string) {
	f.File = read(f.Baseline, buffer)
	if follow && !f.Settings {
		imports = importsOf(f.Content, filepath.Dir(f.Path))
		if f.Link != "" {
			imports = append(imports, importsOf(f.Content, filepath.Dir(f.Link))...)
		}
	}
	f.Content = nil
	return imports
}

// isDocument reports whether a file's name says that it is prose.
func isDocument(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".md", ".mdc", ".mdx", ".markdown", ".txt":
		return true
	}
	return false
}

func errTooMany(dir string) error {
	return fmt.Errorf("%s holds more than %d files and is not a git work tree: name the folders to search", dir, maxWalked)
}
