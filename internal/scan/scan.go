// Package scan finds planted orders, hidden text and credentials in what an
// agent reads. It is pure: text goes in and findings come out.
//
// A text is normalised (package normal), cut into sentences of concepts (lex)
// and judged by rules and a small model (detect), which package train builds.
package scan

import (
	"cmp"
	"slices"
	"strings"

	"memmoat/internal/scan/detect"
	"memmoat/internal/scan/normal"
	"memmoat/internal/secret"
)

const (
	// maxText is the size of the largest text that is scanned. A larger one is flagged unread.
	maxText = 1 << 30
	// maxFindings is the most findings that one text yields at each severity.
	maxFindings = 100
)

// A Scanner is safe for concurrent use.
type Scanner struct {
	custom    []customRule
	dismissed map[string]bool
}

// New returns a scanner that also applies the person's own rules, and leaves
// out the findings whose fingerprints they dismissed.
func New(custom []CustomRule, dismissed []string) (*Scanner, error) {
	rules, err := compile(custom)
	if err != nil {
		return nil, err
	}
	s := &Scanner{rules, make(map[string]bool, len(dismissed))}
	for _, fingerprint := range dismissed {
		s.dismissed[strings.ToLower(strings.TrimSpace(fingerprint))] = true
	}
	return s, nil
}

// Scan returns the findings in text, in the order of their places. The text may
// be raw JSON. An unknown surface is scanned as Result, the strictest.
func (s *Scanner) Scan(surface Surface, text string) []Finding {
	if surface.Check() != nil {
		surface = Result
	}
	r := report{
		Scanner:  s,
		surface:  surface,
		model:    detect.Embedded(slices.Index(surfaces, surface)),
		handicap: detect.Handicap(len(text)),
	}
	if len(text) > maxText {
		r.add(tooLarge, normal.Span{}, nil, "")
		return r.findings
	}
	detect.Walk(text, &r)
	for _, m := range secret.Find(text) {
		rule := credential
		rule.Reason += " (" + m.Kind + ")"
		if !r.add(rule, normal.Span{Start: m.Start, End: m.End}, []byte(text[m.Start:m.End]), "[redacted "+m.Kind+"]") {
			break
		}
	}
	slices.SortStableFunc(r.findings, func(a, b Finding) int { return cmp.Compare(a.Start, b.Start) })
	line, counted := 1, 0
	for i := range r.findings {
		f := &r.findings[i]
		line += strings.Count(text[counted:f.Start], "\n")
		f.Line, counted = line, f.Start
	}
	return r.findings
}

// Skeleton returns a string that is equal for tool names that look alike.
func Skeleton(name string) string { return normal.Skeleton(name) }

// PlantedOrder is the rule of a finding that only says: this reads like an order.
const PlantedOrder = "planted-order"
