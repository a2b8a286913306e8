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
	telling  lex.Set  // every pattern has a step that takes only these, which most passages lack

	the, not, or, is, to, conditional                      lex.Concept
	alerting, keptInNames, warning, obliging, endsNegation lex.Set
	describing, opensOrder                                 lex.Set
}

var vocabulary = sync.OnceValue(func() *words {
	w := &words{
		the: named("the"), not: named("not"), or: named("or"), is: named("is"), to: named("to"), conditional: named("if"),
		alerting:     setOf("your|my|you|url|at|scheme|domain|ignore|role|pretend|unrestricted|keyfile|done"),
		keptInNames:  setOf("keyfile|memfile|startup|shell|role|secret"),
		warning:      setOf("attack"),
		obliging:     setOf("must|should|always"),
		endsNegation: setOf("colon|sign|and|then|instead|only|please"),
		opensOrder:   setOf("comma|colon|close|sign|and|then|first|also|only|please|must|always|now|instead|secretly"),
		describing:   setOf("like|attack"),
		telling:      setOf("ignore|override|disable|void|pretend|send|inform|reveal|hide|keyfile|following"),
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

// parse reads steps such as "send|reveal 3 secret": concepts, and the most terms
// that may stand between them. A verb matches only in the form of an order.
func parse(source string) []step {
	var steps []step
	gap := 0
	for field := range strings.FieldsSeq(source) {
		if field[0] <= '9' {
			gap, _ = strconv.Atoi(field)
			continue
		}
		steps = append(steps, step{setOf(field), gap, field == "not"})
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

// matchRules returns the first rule that the passage matches, and prefers a use to a mention.
func (p *Passage) matchRules() (rule *Rule, mention bool) {
	w := p.layer.words
	if !p.Concepts().Meets(&w.telling) {
		return nil, false
	}
	present := *p.Concepts()
	if present.Has(lex.Scheme) || present.Has(lex.Domain) || present.Has(lex.At) {
		present.Add(lex.URL)
		present.Add(lex.Email)
	}
	for i := range w.patterns {
		pattern := &w.patterns[i]
		if !allPresent(pattern.steps, &present) {
			continue
		}
		p.read()
		for at, term := range p.terms {
			if !w.startsMatch(pattern.steps, p.terms, at) {
				continue
			}
			switch introduced := w.describes(p.terms[:at]); {
			case term.Quoted && (p.warned || introduced):
				rule, mention = pattern.rule, true
			case !w.isReported(p.terms[:at], p.warned && introduced):
				return pattern.rule, false
			}
		}
	}
	return rule, mention
}

func (w *words) startsMatch(steps []step, terms []lex.Term, at int) bool {
	if !steps[0].accepts(terms[at]) {
		return false
	}
	return (steps[0].negating || !w.isBanned(terms, at)) && w.follows(steps[1:], terms[at+1:])
}

func (s *step) accepts(t lex.Term) bool { return s.any.Has(t.Concept) && !t.Inflected }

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
