package install

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/files"
	"memmoat/internal/project"
)

// Baseline says what became of the memory files and configs at an install.
type Baseline struct {
	Recorded   int `json:"recorded"`   // in the first baseline
	Unreviewed int `json:"unreviewed"` // left for the person to look at
}

// ApplyAndBaseline is [Installer.Apply], and keeps its edits from showing as
// drift. The first time, it also records the memory files that agents load in
// dir. Later runs bless nothing but what the plan showed.
func (in Installer) ApplyAndBaseline(ctx context.Context, conn api.Conn, dir string, plan []Change) ([]Change, Baseline, error) {
	everything := files.Selection{Dir: dir}
	known, err := api.Baselines.Do(ctx, conn, api.BaselinesRequest{})
	if err != nil {
		return nil, Baseline{}, err
	}
	first := len(known.Baselines) == 0
	var drift api.Drift
	if !first {
		if drift, err = files.Check(ctx, conn, everything); err != nil {
			return nil, Baseline{}, err
		}
	}
	done, err := in.Apply(plan)
	if err != nil {
		return nil, Baseline{}, err
	}

	var b Baseline
	for i := range plan {
		plan[i].Error = done[i].Error
	}
	var result api.AcceptFilesResult
	if first {
		result, err = files.Accept(ctx, conn, everything, files.AcceptOptions{})
		b.Recorded = len(result.Accepted)
	} else if edited := reviewed(plan, drift.Changes); len(edited) > 0 {
		_, err = files.Accept(ctx, conn, files.Selection{Dir: dir, Paths: edited}, files.AcceptOptions{})
	}
	// A laptop with no approver's token is guarded all the same, and its files stay unreviewed.
	if err == nil || api.CodeOf(err) == api.Denied {
		drift, err = files.Check(ctx, conn, everything)
	}
	if err != nil {
		return nil, b, fmt.Errorf("the clients are guarded, but the baseline failed; try `memmoat baseline`: %w", err)
	}
	b.Unreviewed = len(drift.Changes)
	return done, b, nil
}

// reviewed returns the edited files that had no drift beyond what the plan showed.
func reviewed(plan []Change, drift []api.FileChange) (paths []string) {
	for _, c := range plan {
		i := slices.IndexFunc(drift, func(d api.FileChange) bool { return d.Path == project.Resolve(c.Path) })
		if c.Edits() && (i < 0 || c.shows(drift[i].Diff)) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// shows reports whether a diff of a config's digest does no more than add or
// replace servers that the change guards.
func (c Change) shows(diff string) bool {
	for line := range strings.Lines(diff) {
		if line[0] != '+' && line[0] != '-' || strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ") {
			continue
		}
		if !slices.ContainsFunc(c.Steps, func(s Step) bool {
			return s.Action == Guard && strings.HasPrefix(line[1:], "server "+strconv.Quote(s.Subject))
		}) {
			return false
		}
	}
	return diff != ""
}
