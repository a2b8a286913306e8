package files

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/project"
)

const (
	// settle lets an editor finish a save that takes several steps.
	settle = 100 * time.Millisecond
	// A sweep finds files in folders that are not watched. It takes a fiftieth of the time at most.
	minSweep   = 2 * time.Second
	sweepShare = 50
)

// An Event is what changed since the last one. The first has no changes, and
// says that watching has begun.
type Event struct {
	api.Drift
	Time     time.Time `json:"time"`
	Reverted []string  `json:"reverted,omitzero"` // files that are again as reviewed, or as first seen
}

// Watch reports changes to the selected files until ctx ends. Each is shown
// against the file's baseline or, if it has none, its content when watching began.
func Watch(ctx context.Context, conn api.Conn, sel Selection, report func(Event) error) error {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer notifier.Close()
	w := &watcher{conn: conn, sel: sel, notifier: notifier, first: map[string]api.File{}, worms: map[string]bool{}}
	due := time.NewTimer(0)
	defer due.Stop()
	soon := false
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-notifier.Errors: //nolint:errcheck // events were lost, which the sweep makes up for
		case event := <-notifier.Events:
			if !soon && w.matters(event) {
				soon = true
				due.Reset(settle)
			}
		case <-due.C:
			start := time.Now()
			if err := w.sweep(ctx, report); err != nil && ctx.Err() == nil {
				return err
			}
			soon = false
			due.Reset(max(minSweep, sweepShare*time.Since(start)))
		}
	}
}

type watcher struct {
	conn     api.Conn
	sel      Selection
	notifier *fsnotify.Watcher

	last  map[string]api.Baseline // each file at the last sweep; nil before the first
	first map[string]api.File     // those that had no baseline when watching began
	worms map[string]bool         // that have been named
}

func (w *watcher) matters(event fsnotify.Event) bool {
	if known, ok := w.last[event.Name]; ok {
		return Read(known).SHA256 != known.SHA256 // clients rewrite their settings all the time
	}
	return isDocument(event.Name) || agents.KindOf(event.Name) != agents.Ordinary || event.Has(fsnotify.Create) && isFolder(event.Name)
}

func (w *watcher) sweep(ctx context.Context, report func(Event) error) error {
	sel := w.sel
	sel.mayBeGone = w.last != nil
	s, err := takeSurvey(ctx, w.conn, sel)
	if err != nil {
		return err
	}
	before := w.last
	w.follow(s)
	if before == nil {
		for _, file := range s.found {
			if _, has := s.baselines[file.Path]; !has {
				w.first[file.Path] = file.withContent()
			}
		}
		if err := report(Event{Checked: len(s.found), Time: time.Now()}); err != nil {
			return err
		}
	}
	event, err := w.eventSince(ctx, s, before)
	if err != nil || len(event.Changes)+len(event.Worms)+len(event.Reverted) == 0 {
		return err
	}
	return report(event)
}

// follow watches folders, not files, since a save by renaming replaces the file.
func (w *watcher) follow(s survey) {
	folders := map[string]bool{w.sel.Dir: true}
	for _, path := range w.sel.Paths {
		if path = project.Absolute(w.sel.Dir, path); isFolder(path) {
			folders[path] = true
		}
	}
	w.last = make(map[string]api.Baseline, len(s.found))
	for _, file := range s.found {
		w.last[file.Path], folders[filepath.Dir(file.Path)] = file.Baseline, true
	}
	for folder := range folders {
		_ = w.notifier.Add(folder) // one that is gone, or past the system's limit, is left to the sweep
	}
}

func (w *watcher) eventSince(ctx context.Context, s survey, before map[string]api.Baseline) (Event, error) {
	event := Event{Time: time.Now()}
	moved := func(path string) bool { return before[path].SHA256 != w.last[path].SHA256 }
	files := s.found
	for path, b := range before {
		if _, found := w.last[path]; !found && moved(path) {
			b.SHA256 = ""
			files = append(files, Found{Baseline: b})
		}
	}
	var differing []Found
	for _, file := range files {
		first, unreviewed := w.first[file.Path]
		if _, has := s.baselines[file.Path]; has {
			unreviewed = false
		}
		switch {
		case unreviewed && first.SHA256 != file.SHA256:
			file.Earlier = append([]byte{}, first.Content...)
			differing = append(differing, file)
		case !unreviewed && s.differs(file):
			differing = append(differing, file)
		case before != nil && moved(file.Path):
			event.Reverted = append(event.Reverted, file.Path)
		}
	}
	if !slices.ContainsFunc(differing, func(file Found) bool { return before == nil || moved(file.Path) }) {
		return event, nil
	}
	// Files that did not move now are compared too, since a worm spreads one file at a time.
	drift, err := compareAll(ctx, w.conn, differing, true)
	event.Checked = len(s.found)
	event.Changes = slices.DeleteFunc(drift.Changes, func(c api.FileChange) bool { return before != nil && !moved(c.Path) })
	for _, worm := range drift.Worms {
		if key := worm.Text + strings.Join(worm.Paths, "\x00"); !w.worms[key] {
			w.worms[key], event.Worms = true, append(event.Worms, worm)
		}
	}
	return event, err
}
