package handoff

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/agents"
)

// A difference is one path as a checkpoint has it, where the present tree has something else.
type difference struct {
	mode, hash, path string
	missing, extra   bool // only the checkpoint has it, or only the present tree
}

func (r repository) differences(ctx context.Context, checkpoint, present string) (all []difference, _ error) {
	raw, err := r.git(ctx, "", "diff-tree", "-r", "--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules", checkpoint, present, "--")
	for pair := range slices.Chunk(splitZero(raw), 2) {
		fields := strings.Fields(pair[0][1:]) // ":oldmode newmode oldhash newhash status"
		all = append(all, difference{mode: fields[0], hash: fields[2], path: pair[1], missing: fields[4] == "D", extra: fields[4] == "A"})
	}
	return all, err
}

// stageObstacles adds the ignored files that going to the checkpoint would overwrite.
func (r repository) stageObstacles(ctx context.Context, checkpoint string) error {
	present, err := r.git(ctx, "", "write-tree")
	if err != nil {
		return err
	}
	differences, err := r.differences(ctx, checkpoint, present)
	var obstacles []string
	for _, d := range differences {
		for name := d.path; d.missing && name != "."; name = path.Dir(name) {
			if info, err := os.Lstat(filepath.Join(r.root, name)); err == nil && (name == d.path || !info.IsDir()) {
				obstacles = append(obstacles, ":(literal)"+name)
			}
		}
	}
	if len(obstacles) > 0 {
		_, err = r.git(ctx, strings.Join(obstacles, "\x00"), "add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	return err
}

// checkOut takes the work tree from the present checkpoint to another, and
// returns how many files it changed. It leaves clients' settings alone, and
// names them: an agent may roll back, and they can start programs.
func (r repository) checkOut(ctx context.Context, checkpoint, present string) (changed int, left []string, _ error) {
	differences, err := r.differences(ctx, checkpoint, present)
	if err != nil {
		return 0, nil, err
	}
	var rules, others []difference
	for _, d := range differences {
		switch {
		case d.path == FileName:
		case isSettings(d.path):
			left = append(left, d.path)
		case path.Base(d.path) == ".gitignore":
			rules = append(rules, d)
		default:
			others = append(others, d)
		}
	}
	// A file that the checkpoint lacks because it was ignored then is not one to delete.
	if err := r.apply(ctx, rules); err != nil {
		return 0, nil, err
	}
	if others, err = r.withoutIgnoredExtras(ctx, others); err != nil {
		return 0, nil, err
	}
	return len(rules) + len(others), left, r.apply(ctx, others)
}

func (r repository) withoutIgnoredExtras(ctx context.Context, differences []difference) ([]difference, error) {
	var extras strings.Builder
	for _, d := range differences {
		if d.extra {
			extras.WriteString("./" + d.path + "\x00")
		}
	}
	list, err := r.git(ctx, extras.String(), "check-ignore", "--no-index", "-z", "--stdin")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 { // none is ignored
		return differences, nil
	}
	ignored := map[string]bool{}
	for _, name := range splitZero(list) {
		ignored[path.Clean(name)] = true
	}
	return slices.DeleteFunc(differences, func(d difference) bool { return ignored[d.path] }), err
}

// apply changes the work tree and the index. git refuses if a file has been edited since it was staged.
func (r repository) apply(ctx context.Context, differences []difference) error {
	if len(differences) == 0 {
		return nil
	}
	from, err := r.git(ctx, "", "write-tree")
	if err != nil {
		return err
	}
	target, to, err := r.with(ctx, differences)
	if err != nil {
		return err
	}
	if _, err := r.git(ctx, "", "read-tree", "-m", "-u", from, to); err != nil {
		return err
	}
	// read-tree passes over a file that has only gained CRLF line ends.
	var kept strings.Builder
	for _, d := range differences {
		if !d.extra && !d.missing {
			kept.WriteString("./" + d.path + "\x00")
		}
	}
	_, err = target.git(ctx, kept.String(), "checkout-index", "--force", "-z", "--stdin")
	return err
}

// with returns a copy of the index that has the differences, and its tree.
func (r repository) with(ctx context.Context, differences []difference) (changed repository, tree string, err error) {
	var entries strings.Builder
	for _, d := range differences {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", d.mode, d.hash, d.path)
	}
	changed = repository{r.root, r.index + "-changed"}
	if err = copyIndex(r.index, changed.index); err == nil {
		_, err = changed.git(ctx, entries.String(), "update-index", "-z", "--index-info")
	}
	if err == nil {
		tree, err = changed.git(ctx, "", "write-tree")
	}
	return changed, tree, err
}

// isSettings includes a link in the place of a client's folder.
func isSettings(name string) bool {
	return slices.ContainsFunc([]string{"", "/settings.json", "/mcp.json", "/config.toml"}, func(inside string) bool {
		return agents.KindOf(name+inside) == agents.ClientConfig
	})
}
