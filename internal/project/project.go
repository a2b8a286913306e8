// Package project answers the flow rules' questions about the folder that an
// agent works in: its remotes and registries, and what git or a manifest says of
// a path or a package.
package project

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"memmoat/internal/api"
)

// gitTimeout is far above what git needs, and below any client's patience.
const gitTimeout = 10 * time.Second

// Root returns the top of the git work tree that holds dir, or else dir.
func Root(dir string) (root string, inGit bool) {
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at, true
		}
		if filepath.Dir(at) == at {
			return dir, false
		}
	}
}

// Describe returns the project around dir as it stands now.
func Describe(ctx context.Context, dir string) api.Project {
	if dir == "" {
		return api.Project{}
	}
	root, inGit := Root(dir)
	home, _ := os.UserHomeDir()
	p := api.Project{Root: root, Home: home, Registries: registries(root)}
	if inGit {
		p.Remotes = remotes(ctx, root)
	}
	return p
}

// Git returns a git command for the work tree that holds dir. It takes no lock that
// it can do without, and runs none of the hooks or monitors that a repository can name.
func Git(ctx context.Context, dir string, args ...string) *exec.Cmd {
	safely := []string{"-C", dir, "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull}
	return exec.CommandContext(ctx, "git", append(safely, args...)...)
}

// git runs a quick, read-only command.
func git(ctx context.Context, root string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	out, err := Git(ctx, root, args...).Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return string(out), nil
}

func remotes(ctx context.Context, root string) map[string]string {
	out, _ := git(ctx, root, "config", "--get-regexp", `^remote\..*\.url$`) // fails if there are none
	found := map[string]string{}
	for line := range strings.Lines(out) {
		key, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")] = withoutLogin(url)
	}
	return found
}

// withoutLogin keeps a token in a URL out of the store.
func withoutLogin(url string) string {
	scheme, rest, ok := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); ok && at >= 0 {
		return scheme + "://" + rest[at+1:]
	}
	return url
}

var registryFiles = []string{".npmrc", ".yarnrc.yml", "pip.conf", "requirements.txt", "pyproject.toml", "uv.toml", ".cargo/config.toml"}

func registries(root string) (urls []string) {
	for _, name := range registryFiles {
		content, _ := os.ReadFile(filepath.Join(root, name))
		for line := range strings.Lines(string(content)) {
			before, after, ok := strings.Cut(line, "https://")
			before = strings.ToLower(strings.TrimSpace(before))
			if ok && !strings.HasPrefix(before, "#") && (strings.Contains(before, "registry") || strings.Contains(before, "index")) {
				urls = append(urls, withoutLogin("https://"+strings.TrimRight(after, "\"',]} \t\r\n")))
			}
		}
	}
	return urls
}

// Ignored reports whether git ignores path and tracks nothing in it.
func Ignored(ctx context.Context, root, path string) bool {
	// The second form matches a pattern such as "build/" when the folder is not there.
	out, _ := git(ctx, root, "check-ignore", "--", path, path+"/")
	if out == "" {
		return false
	}
	tracked, err := git(ctx, root, "ls-files", "--", path)
	return err == nil && tracked == ""
}

// Committed reports whether git can restore all that is at path.
func Committed(ctx context.Context, root, path string) bool {
	if tracked, _ := git(ctx, root, "ls-files", "--", path); tracked == "" {
		return false
	}
	changes, err := git(ctx, root, "status", "--porcelain", "--ignored", "--ignore-submodules=none", "--", path)
	return err == nil && changes == ""
}

var manifests = []string{"package.json", "go.mod", "Cargo.toml", "pyproject.toml", "requirements.txt", "requirements-dev.txt", "Pipfile", "Gemfile", "composer.json"}

// Declared reports whether a manifest in one of dirs names the package.
func Declared(dependency string, dirs ...string) bool {
	apart := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@/-_.", r)
	}
	for _, dir := range slices.Compact(dirs) {
		for _, name := range manifests {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			for word := range bytes.FieldsFuncSeq(content, apart) {
				if strings.EqualFold(string(word), dependency) {
					return true
				}
			}
		}
	}
	return false
}
