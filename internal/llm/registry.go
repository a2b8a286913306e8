package llm

import (
	"cmp"
	"fmt"
	"slices"
)

// A Tier ranks models coarsely by ability.
type Tier int

// The tiers, from the weakest.
const (
	Low Tier = iota // free or local
	Mid
	Frontier
)

var tierNames = []string{"low", "mid", "frontier"}

func (t Tier) String() string { return tierNames[t] }

// MarshalText gives the tier's name.
func (t Tier) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// A Role is a part in a collaboration, with what it demands of a model.
type Role struct {
	Name       string `json:"name"`
	MinTier    Tier   `json:"min_tier"`
	MinContext int    `json:"min_context"`
	Structured bool   `json:"structured"`
	// thrifty roles are called often, and go to the cheapest model that will do.
	thrifty bool
	// typical is the size of one call, by which a model is judged affordable.
	typical Usage
}

// The roles.
var (
	Conductor   = Role{"conductor", Mid, 32_000, true, false, Usage{2_000, 1_500}}
	Worker      = Role{"worker", Low, 4_000, false, true, Usage{3_000, 1_000}}
	Verifier    = Role{"verifier", Mid, 8_000, true, true, Usage{2_000, 200}}
	Synthesiser = Role{"synthesiser", Mid, 32_000, false, false, Usage{6_000, 1_500}}
)

// Shortfall says why m cannot take the role within a budget in US dollars. It
// is empty if m can.
func (r Role) Shortfall(m Model, budget float64) string {
	switch {
	case m.Tier < r.MinTier:
		return fmt.Sprintf("its tier is %s, below %s", m.Tier, r.MinTier)
	case m.Context < r.MinContext:
		return fmt.Sprintf("its context is %d tokens, below %d", m.Context, r.MinContext)
	case r.Structured && !m.Structured:
		return "it has no structured output"
	case m.Cost(r.typical) > budget:
		return fmt.Sprintf("a typical call costs $%.4f, over the budget", m.Cost(r.typical))
	}
	return ""
}

// FilterCandidates returns the models that qualify for the role, best first.
func FilterCandidates(role Role, models []Model, budget float64) []Model {
	candidates := slices.DeleteFunc(slices.Clone(models), func(m Model) bool { return role.Shortfall(m, budget) != "" })
	slices.SortStableFunc(candidates, func(a, b Model) int {
		if role.thrifty {
			return cmp.Or(cmp.Compare(a.Cost(role.typical), b.Cost(role.typical)), strongerFirst(a, b))
		}
		return strongerFirst(a, b)
	})
	return candidates
}

func strongerFirst(a, b Model) int {
	return cmp.Or(cmp.Compare(b.Tier, a.Tier), cmp.Compare(b.PriceOut, a.PriceOut), cmp.Compare(b.Context, a.Context))
}

// Strongest returns the ablest of the models, of which there must be one.
func Strongest(models []Model) Model { return slices.MinFunc(models, strongerFirst) }

// A Mode is how large a collaboration may grow.
type Mode struct {
	Name       string `json:"name"`
	MaxNodes   int    `json:"max_nodes"`
	MaxWorkers int    `json:"max_workers"`
}

// The modes.
var (
	Full = Mode{"full", 12, 4}
	Lite = Mode{"lite", 6, 2}
	Solo = Mode{"solo", 1, 1}
)

// DetectMode gives Full with a frontier model, Lite with a mid one, and else Solo.
func DetectMode(available []Model) Mode {
	best := Low
	for _, m := range available {
		best = max(best, m.Tier)
	}
	return [...]Mode{Low: Solo, Mid: Lite, Frontier: Full}[best]
}

// Cast picks who takes the role among the models, of which there must be one,
// and says why. If none qualifies, the strongest stands in.
func Cast(role Role, models []Model, budget float64) (Model, string) {
	candidates := FilterCandidates(role, models, budget)
	switch {
	case len(candidates) == 0:
		m := Strongest(models)
		return m, "stands in, though " + role.Shortfall(m, budget)
	case len(candidates) == 1:
		return candidates[0], "the only model that qualifies"
	case role.thrifty:
		return candidates[0], fmt.Sprintf("the cheapest of %d that qualify", len(candidates))
	}
	return candidates[0], fmt.Sprintf("the strongest of %d that qualify", len(candidates))
}
