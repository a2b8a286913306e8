package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Absolute returns path from dir or, if it starts with "~/", from the home
// folder: no shell expands what a config file or an import says.
func Absolute(dir, path string) string {
	if strings.HasPrefix(filepath.ToSlash(path), "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[len("~/"):])
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// maxLinks is how many dangling links Resolve follows, as a loop has no end.
const maxLinks = 40

// Resolve returns where a write to path would land: it follows links in the part
// that exists, and links to what does not exist yet.
func Resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	// Nothing below the first missing folder is a link, however deep the path goes.
	path = filepath.Clean(path)
	for i := len(filepath.VolumeName(path)) + 1; i < len(path); i++ {
		if !os.IsPathSeparator(path[i]) {
			continue
		}
		if _, err := os.Lstat(path[:i]); err != nil {
			return filepath.Join(resolve(path[:i], maxLinks), path[i:])
		}
	}
	return resolve(path, maxLinks)
}

func resolve(path string, links int) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	parent := filepath.Dir(path)
	if parent == path || links == 0 {
		return path
	}
	parent = resolve(parent, links)
	path = filepath.Join(parent, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent, target)
	}
	return resolve(target, links-1)
}

// Within reports whether path is dir or lies below it. It ignores letter case,
// as most desktops' disks do.
func Within(path, dir string) bool {
	path, dir = filepath.Clean(path), filepath.Clean(dir)
	if len(path) < len(dir) || !strings.EqualFold(path[:len(dir)], dir) {
		return false
	}
	return len(path) == len(dir) || os.IsPathSeparator(path[len(dir)]) || os.IsPathSeparator(dir[len(dir)-1])
}

var (
	credentialFolders = []string{".ssh", ".aws", ".gnupg", ".kube", ".azure", ".docker", "gcloud", ".password-store"}
	credentialFiles   = []string{".netrc", ".pgpass", ".pypirc", ".git-credentials", ".credentials.json", "credentials", "id_rsa", "id_ed25519", "id_ecdsa"}
	envTemplates      = []string{".env.example", ".env.sample", ".env.template"}
)

// HoldsCredentials reports whether path is where secrets are usually kept.
func HoldsCredentials(path string) bool {
	parts := strings.Split(strings.ToLower(filepath.ToSlash(path)), "/")
	name := parts[len(parts)-1]
	isEnv := (name == ".env" || strings.HasPrefix(name, ".env.")) && !slices.Contains(envTemplates, name)
	return isEnv || slices.Contains(credentialFiles, name) ||
		slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(credentialFolders, part) })
}
