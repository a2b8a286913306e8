package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"memmoat/internal/api"
	"memmoat/internal/project"
)

// One request holds at most so many files, and little more than so many bytes.
const (
	batchFiles = 2000
	batchBytes = 4 << 20
)

// A survey sets the selected files beside their baselines.
type survey struct {
	found     []Found // with the baselined files that no search finds, and without a hash if gone
	baselines map[string]api.Baseline
}

func takeSurvey(ctx context.Context, conn api.Conn, sel Selection) (survey, error) {
	var known api.BaselinesResult
	var listing errgroup.Group
	listing.Go(func() (err error) {
		known, err = api.Baselines.Do(ctx, conn, api.BaselinesRequest{})
		return err
	})
	return surveyAgainst(ctx, sel, func() ([]api.Baseline, error) {
		err := listing.Wait()
		return known.Baselines, err
	})
}

// surveyAgainst asks for the baselines only after its search, so that the two can overlap.
func surveyAgainst(ctx context.Context, sel Selection, list func() ([]api.Baseline, error)) (survey, error) {
	f := newFinder(ctx, sel.Dir)
	var present, gone []string
	for _, path := range sel.Paths {
		if _, err := os.Stat(project.Absolute(f.dir, path)); errors.Is(err, fs.ErrNotExist) {
			gone = append(gone, path)
		} else {
			present = append(present, path)
		}
	}
	var findErr error
	if len(present) > 0 || len(sel.Paths) == 0 {
		findErr = f.add(present)
	}
	s := survey{found: f.finish()}
	baselines, err := list()
	if err = cmp.Or(findErr, err); err != nil {
		return s, err
	}
	s.baselines = byPath(baselines)
	for _, path := range gone {
		if !sel.mayBeGone && !slices.ContainsFunc(baselines, f.selects([]string{path})) {
			return s, fmt.Errorf("%s does not exist, and has no baseline", path)
		}
	}
	s.addUnfound(baselines, f.selects(sel.Paths))
	return s, nil
}

// selects returns whether a baseline belongs to a selection.
func (f *finder) selects(paths []string) func(api.Baseline) bool {
	named := map[string]bool{}
	for _, path := range paths {
		path = project.Absolute(f.dir, path)
		named[project.Resolve(path)] = true
		named[inRealFolder(path)] = true
	}
	return func(b api.Baseline) bool {
		if len(paths) == 0 {
			return applies(b, f.root)
		}
		for path := b.Path; !named[path]; path = filepath.Dir(path) {
			if path == filepath.Dir(path) {
				return false
			}
		}
		return true
	}
}

// addUnfound adds the selected baselines whose files are gone, or are not found unless named.
func (s *survey) addUnfound(baselines []api.Baseline, selects func(api.Baseline) bool) {
	found := make(map[string]bool, len(s.found))
	for _, file := range s.found {
		found[file.Path] = true
	}
	for _, b := range baselines {
		if found[b.Path] || !selects(b) {
			continue
		}
		file := Read(b)
		// A link now stands in its way, and the search reports where that leads.
		if file.Content = nil; !b.Settings && project.Resolve(b.Path) != b.Path {
			file.SHA256, file.Problem = "", ""
		}
		s.found = append(s.found, Found{File: file})
	}
	if len(s.found) > len(found) {
		sortByPath(s.found)
	}
}

func (s survey) differs(file Found) bool {
	return s.baselines[file.Path].SHA256 != file.SHA256 || file.Problem != ""
}

// differing returns the files that are not as they were reviewed.
func (s survey) differing() (differing []Found) {
	for _, file := range s.found {
		if s.differs(file) {
			differing = append(differing, file)
		}
	}
	return differing
}

// withContent reads the file again, since only hashes are kept.
func (f Found) withContent() api.File {
	if f.SHA256 == "" {
		return f.File
	}
	return Read(f.Baseline)
}

// batches yields the files with their content, a request's worth at a time.
func batches(found []Found) iter.Seq[[]api.File] {
	return func(yield func([]api.File) bool) {
		var batch []api.File
		size := 0
		for i, f := range found {
			file := f.withContent()
			file.Earlier = f.Earlier
			batch, size = append(batch, file), size+len(file.Content)+len(file.Earlier)
			if len(batch) == batchFiles || size >= batchBytes || i == len(found)-1 {
				if !yield(batch) {
					return
				}
				batch, size = nil, 0
			}
		}
	}
}

// Check reports how the selected files differ from their baselines.
func Check(ctx context.Context, conn api.Conn, sel Selection) (api.Drift, error) {
	s, err := takeSurvey(ctx, conn, sel)
	if err != nil {
		return api.Drift{}, err
	}
	drift, err := compareAll(ctx, conn, s.differing(), false)
	drift.Checked = len(s.found)
	return drift, err
}

func compareAll(ctx context.Context, conn api.Conn, found []Found, report bool) (drift api.Drift, _ error) {
	for batch := range batches(found) {
		part, err := api.CompareFiles.Do(ctx, conn, api.CompareFilesRequest{Files: batch, Report: report})
		if err != nil {
			return drift, err
		}
		drift.Changes, drift.Worms = append(drift.Changes, part.Changes...), append(drift.Worms, part.Worms...)
	}
	return drift, nil
}

// AcceptOptions narrow or widen what [Accept] takes.
type AcceptOptions struct {
	Flagged bool    // also new flagged lines, and content that is not text
	SHA256  *string // only this version, which the person has seen; empty for a deletion
}

func (o AcceptOptions) unseen(file api.File) bool { return o.SHA256 != nil && file.SHA256 != *o.SHA256 }

// Accept records the selected files as reviewed.
func Accept(ctx context.Context, conn api.Conn, sel Selection, options AcceptOptions) (api.AcceptFilesResult, error) {
	s, err := takeSurvey(ctx, conn, sel)
	if err != nil {
		return api.AcceptFilesResult{}, err
	}
	result := api.AcceptFilesResult{Checked: len(s.found)}
	differing := slices.DeleteFunc(s.differing(), func(file Found) bool { return options.unseen(file.File) })
	if options.SHA256 != nil && len(differing) == 0 {
		return result, api.Errorf(api.Conflict, "the file has changed since it was shown: look at it again")
	}
	for i, file := range differing {
		// Naming a file says nothing of who loads it, which an earlier search knew.
		if b, has := s.baselines[file.Path]; has && len(sel.Paths) > 0 {
			differing[i].Scope = b.Scope
		}
	}
	for batch := range batches(differing) {
		batch = slices.DeleteFunc(batch, options.unseen)
		part, err := api.AcceptFiles.Do(ctx, conn, api.AcceptFilesRequest{Files: batch, Flagged: options.Flagged})
		if err != nil {
			return result, err
		}
		result.Accepted, result.Refused = append(result.Accepted, part.Accepted...), append(result.Refused, part.Refused...)
	}
	return result, nil
}
