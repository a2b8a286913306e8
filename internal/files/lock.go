package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/project"
	"memmoat/internal/safefile"
)

const lockHeader = "# The reviewed memory files of this project. Check: memmoat drift --lock FILE\n" +
	"# SHA-256 of the text with LF line ends, or of a digest for clients' settings.\n"

// A Lock is a file of hashes that a team commits and checks in CI. It never
// reaches the store, so one that arrives with a pull makes nothing vouch.
type Lock struct {
	path, root string
	scanner    Scanner
}

// LockAt returns the lock file at path, which covers the project that it is in.
func LockAt(path string, scanner Scanner) Lock {
	path = inRealFolder(path)
	root, _ := project.Root(filepath.Dir(path))
	return Lock{path, root, scanner}
}

// parseLock reads lines as sha256sum writes them.
func parseLock(text, root string) ([]api.Baseline, error) {
	var baselines []api.Baseline
	sums := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		sum := strings.Fields(line)[0]
		name := strings.TrimPrefix(strings.TrimSpace(line[len(sum):]), "*")
		name = filepath.FromSlash(strings.ReplaceAll(name, `\`, "/"))
		sum, path := strings.ToLower(sum), filepath.Join(root, name)
		switch {
		case len(sum) != 64 || strings.Trim(sum, "0123456789abcdef") != "" || name == "":
			return nil, fmt.Errorf("line %d is not a SHA-256 and a path", i+1)
		case !filepath.IsLocal(name):
			return nil, fmt.Errorf("line %d names a file outside the project", i+1)
		case sums[path] == "":
			baselines = append(baselines, api.Baseline{Path: path, SHA256: sum, Scope: root, Settings: agents.KindOf(path) == agents.ClientConfig})
		case sums[path] != sum:
			return nil, fmt.Errorf("line %d gives %s a second hash: keep one", i+1, name)
		}
		sums[path] = sum
	}
	return baselines, nil
}

func (l Lock) read() ([]api.Baseline, error) {
	file := Read(api.Baseline{Path: l.path})
	if file.SHA256 == "" {
		return nil, fmt.Errorf("%s: %w; `memmoat baseline --lock FILE` makes it", l.path, fs.ErrNotExist)
	}
	text, problem := Decode(file.Content)
	if problem = cmp.Or(file.Problem, problem); problem != "" {
		return nil, fmt.Errorf("%s %s", l.path, problem)
	}
	baselines, err := parseLock(text, l.root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.path, err)
	}
	return baselines, nil
}

// survey leaves out what a checkout would not have: files outside the project, and ignored ones.
func (l Lock) survey(ctx context.Context, sel Selection, baselines []api.Baseline) (survey, error) {
	if len(sel.Paths) == 0 {
		sel.Dir = l.root
	}
	s, err := surveyAgainst(ctx, sel, func() ([]api.Baseline, error) { return baselines, nil })
	if err != nil {
		return s, err
	}
	shared := l.shared(ctx, s.found)
	byName := map[string]Found{}
	for _, file := range s.found {
		// A committed link counts, wherever it leads.
		if !shared[file.Path] && shared[file.Link] {
			file.Path = file.Link
		}
		if _, locked := s.baselines[file.Path]; (shared[file.Path] || locked) && byName[file.Path].SHA256 == "" {
			byName[file.Path] = file
		}
	}
	s.found = s.found[:0]
	for _, file := range byName {
		s.found = append(s.found, file)
	}
	sortByPath(s.found)
	return s, nil
}

// shared returns which of the files' paths and links are in the project and not ignored.
func (l Lock) shared(ctx context.Context, found []Found) map[string]bool {
	shared := map[string]bool{}
	for _, file := range found {
		shared[file.Path], shared[file.Link] = within(file.Path, l.root), file.Link != "" && within(file.Link, l.root)
	}
	// This lists what is ignored and untracked. Where it fails there is no git, and nothing is.
	out, _ := project.Git(ctx, l.root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").Output()
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		ignored[filepath.Join(l.root, name)] = name != ""
	}
	for path := range shared {
		for at := path; shared[path] && at != l.root; at = filepath.Dir(at) {
			shared[path] = !ignored[at]
		}
	}
	return shared
}

// change has no diff, and findings for the whole file, since a lock holds no content.
func (l Lock) change(s survey, file Found) api.FileChange {
	c := compare(nil, file.withContent(), l.scanner)
	if _, locked := s.baselines[file.Path]; locked && c.State == api.FileNew {
		c.State, c.Added = api.FileChanged, 0
	}
	return c.FileChange
}

// Check reports how the project's files differ from the lock.
func (l Lock) Check(ctx context.Context, sel Selection) (api.Drift, error) {
	baselines, err := l.read()
	if err != nil {
		return api.Drift{}, err
	}
	s, err := l.survey(ctx, sel, baselines)
	if err != nil {
		return api.Drift{}, err
	}
	drift := api.Drift{Checked: len(s.found)}
	for _, file := range s.differing() {
		drift.Changes = append(drift.Changes, l.change(s, file))
	}
	return drift, nil
}

// Accept writes the selected files' hashes into the lock, which need not exist yet.
func (l Lock) Accept(ctx context.Context, sel Selection, flagged bool) (result api.AcceptFilesResult, _ error) {
	baselines, err := l.read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	s, err := l.survey(ctx, sel, baselines)
	if err != nil {
		return result, err
	}
	result.Checked = len(s.found)
	for _, file := range s.differing() {
		c := l.change(s, file)
		if strings.ContainsAny(file.Path[len(l.root):], "\r\n") {
			file.Problem, c.Problem = "has a line break in its name", "has a line break in its name"
		}
		if refuses(file.File, c, flagged) {
			result.Refused = append(result.Refused, c)
		} else {
			result.Accepted, s.baselines[file.Path] = append(result.Accepted, c), c.Baseline
		}
	}
	var lines []string
	for path, b := range s.baselines {
		if name, err := filepath.Rel(l.root, path); err == nil && b.SHA256 != "" {
			lines = append(lines, b.SHA256+"  "+filepath.ToSlash(name)+"\n")
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Compare(a[64:], b[64:]) })
	return result, safefile.Replace(l.path, []byte(lockHeader+strings.Join(lines, "")), 0o644)
}
