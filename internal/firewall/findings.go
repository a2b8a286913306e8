package firewall

import (
	"fmt"
	"slices"

	"memmoat/internal/scan"
)

// worst returns the first of the most severe findings.
func worst(findings []scan.Finding) scan.Finding {
	return slices.MaxFunc(findings, func(a, b scan.Finding) int { return int(a.Severity - b.Severity) })
}

// summarise says what was found and where, without repeating the text.
func summarise(findings []scan.Finding) string {
	w := worst(findings)
	place := fmt.Sprintf("line %d", w.Line)
	if w.Place != "" {
		place = plainName(w.Place) + ", " + place
	}
	summary := fmt.Sprintf("%s (%s, %s, %s, fingerprint %s)", w.Reason, w.Rule, w.Severity, place, w.Fingerprint)
	if len(findings) > 1 {
		summary += fmt.Sprintf(" and %d more", len(findings)-1)
	}
	return summary
}

// maxPlainName fits any honest name, and hardly a sentence.
const maxPlainName = 64

// plainName returns a name that a server chose, unless it could carry a message.
func plainName(name string) string {
	for _, c := range []byte(name) {
		if c <= ' ' || c > '~' || len(name) > maxPlainName {
			return "(name withheld)"
		}
	}
	return name
}
