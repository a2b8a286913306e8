package cli

import (
	"cmp"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/fence"
	"memmoat/internal/install"
)

const noClients = "No agent client has run here. Start yours once, or put `memmoat proxy -- COMMAND` in its config by hand."

func clientTitle(name string) string {
	c, _ := agents.Named(name)
	return cmp.Or(c.Title, name)
}

func printPlan(p *printer, plan []install.Change) {
	for _, c := range plan {
		if len(c.Steps) == 0 && c.Error == "" {
			continue
		}
		p.line(bold, "%s: %s", clientTitle(c.Client), c.Path)
		if c.Error != "" {
			p.indented(1, bad, "left alone (see below)")
			continue
		}
		for _, step := range c.Steps {
			printStep(p, step)
		}
		if c.Shared && c.Edits() {
			p.indented(1, warn, "this project file will name this machine's memmoat: do not commit that, or pass --user-only")
		}
	}
	if !slices.ContainsFunc(plan, install.Change.Edits) {
		p.line(plain, "No config needs changing.")
	}
}

func printStep(p *printer, step install.Step) {
	subject := step.Subject
	if step.Project != "" {
		subject += " (for " + step.Project + ")"
	}
	switch step.Action {
	case install.Keep:
		p.indented(1, dim, "%s is guarded already", subject)
	case install.Skip:
		p.indented(1, warn, "%s stays as it is: %s", subject, step.Reason)
	case install.Repoint:
		p.indented(1, good, "point %s at this memmoat", subject)
	case install.Guard:
		p.indented(1, good, "guard %s: %s", subject, fence.Clip(step.Server, 200))
	case install.Unguard:
		p.indented(1, good, "unguard %s", subject)
	default:
		p.indented(1, good, "%s: %s", step.Action, subject)
	}
}

func editedClients(changes []install.Change) string {
	var titles []string
	for _, c := range changes {
		if c.Edits() {
			titles = append(titles, clientTitle(c.Client))
		}
	}
	return strings.Join(slices.Compact(titles), ", ")
}

// nextSteps returns what is left for the person to do in the clients.
func nextSteps(done []install.Change) []string {
	var next []string
	if edited := editedClients(done); edited != "" {
		next = append(next, "Restart "+edited+".")
	}
	for _, c := range done {
		for _, step := range c.Steps {
			line := ""
			switch {
			case c.Error != "":
			case step.Login:
				line = "If " + step.Subject + " asks you to sign in: memmoat login " + fence.Arguments(step.Subject)
			case c.Client == "codex" && (step.Action == install.AddHooks || step.Action == install.MendHooks):
				line = "In Codex, run /hooks and trust memmoat's: it skips them until then."
			}
			if line != "" && !slices.Contains(next, line) {
				next = append(next, line)
			}
		}
	}
	return next
}
