package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"memmoat/internal/agents"
	"memmoat/internal/project"
)

// sweep closes what mounts cannot: a memory file made in a folder that had none,
// and a link that was replaced. Nothing is deleted; such a file gets a name that
// no agent loads.
func (p *plan) sweep(ctx context.Context) (setAside []string, err error) {
	var errs []error
	moveAside := func(path string) {
		if _, err := os.Lstat(path); err != nil {
			return
		}
		aside := freeName(path)
		if err := os.Rename(path, aside); err != nil {
			errs = append(errs, err)
			return
		}
		setAside = append(setAside, aside)
	}
	for path, target := range p.links {
		if now, _ := os.Readlink(path); now != target && p.couldWrite(path) {
			moveAside(path)
			errs = append(errs, os.Symlink(target, path))
		}
	}
	// Files that are memory by name go first, or the documents that they import would go too.
	for _, byName := range []bool{true, false} {
		found, err := p.memoryFiles(ctx)
		errs = append(errs, err)
		for _, file := range found {
			path := file.Path
			if _, old := p.links[file.Link]; file.Link != "" && !old {
				path = file.Link
			}
			if !p.known[path] && !slices.Contains(setAside, path) && p.couldWrite(path) && (!byName || agents.KindOf(path) != agents.Ordinary) {
				moveAside(path)
			}
		}
	}
	return setAside, errors.Join(errs...)
}

// couldWrite tells the agent's new files from those that the person made meanwhile
// where only they can.
func (p *plan) couldWrite(path string) bool {
	path = filepath.Join(project.Resolve(filepath.Dir(path)), filepath.Base(path))
	for _, place := range p.protected {
		if within(path, place.Path) {
			return false
		}
	}
	return p.isWritable(path)
}

func freeName(path string) string {
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s.set-aside-%d", path, n)
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
