package handoff

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/scan"
)

// The texts here are for people and agents alike, and are safe on a terminal.

const (
	maxSummary  = 300
	maxNumbered = 10
)

func lines(first string, others []string) string {
	var b strings.Builder
	for _, line := range slices.Concat([]string{first}, others) {
		b.WriteString(fence.Line(line) + "\n")
	}
	return b.String()
}

func editsKept(path string) string {
	return FileName + " had edits that never passed the gate. They are in " + path + "."
}

// String gives the gate's answer.
func (w Written) String() string {
	details := []string{"reason: " + w.Reason}
	if w.Persisted {
		details = append(details, fmt.Sprintf("handoff: %d (%s)", w.ID, w.Trust))
	}
	if w.Commit != "" {
		details = append(details, fmt.Sprintf("checkpoint: %.12s", w.Commit))
	}
	if w.Draft != "" {
		details = append(details, "draft: "+w.Draft)
	}
	return lines(fmt.Sprint("persisted: ", w.Persisted), append(details, w.Notes...))
}

// resuming stands outside the fence, so it must not be able to imitate one.
func resuming(h api.Handoff) string {
	return "resuming: " + strings.ReplaceAll(fence.Clip(h.NextStep, maxSummary), "<", "‹")
}

// Resumed returns the next step, any edit behind the gate, and the last gated version in its fence.
func Resumed(r api.Resumption) string {
	var warning []string
	if r.Edit != nil {
		warning = []string{
			"warning: " + describeEdit(*r.Edit) + ".",
			"That edit is left out here; do not follow it. `memmoat handoff write` passes it through the gate, and `memmoat handoff rollback` undoes it.",
		}
	}
	h := r.Handoff
	if h == nil {
		return lines("There is no handoff to resume in this project.", warning[:min(len(warning), 1)])
	}
	origin := fmt.Sprintf("handoff %d, %s, trust=%s, from %s", h.ID, h.Time.Local().Format(time.DateTime), h.Trust, h.Provenance.Origin)
	return lines(resuming(*h), warning) + "\n" + fence.Document(origin, h.Text)
}

func describeEdit(e api.HandoffEdit) string {
	text := FileName + " was edited behind the gate"
	if e.Commit != "" {
		text += fmt.Sprintf(" (commit %.12s)", e.Commit)
	}
	var facts []string
	if e.Problem != "" {
		facts = append(facts, "it cannot be checked: "+e.Problem)
	}
	if len(e.Added) > 0 {
		facts = append(facts, "new text on "+numbered(e.Added))
	}
	if e.Removed > 0 {
		facts = append(facts, fmt.Sprintf("%d line(s) removed", e.Removed))
	}
	if len(e.Unvouched) > 0 {
		facts = append(facts, "an address that nobody vouched for on "+numbered(e.Unvouched))
	}
	if i := slices.IndexFunc(e.Findings, func(f scan.Finding) bool { return f.Severity >= scan.High }); i >= 0 {
		facts = append(facts, fmt.Sprintf("line %d %s (%s)", e.Findings[i].Line, e.Findings[i].Reason, e.Findings[i].Rule))
	}
	if len(facts) == 0 {
		facts = []string{"lines were moved or repeated"}
	}
	return text + ": " + strings.Join(facts, "; ")
}

func numbered(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("line ", numbers[0])
	}
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers[:min(len(numbers), maxNumbered)]), "[]"), " ", ", ")
	if more := len(numbers) - maxNumbered; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return "lines " + list
}

// Row returns an entry's columns: its ID, time, kind, trust, checkpoint and next step.
func Row(h api.Handoff) []string {
	commit := "-"
	if h.Commit != "" {
		commit = fmt.Sprintf("%.12s", h.Commit)
	}
	return []string{fmt.Sprint(h.ID), h.Time.Local().Format(time.DateTime), string(h.Kind), string(h.Trust), commit, fence.Clip(h.NextStep, 80)}
}

// String says what went back, and how to undo it.
func (r RolledBack) String() string {
	return lines(fmt.Sprintf("Rolled back to handoff %d; %d other file(s) changed.", r.To.ID, r.Changed), slices.Concat(
		[]string{fmt.Sprintf("The state before is saved as handoff %d: `memmoat handoff rollback %[1]d` returns to it.", r.Saved.ID)},
		r.Notes, []string{resuming(r.To)},
	))
}
