package agent

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/files"
	"memmoat/internal/project"
	"memmoat/internal/scan"
)

// fileScope matches no folder, so an agent file vouches only for its own runs.
const fileScope = "memmoat run"

// Load reads an agent file. Like any file that is obeyed again at every start,
// it has a baseline, which the person sets by running it the first time. If it
// has changed since, it still runs, but as text that anybody could have written.
func Load(ctx context.Context, starter, person api.Conn, path string) (Definition, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return Definition{}, err
	}
	file := files.Read(api.Baseline{Path: project.Resolve(absolute), Scope: fileScope})
	text, problem := files.Decode(file.Content)
	if file.SHA256 == "" {
		problem = "does not exist"
	}
	if problem = cmp.Or(file.Problem, problem); problem != "" {
		return Definition{}, fmt.Errorf("%s %s", path, problem)
	}
	d, err := Parse(text)
	if err != nil {
		return d, fmt.Errorf("%s: %w", path, err)
	}
	d.Name = cmp.Or(d.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))

	drift, err := api.CompareFiles.Do(ctx, starter, api.CompareFilesRequest{Files: []api.File{file}})
	if d.Reviewed = len(drift.Changes) == 0; err != nil || d.Reviewed {
		return d, err
	}
	change := drift.Changes[0]
	// Every honest agent file reads like an order.
	change.Findings = slices.DeleteFunc(change.Findings, func(f scan.Finding) bool { return f.Rule == scan.PlantedOrder })
	if scan.Flagged(change.Findings) {
		return d, fmt.Errorf("%s holds text that looks planted: %s. See `memmoat drift %[1]s`", path, files.Describe(change))
	}
	status, err := api.Status.Do(ctx, starter, api.Empty{})
	if err != nil || change.State != api.FileNew || status.Session.Tainted || change.Writer != nil && change.Writer.TaintedBy != "" {
		return d, err
	}
	// Where this caller may not approve, as in a sandbox, the file stays unreviewed.
	accepted, _ := api.AcceptFiles.Do(ctx, person, api.AcceptFilesRequest{Files: []api.File{file}, Flagged: true})
	d.Reviewed = len(accepted.Accepted) == 1
	return d, nil
}
