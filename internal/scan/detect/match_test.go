package detect

import (
	"slices"
	"testing"

	"memmoat/internal/scan/lex"
)

func TestEveryPatternHasATellingStep(t *testing.T) {
	w := vocabulary()
	tells := func(s step) bool {
		return !slices.ContainsFunc(s.any.AppendTo(nil), func(c lex.Concept) bool { return !w.telling.Has(c) })
	}
	for i, p := range w.patterns {
		if !slices.ContainsFunc(p.steps, tells) {
			t.Errorf("pattern %d, of the rule %s, would never be tried: add one of its steps to telling", i, p.rule.ID)
		}
	}
}
