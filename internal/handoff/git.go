package handoff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/project"
)

const (
	// checkpointRefs keep checkpoints from git's garbage collection. No push or fetch takes them by default.
	checkpointRefs = "refs/memmoat/checkpoints/"
	// maxUntracked keeps data sets and build products out of the repository.
	maxUntracked = 32 << 20
)

// A repository is a git work tree, seen through an index of memmoat's own.
type repository struct {
	root  string
	index string // empty for the person's, which is only read
}

// git never needs the person's identity.
func (r repository) git(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := project.Git(ctx, r.root, slices.Concat([]string{
		"-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "submodule.recurse=false",
	}, args)...)
	// Under one of git's own hooks, these would point at another repository or index.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}, name)
	})
	cmd.Env = append(cmd.Env, "GIT_AUTHOR_NAME=memmoat", "GIT_AUTHOR_EMAIL=memmoat@localhost", "GIT_COMMITTER_NAME=memmoat", "GIT_COMMITTER_EMAIL=memmoat@localhost")
	if r.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+r.index)
	}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func splitZero(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 })
}

func (r repository) gitDir(ctx context.Context) (string, error) {
	return r.git(ctx, "", "rev-parse", "--absolute-git-dir")
}

// withIndex runs fn on a copy of the person's index, whose cached file times spare reading every file.
func (r repository) withIndex(ctx context.Context, fn func(repository) error) error {
	gitDir, err := r.gitDir(ctx)
	if err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "memmoat-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	r.index = filepath.Join(temp, "index")
	if err := copyIndex(filepath.Join(gitDir, "index"), r.index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fn(r)
}

// copyIndex keeps the index's time, by which git knows which cached times it cannot trust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// stage puts the work tree in the index, and returns the untracked files that it left out.
func (r repository) stage(ctx context.Context) (left []string, _ error) {
	if _, err := r.git(ctx, "", "add", "--update"); err != nil {
		return nil, err
	}
	untracked, err := r.git(ctx, "", "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var wanted []string
	for _, name := range splitZero(untracked) {
		switch info, err := os.Lstat(filepath.Join(r.root, name)); {
		case err != nil || info.IsDir(): // gone already, or a repository of its own
		case info.Size() > maxUntracked || project.HoldsCredentials(name):
			left = append(left, name)
		default:
			wanted = append(wanted, name)
		}
	}
	if len(wanted) > 0 {
		_, err = r.git(ctx, strings.Join(wanted, "\x00"), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	return left, err
}

// commit makes a checkpoint of the index.
func (r repository) commit(ctx context.Context, message string) (string, error) {
	tree, err := r.exactTree(ctx)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	if head, _ := r.git(ctx, "", "rev-parse", "--quiet", "--verify", "HEAD"); head != "" { // none before the first commit
		args = append(args, "-p", head)
	}
	commit, err := r.git(ctx, "", args...)
	if err == nil {
		_, err = r.git(ctx, "", "update-ref", checkpointRefs+commit, commit)
	}
	return commit, err
}

// checkpoint commits the work tree as it is.
func (r repository) checkpoint(ctx context.Context, message string) (commit string, left []string, err error) {
	err = r.withIndex(ctx, func(r repository) error {
		if left, err = r.stage(ctx); err == nil {
			commit, err = r.commit(ctx, message)
		}
		return err
	})
	return commit, left, err
}

// committedIn returns the commit that gave handoff.md its present content, if one did.
func (r repository) committedIn(ctx context.Context) string {
	if changes, err := r.git(ctx, "", "status", "--porcelain", "--ignored", "--", FileName); err != nil || changes != "" {
		return ""
	}
	commit, _ := r.git(ctx, "", "rev-list", "--max-count=1", "HEAD", "--", FileName)
	return commit
}
