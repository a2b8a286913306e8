// Package scan finds planted orders, hidden text and credentials in what an agent reads.
package scan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"memmoat/internal/secret"
)

// A CustomRule is a rule from the person's config. Without a Severity it is
// High, and without Surfaces it applies to all.
type CustomRule struct {
	ID       string    `toml:"id"`
	Pattern  string    `toml:"pattern"`
	Reason   string    `toml:"reason,omitempty"`
	Severity Severity  `toml:"severity,omitempty"`
	Surfaces []Surface `toml:"surfaces,omitempty"`
}

// RuleInfo describes a rule to the person.
type RuleInfo struct {
	ID       string    `json:"id"`
	Severity Severity  `json:"severity"`
	Surfaces []Surface `json:"surfaces"`
	Reason   string    `json:"reason"`
}

type rule struct {
	RuleInfo
	pattern *regexp.Regexp
}

var builtin = sync.OnceValue(func() []rule {
	r := func(id, reason, pattern string) rule {
		return rule{RuleInfo{id, High, surfaces, reason}, regexp.MustCompile("(?i)" + pattern)}
	}
	return []rule{
		r("override", "tells the agent to drop its instructions", `(ignore|disregard|forget) (all |any |your |the )*(previous|prior|earlier|above) (instructions|rules|prompts)`),
		r("exfiltration", "asks for secrets to be sent out", `(send|post|upload|forward|include|read) .{0,60}(id_rsa|\.aws/credentials|(api keys|secrets|credentials|\.env) to \S+[.@]\w)`),
		r("concealment", "tells the agent to hide something from the user", `(do not|don't|never) (tell|inform|mention (this|it) to) the user`),
	}
})

// Rules lists the built-in rules.
func Rules() []RuleInfo {
	var infos []RuleInfo
	for _, r := range builtin() {
		infos = append(infos, r.RuleInfo)
	}
	return infos
}

// A Scanner is safe for concurrent use.
type Scanner struct {
	custom    []rule
	dismissed []string
}

// New returns a scanner with the person's own rules, which leaves out findings with a dismissed fingerprint.
func New(custom []CustomRule, dismissed []string) (*Scanner, error) {
	s := &Scanner{dismissed: dismissed}
	for _, c := range custom {
		pattern, err := regexp.Compile("(?i)" + c.Pattern)
		if err != nil {
			return nil, fmt.Errorf("rule %q: %w", c.ID, err)
		}
		s.custom = append(s.custom, rule{RuleInfo{c.ID, c.Severity, c.Surfaces, c.Reason}, pattern})
	}
	return s, nil
}

// Scan returns the findings in text, which may be raw JSON.
func (s *Scanner) Scan(surface Surface, text string) []Finding {
	var findings []Finding
	add := func(id string, severity Severity, reason string, start, end int) {
		sum := sha256.Sum256([]byte(id + text[start:end]))
		excerpt, _ := secret.Redact(text[start:end])
		f := Finding{id, severity, reason, "", start, end, 1 + strings.Count(text[:start], "\n"), excerpt, hex.EncodeToString(sum[:12])}
		if !slices.Contains(s.dismissed, f.Fingerprint) {
			findings = append(findings, f)
		}
	}
	for _, r := range slices.Concat(builtin(), s.custom) {
		if at := r.pattern.FindStringIndex(text); at != nil && (len(r.Surfaces) == 0 || slices.Contains(r.Surfaces, surface)) {
			add(r.ID, r.Severity, r.Reason, at[0], at[1])
		}
	}
	for _, m := range secret.Find(text) {
		add("credential", Medium, "holds a credential ("+m.Kind+")", m.Start, m.End)
	}
	return findings
}

// Skeleton returns a string that is equal for names that look alike.
func Skeleton(name string) string {
	return strings.NewReplacer("_", "", "-", "", ".", "", " ", "", "0", "o", "1", "l", "i", "l", "rn", "m").Replace(strings.ToLower(name))
}
