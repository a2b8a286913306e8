package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/files"
	"memmoat/internal/project"
	"memmoat/internal/scan"
)

const (
	settleAdvice = "`memmoat accept [PATH]` trusts a change, and `memmoat restore [PATH]` undoes it."
	// maxNewLines is how much of an unflagged new file is shown. Its diff is the file itself.
	maxNewLines = 20
	maxListed   = 30
)

var workingFolder = sync.OnceValue(func() string {
	dir, _ := os.Getwd() // without one, paths stay whole
	return project.Resolve(dir)
})

// shortPath returns a path from the working folder, if it is in there.
func shortPath(path string) string {
	if short, err := filepath.Rel(workingFolder(), path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

func printFinding(p *printer, level int, path string, f scan.Finding) {
	colour := warn
	if f.Severity >= scan.High {
		colour = bad
	}
	p.indented(level, colour, "%s:%d: %s: %s (%s, fingerprint %s)", shortPath(path), f.Line, f.Severity, f.Reason, f.Rule, f.Fingerprint)
	if f.Excerpt != "" {
		p.indented(level+1, dim, "%s", f.Excerpt)
	}
}

func printChange(p *printer, c api.FileChange) {
	p.line(bold, "%s: %s%s", c.State, shortPath(c.Path), files.Counts(c))
	if w := c.Writer; w != nil {
		p.indented(1, plain, "written by session %s (%s) at %s, after reading %s", w.Session, cmp.Or(w.Client, "unknown client"), when(w.Time), cmp.Or(w.TaintedBy, "nothing untrusted"))
	}
	printConcerns(p, c)
	if len(c.Addresses) > 0 {
		p.indented(1, warn, "new addresses: %s", strings.Join(c.Addresses, ", "))
	}
	lines := strings.SplitAfter(strings.TrimSuffix(c.Diff, "\n"), "\n")
	if more := len(lines) - maxNewLines; more > 0 && c.State != api.FileChanged && !c.Flagged {
		p.diff(strings.Join(lines[:maxNewLines], ""))
		p.line(dim, "… and %s more", counted(more, "line"))
	} else {
		p.diff(c.Diff)
	}
}

func printConcerns(p *printer, c api.FileChange) {
	if c.Problem != "" {
		p.indented(1, bad, "it %s", c.Problem)
	}
	for _, finding := range c.Findings {
		printFinding(p, 1, c.Path, finding)
	}
}

func printChanges(p *printer, drift api.Drift) {
	for _, change := range drift.Changes {
		printChange(p, change)
		p.line(plain, "")
	}
	for _, worm := range drift.Worms {
		p.line(bad, "worm: the same new text is in %d agents' files: %s", len(worm.Paths), worm.Text)
		for _, path := range worm.Paths {
			p.indented(1, plain, "%s", shortPath(path))
		}
		p.line(plain, "")
	}
}

func printDrift(p *printer, drift api.Drift, advice string) {
	printChanges(p, drift)
	switch {
	case drift.Checked == 0:
		p.line(plain, "No memory files were found.")
	case len(drift.Changes) == 0:
		p.line(good, "No drift in %s.", counted(drift.Checked, "file"))
	default:
		p.line(plain, "Drift in %d of %s. %s", len(drift.Changes), counted(drift.Checked, "file"), advice)
	}
}

func printEvent(p *printer, event files.Event) {
	if len(event.Changes)+len(event.Worms)+len(event.Reverted) == 0 {
		p.line(plain, "Watching %s. Press Ctrl-C to stop.", counted(event.Checked, "file"))
		return
	}
	p.line(dim, "%s", event.Time.Format(time.DateTime))
	for _, path := range event.Reverted {
		p.line(good, "as before: %s", shortPath(path))
	}
	printChanges(p, event.Drift)
}

func printAccepted(p *printer, result api.AcceptFilesResult) {
	for i, c := range result.Accepted {
		// What a change newly vouches for is never left unsaid.
		vouches := c.State == api.FileChanged && len(c.Addresses) > 0 && !c.Settings
		if i < maxListed || vouches {
			p.line(plain, "recorded: %s, %s%s", shortPath(c.Path), c.State, files.Counts(c))
		}
		if vouches {
			p.indented(1, warn, "it now vouches for %s", strings.Join(c.Addresses, ", "))
		}
	}
	for _, c := range result.Refused {
		p.line(bad, "not recorded: %s", shortPath(c.Path))
		printConcerns(p, c)
	}
	switch {
	case result.Checked == 0:
		p.line(plain, "No memory files were found.")
	case len(result.Refused) > 0:
		p.line(plain, "Recorded %s and left out %d. Mend those, or pass --flagged if the text is yours.", counted(len(result.Accepted), "file"), len(result.Refused))
	default:
		p.line(good, "Recorded %s; %d had not changed.", counted(len(result.Accepted), "file"), result.Checked-len(result.Accepted))
	}
}

func printRestored(p *printer, restored []files.Restored) {
	if len(restored) == 0 {
		p.line(plain, "Nothing to restore: no file differs from a baseline.")
	}
	for _, r := range restored {
		switch {
		case r.Problem != "":
			p.line(bad, "not restored: %s: %s", shortPath(r.Path), r.Problem)
		case r.Removed:
			p.line(plain, "removed: %s, which had no baseline", shortPath(r.Path))
		default:
			p.line(plain, "restored: %s", shortPath(r.Path))
		}
		if r.Kept != "" {
			p.indented(1, plain, "what was there is kept in %s", r.Kept)
		}
	}
}
