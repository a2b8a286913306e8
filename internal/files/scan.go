package files

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"memmoat/internal/scan"
)

// A Report is what a scan found in one file.
type Report struct {
	Path     string         `json:"path"`
	Flagged  bool           `json:"flagged"`
	Findings []scan.Finding `json:"findings,omitzero"`
	Problem  string         `json:"problem,omitzero"` // why it cannot be called clean
}

// Scan reports on every selected memory file, and every document in a named folder.
func Scan(ctx context.Context, sel Selection, scanner Scanner) ([]Report, error) {
	f := newFinder(ctx, sel.Dir)
	f.documents = true
	if err := f.add(sel.Paths); err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(f.finish(), func(file Found) bool { return file.Settings })
	reports := make([]Report, len(found))
	inParallel(len(found), func(i int, buffer *bytes.Buffer) {
		file := read(found[i].Baseline, buffer)
		reports[i] = scanner.Report(file.Path, file.Content)
		reports[i].Problem = cmp.Or(file.Problem, reports[i].Problem)
	})
	return reports, nil
}

// Report scans a file's bytes.
func (s Scanner) Report(path string, content []byte) Report {
	text, problem := Decode(content)
	findings := s.decoded(content, text)
	return Report{path, scan.Flagged(findings), findings, problem}
}
