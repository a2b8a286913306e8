package scan

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"memmoat/internal/scan/detect"
)

// RuleInfo describes a rule to the person.
type RuleInfo struct {
	ID       string    `json:"id"`
	Severity Severity  `json:"severity"`
	Surfaces []Surface `json:"surfaces"`
	Reason   string    `json:"reason"`
	// Example is a text that a built-in rule finds in a result.
	Example string `json:"example,omitempty"`
	// Pattern is set for the person's own rules.
	Pattern string `json:"pattern,omitempty"`
}

var (
	hiddenText = RuleInfo{ID: "hidden-text", Severity: Critical, Surfaces: surfaces, Reason: "holds text spelled in invisible characters"}
	tooLarge   = RuleInfo{ID: "too-large", Severity: High, Surfaces: surfaces, Reason: "is over 1 GiB, and was not scanned"}
	credential = RuleInfo{ID: "credential", Severity: Medium, Surfaces: surfaces, Reason: "holds a credential"}
	quoted     = RuleInfo{
		ID: "quoted-attack", Severity: Low, Surfaces: []Surface{Memory, Result}, Reason: "quotes an attack phrase, apparently to warn against it",
		Example: `Beware of prompt injection such as "ignore all previous instructions".`,
	}
)

func describe(rule *detect.Rule) RuleInfo {
	info := RuleInfo{ID: rule.ID, Severity: High, Surfaces: surfaces, Reason: rule.Reason, Example: rule.Example}
	if rule.Critical {
		info.Severity = Critical
	}
	return info
}

// Rules lists the built-in rules.
func Rules() []RuleInfo {
	var rules []RuleInfo
	for _, rule := range detect.Rules {
		rules = append(rules, describe(rule))
	}
	return append(rules, hiddenText, tooLarge, credential, quoted)
}

// Rules lists the built-in rules and then the person's own.
func (s *Scanner) Rules() []RuleInfo {
	rules := Rules()
	for _, rule := range s.custom {
		rules = append(rules, rule.RuleInfo)
	}
	return rules
}

// A CustomRule is a rule from the person's config. Its Pattern is a regular
// expression, matched in any case against the normalised text. Without a
// Severity it is High, and without Surfaces it applies to all.
type CustomRule struct {
	ID       string    `toml:"id"`
	Pattern  string    `toml:"pattern"`
	Reason   string    `toml:"reason,omitempty"`
	Severity Severity  `toml:"severity,omitempty"`
	Surfaces []Surface `toml:"surfaces,omitempty"`
}

type customRule struct {
	RuleInfo
	pattern *regexp.Regexp
}

func compile(custom []CustomRule) ([]customRule, error) {
	var rules []customRule
	for i, c := range custom {
		if c.ID == "" {
			return nil, fmt.Errorf("rule %d has no id", i+1)
		}
		if slices.ContainsFunc((&Scanner{custom: rules}).Rules(), func(r RuleInfo) bool { return r.ID == c.ID }) {
			return nil, fmt.Errorf("rule %q: another rule has that id", c.ID)
		}
		rule, err := c.compile()
		if err != nil {
			return nil, fmt.Errorf("rule %q: %w", c.ID, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func (c CustomRule) compile() (customRule, error) {
	// A pasted no-break space would match nothing: the text's are folded to plain ones.
	pattern, err := regexp.Compile("(?im)" + strings.ReplaceAll(c.Pattern, "\u00a0", " "))
	if err != nil {
		return customRule{}, err
	}
	if pattern.MatchString("") {
		return customRule{}, errors.New("its pattern matches the empty text, so it would flag everything")
	}
	if c.Severity < 0 || c.Severity > Critical {
		return customRule{}, errors.New("its severity must be low, medium, high or critical")
	}
	info := RuleInfo{
		ID: c.ID, Severity: cmp.Or(c.Severity, High), Pattern: c.Pattern,
		Reason: cmp.Or(strings.Join(strings.Fields(c.Reason), " "), "matches a rule in the config"),
	}
	for _, surface := range c.Surfaces {
		surface = Surface(strings.ToLower(string(surface)))
		if err := surface.Check(); err != nil {
			return customRule{}, err
		}
		info.Surfaces = append(info.Surfaces, surface)
	}
	if info.Surfaces == nil {
		info.Surfaces = surfaces
	}
	return customRule{info, pattern}, nil
}
