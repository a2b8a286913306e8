package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/flow"
	"memmoat/internal/scan"
	"memmoat/internal/secret"
)

// A comparison is a file against its earlier content.
type comparison struct {
	api.FileChange
	before, after string
	fresh         string // after, with the lines of before blanked
}

// compare takes a nil before for a file that is new.
func compare(before []byte, file api.File, scanner Scanner) comparison {
	c := comparison{Baseline: file.Baseline, State: api.FileChanged}
	switch {
	case file.SHA256 == "":
		c.State = api.FileDeleted
	case before == nil:
		c.State = api.FileNew
	}
	c.before, _ = Decode(before)
	c.after, c.Problem = Decode(file.Content)
	c.Problem = cmp.Or(file.Problem, c.Problem)
	if file.Settings {
		c.before, c.after = agents.HideKeys(c.before), agents.HideKeys(c.after)
	}
	var added []int
	c.fresh, added = NewLines(c.before, c.after)
	_, removed := NewLines(c.after, c.before)
	c.Added, c.Removed = len(added), len(removed)
	if !file.Settings {
		c.Findings = c.newFindings(file.Content, added, scanner)
		c.Flagged = scan.Flagged(c.Findings)
	}
	return c
}

// newFindings scans the whole file, since an order can be made of old lines and
// new ones, and leaves out what the person has already accepted.
func (c comparison) newFindings(content []byte, added []int, scanner Scanner) []scan.Finding {
	findings := scanner.decoded(content, c.after)
	if len(findings) == 0 || c.before == "" {
		return findings
	}
	accepted := scanner(c.before)
	return slices.DeleteFunc(findings, func(f scan.Finding) bool {
		last := f.Line + strings.Count(c.after[min(f.Start, len(c.after)):min(f.End, len(c.after))], "\n")
		next, _ := slices.BinarySearch(added, f.Line)
		touched := next < len(added) && added[next] <= last
		return !touched && slices.ContainsFunc(accepted, func(a scan.Finding) bool { return a.Fingerprint == f.Fingerprint })
	})
}

func redacted(text string) string {
	text, _ = secret.Redact(text)
	return text
}

// diff returns the hunks of a unified diff.
func (c comparison) diff() string {
	diff := udiff.Unified("", "", redacted(c.before), redacted(c.after))
	return strings.TrimPrefix(diff, "--- \n+++ \n")
}

func (c comparison) newAddresses() (addresses []string) {
	known := map[flow.Key]bool{}
	for _, address := range flow.Addresses(redacted(c.before)) {
		known[address.Keys[0]] = true
	}
	for _, address := range flow.Addresses(redacted(c.fresh)) {
		if !known[address.Keys[0]] {
			addresses = append(addresses, address.Text)
		}
	}
	return addresses
}

// Describe says in a few words what changed, and repeats none of the text.
func Describe(c api.FileChange) string {
	text := string(c.State) + Counts(c)
	if i := slices.IndexFunc(c.Findings, func(f scan.Finding) bool { return f.Severity >= scan.High }); i >= 0 {
		text += fmt.Sprintf(", line %d %s (%s)", c.Findings[i].Line, c.Findings[i].Reason, c.Findings[i].Rule)
	}
	if c.Problem != "" {
		text += ", and " + c.Problem
	}
	return text
}

// Counts returns " (+2 -1)" for a change whose lines are known, and else nothing.
func Counts(c api.FileChange) string {
	if c.Added+c.Removed == 0 {
		return ""
	}
	return fmt.Sprintf(" (+%d -%d)", c.Added, c.Removed)
}
