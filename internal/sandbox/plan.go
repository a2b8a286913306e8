package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/files"
	"memmoat/internal/project"
)

// caches are the folders below the home folder that builds and clients must write.
var caches = []string{
	".cache", ".npm", ".local/state", ".local/share/opencode", ".local/share/pnpm/store", "go/pkg",
	".cargo/registry", ".cargo/git", ".m2/repository", ".gradle/caches", "Library/Caches",
}

// otherMemory is what agents without a fixed layout keep at a project's root.
var otherMemory = []string{"MEMORY.md", "SOUL.md"}

// A plan says what the agent may write. All else is read-only. Its paths have no links.
type plan struct {
	dir, home string
	state     string // memmoat's own folder, which is hidden
	door      string
	projects  []string // the working folder, and those that the person made writable
	writable  []string
	protected []agents.Place    // within writable; each covers all that is below it
	known     map[string]bool   // the memory files at the start
	links     map[string]string // the links that led to protected places, with their targets
}

func newPlan(ctx context.Context, o Options, door string) (*plan, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	p := &plan{dir: project.Resolve(o.Dir), home: project.Resolve(home), state: project.Resolve(o.Config.Home), door: door, known: map[string]bool{}, links: map[string]string{}}
	root, _ := project.Root(p.dir)
	if filepath.Dir(root) == root {
		return nil, errors.New("the whole disk cannot be the project: run the sandbox in the project's folder")
	}
	if err := p.allow(root, o.Writable); err != nil {
		return nil, err
	}
	for _, dir := range p.projects {
		for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
			if p.isWritable(dir) {
				p.protectProject(dir)
			}
		}
	}
	found, err := p.memoryFiles(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range found {
		p.known[file.Path] = true
		p.noteLink(file.Link)
		p.protect(agents.Place{Path: file.Path})
	}
	if binary, err := os.Executable(); err == nil {
		p.protect(agents.Place{Path: binary})
	}
	p.simplify()
	return p, nil
}

func (p *plan) allow(root string, asked []string) error {
	for _, path := range append([]string{root}, asked...) {
		absolute, err := filepath.Abs(path)
		if err != nil || !isDir(absolute) {
			return fmt.Errorf("%s is not a folder, so it cannot be made writable", path)
		}
		p.writable = append(p.writable, project.Resolve(absolute))
	}
	p.projects = append([]string{p.dir}, p.writable[1:]...)
	usual := agents.StateFolders()
	for _, cache := range caches {
		usual = append(usual, filepath.Join(p.home, cache))
	}
	for _, path := range slices.DeleteFunc(usual, func(path string) bool { return !isDir(path) }) {
		p.writable = append(p.writable, project.Resolve(path))
	}
	return nil
}

// memoryFiles returns what agents would load in any of the projects.
func (p *plan) memoryFiles(ctx context.Context) (all []files.Found, err error) {
	for _, dir := range p.projects {
		found, err := files.Find(ctx, files.Selection{Dir: dir})
		if err != nil {
			return all, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// protectProject covers what clients look for in dir, and the user's own places.
func (p *plan) protectProject(dir string) {
	for _, place := range agents.Places(dir) {
		if relative, err := filepath.Rel(dir, place.Path); err == nil && filepath.IsLocal(relative) && dir != p.home && !project.Within(p.home, dir) {
			// A client's whole folder is covered, so that nothing stands in the project for git to add.
			if first, _, _ := strings.Cut(filepath.ToSlash(relative), "/"); first != ".github" {
				place.Path = filepath.Join(dir, first)
			}
			place.Settings = false
		}
		p.protect(place)
	}
	for _, name := range otherMemory {
		p.protect(agents.Place{Path: filepath.Join(dir, name)})
	}
	git := filepath.Join(dir, ".git")
	if isDir(git) { // git runs what these name, outside the sandbox too
		p.protect(agents.Place{Path: filepath.Join(git, "config")})
		p.protect(agents.Place{Path: filepath.Join(git, "hooks")})
	} else if _, err := os.Stat(git); err == nil { // in a linked work tree or a submodule, it says where those are
		p.protect(agents.Place{Path: git})
	}
}

// noteLink keeps what a mount cannot protect: a link itself can be replaced.
func (p *plan) noteLink(path string) {
	if target, err := os.Readlink(path); err == nil {
		p.links[path] = target
	}
}

func (p *plan) protect(place agents.Place) {
	p.noteLink(place.Path)
	if place.Path = project.Resolve(place.Path); p.isWritable(place.Path) && !within(place.Path, p.state) {
		p.protected = append(p.protected, place)
	}
}

func (p *plan) isWritable(path string) bool {
	return slices.ContainsFunc(p.writable, func(dir string) bool { return within(path, dir) })
}

// simplify sorts parents before their children, and drops what a parent covers.
func (p *plan) simplify() {
	p.writable = outermost(p.writable, func(path string) string { return path })
	p.protected = outermost(p.protected, func(place agents.Place) string { return place.Path })
}

func outermost[T any](items []T, path func(T) string) (kept []T) {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(path(a)+"/", path(b)+"/") })
	for _, item := range items {
		if len(kept) == 0 || !within(path(item), path(kept[len(kept)-1])) {
			kept = append(kept, item)
		}
	}
	return kept
}

// pinned returns the writable folders that hold something protected or hidden.
// Renaming one would take the protection along, and free its place.
func (p *plan) pinned() (dirs []string) {
	for _, place := range append([]agents.Place{{Path: p.state}}, p.protected...) {
		for dir := filepath.Dir(place.Path); p.isWritable(dir) && !slices.Contains(p.writable, dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// within minds letter case, unlike [project.Within]: a mount covers one spelling.
func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
