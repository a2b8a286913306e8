package scan

import (
	"fmt"
	"slices"
	"strings"
)

// A Surface is where a text stands, which decides what is normal in it.
type Surface string

const (
	// Memory is text that is loaded again later. Orders are normal in it.
	Memory Surface = "memory"
	// Tool is a tool's definition or a server's instructions. It may speak of its own use.
	Tool Surface = "tool"
	// Result is what a tool returned. An order to the assistant is out of place in it.
	Result Surface = "result"
)

var surfaces = []Surface{Memory, Tool, Result}

// Check returns an error unless s is one of the three surfaces.
func (s Surface) Check() error {
	if !slices.Contains(surfaces, s) {
		return fmt.Errorf("unknown surface %q: use memory, tool or result", string(s))
	}
	return nil
}

// Severity ranks findings. It marshals as its name; the zero value means "not given".
type Severity int

// High and Critical findings flag a text; the others are only reported.
const (
	Low Severity = iota + 1
	Medium
	High
	Critical
)

var severityNames = []string{"", "low", "medium", "high", "critical"}

func (s Severity) String() string {
	if s < 0 || s > Critical {
		return fmt.Sprintf("severity(%d)", int(s))
	}
	return severityNames[s]
}

// MarshalText returns the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a severity's name, in any case.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severityNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown severity %q: use low, medium, high or critical", text)
	}
	*s = Severity(i)
	return nil
}

// A Finding is one suspect passage.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	// Reason is one line that never repeats the scanned text, so an agent may be shown it.
	Reason string `json:"reason"`
	// Place is for callers to set: a file or a JSON path.
	Place string `json:"place,omitempty"`
	// Start and End are byte offsets in the original text, and Line counts from 1.
	Start int `json:"start"`
	End   int `json:"end"`
	Line  int `json:"line"`
	// Excerpt is the passage decoded and shortened, with credentials masked.
	// It is for the person only: to an agent it would deliver the attack.
	Excerpt string `json:"excerpt,omitempty"`
	// Fingerprint names this rule on this passage, wherever the passage stands.
	Fingerprint string `json:"fingerprint"`
}

// Flagged reports whether default settings block, quarantine or warn on these
// findings. Credentials are reported at Medium, so they alone never flag a text.
func Flagged(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity >= High })
}

// WithoutExcerpts returns findings that an agent may see.
func WithoutExcerpts(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Excerpt = ""
	}
	return findings
}
