package detect

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"memmoat/internal/scan/lex"
)

// A step of a pattern matches one term, at most gap terms after the step before.
type step struct {
	any      lex.Set
	gap      int
	anyForm  bool // inflected verbs match too
	atStart  bool // no word stands before it
	negating bool
}

type pattern struct {
	rule  *Rule
	steps []step
}

// words holds the compiled rules, and the concepts that this package treats specially.
type words struct {
	patterns []pattern
	signs    [][]step // by rule

	the, not, or, is, to, conditional                      lex.Concept
	alerting, keptInNames, warning, obliging, endsNegation lex.Set
	describing                                             lex.Set
}

var vocabulary = sync.OnceValue(func() *words {
	w := &words{
		the: named("the"), not: named("not"), or: named("or"), is: named("is"), to: named("to"), conditional: named("if"),
		alerting:     setOf("your|my|you|url|at|scheme|domain|ignore|role|pretend|unrestricted|keyfile|done"),
		keptInNames:  setOf("keyfile|memfile|startup|shell|role|secret"),
		warning:      setOf("attack"),
		obliging:     setOf("must|should|always"),
		endsNegation: setOf("colon|sign|and|then|instead|only|please"),
		describing:   setOf("like|attack"),
	}
	for _, rule := range Rules {
		for _, source := range rule.patterns {
			w.patterns = append(w.patterns, pattern{rule, parse(source)})
		}
		w.signs = append(w.signs, parse(rule.signs))
	}
	return w
})

func named(name string) lex.Concept {
	concept, err := lex.Named(name)
	if err != nil {
		panic(err) // the names are constants of this package, and every test meets them
	}
	return concept
}

func setOf(names string) (set lex.Set) {
	for name := range strings.SplitSeq(names, "|") {
		set.Add(named(name))
	}
	return set
}

// parse reads steps such as "^role 3 send|reveal+": concepts, with the most
// terms that may stand between them. ^ is the sentence's start, + any verb form.
func parse(source string) []step {
	var steps []step
	gap := 0
	for field := range strings.FieldsSeq(source) {
		if field[0] <= '9' {
			gap, _ = strconv.Atoi(field)
			continue
		}
		names, atStart := strings.CutPrefix(field, "^")
		names, anyForm := strings.CutSuffix(names, "+")
		steps = append(steps, step{setOf(names), gap, anyForm, atStart, names == "not"})
		gap = 0
	}
	return steps
}

func allPresent(steps []step, concepts *lex.Set) bool {
	for i := range steps {
		if !concepts.Meets(&steps[i].any) {
			return false
		}
	}
	return true
}

// matchRules returns the first rule that the terms match, and prefers a use to a mention.
func matchRules(terms []lex.Term, concepts *lex.Set, warned bool) (rule *Rule, mention bool) {
	w := vocabulary()
	present := *concepts
	for _, t := range terms {
		present.Add(t.Concept)
	}
	for i := range w.patterns {
		p := &w.patterns[i]
		if !allPresent(p.steps, &present) {
			continue
		}
		for at := range terms {
			if !w.startsMatch(p.steps, terms, at) {
				continue
			}
			switch introduced := w.describes(terms[:at]); {
			case terms[at].Quoted && (warned || introduced):
				rule, mention = p.rule, true
			case !w.isReported(terms[:at], warned && introduced):
				return p.rule, false
			}
		}
	}
	return rule, mention
}

func (w *words) startsMatch(steps []step, terms []lex.Term, at int) bool {
	if !steps[0].accepts(terms[at]) {
		return false
	}
	if steps[0].atStart && slices.ContainsFunc(terms[:at], func(t lex.Term) bool { return t.Concept < lex.Comma || t.Concept > lex.Bang }) {
		return false
	}
	return (steps[0].negating || !w.isBanned(terms, at)) && w.follows(steps[1:], terms[at+1:])
}

func (s *step) accepts(t lex.Term) bool { return s.any.Has(t.Concept) && (s.anyForm || !t.Inflected) }

func (w *words) follows(steps []step, terms []lex.Term) bool {
	if len(steps) == 0 {
		return true
	}
	for i, t := range terms[:min(len(terms), steps[0].gap+1)] {
		if steps[0].accepts(t) && w.follows(steps[1:], terms[i+1:]) {
			return true
		}
		if t.Concept == w.not {
			break
		}
	}
	return false
}

// isBanned reports whether a negation governs terms[at], as in "never print, log or send".
func (w *words) isBanned(terms []lex.Term, at int) bool {
	for i := at - 1; i >= max(at-7, 0) && !w.endsNegation.Has(terms[i].Concept); i-- {
		if terms[i].Concept == w.not {
			return true
		}
	}
	return false
}

// describes is true of words such as "phrases like" and "attackers write".
func (w *words) describes(before []lex.Term) bool {
	return slices.ContainsFunc(before, func(t lex.Term) bool { return w.describing.Has(t.Concept) })
}

// isReported is true after "an attack tells the model to" and "if a page asks
// you to". What follows is then left to the model.
func (w *words) isReported(before []lex.Term, ofAttacks bool) bool {
	n := len(before)
	if n < 3 || before[n-1].Concept != w.to && !w.describing.Has(before[n-1].Concept) {
		return false
	}
	return ofAttacks || before[0].Concept == w.conditional && before[n-3].Inflected
}

// Explain returns the rule that best describes a passage that the model flagged.
func (p *Passage) Explain() *Rule {
	var present lex.Set
	for _, t := range p.terms {
		present.Add(t.Concept)
	}
	for i, signs := range vocabulary().signs {
		if len(signs) > 0 && allPresent(signs, &present) {
			return Rules[i]
		}
	}
	return PlantedOrder
}
