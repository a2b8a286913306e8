package embed

import (
	"context"
	"sync/atomic"

	"github.com/tphakala/simd/f32"

	"memmoat/internal/fence"
)

const (
	// driftCosine is the similarity below which a call strays. It was measured
	// for DefaultModel, and means nothing for another.
	driftCosine = 0.2
	// callTokens bounds the time that a check adds to a call.
	callTokens = 100
)

// Drift returns a check of whether a call with a side effect, given as its
// tool's name and its arguments' values, strays in meaning from the goal. Where
// it cannot tell, ok is false. It returns nil for any embedder but DefaultModel,
// so calls never go to an endpoint.
func Drift(e Embedder) func(goal, call string) (strays, ok bool) {
	if l, ok := e.(*local); !ok || l.id != modelID(Hub("").files) {
		return nil
	}
	type embedded struct {
		text   string
		vector []float32
	}
	var lastGoal atomic.Pointer[embedded]
	return func(goal, call string) (strays, ok bool) {
		if goal == "" || call == "" {
			return false, false
		}
		texts := []string{fence.Fit(call, callTokens)}
		known := lastGoal.Load()
		if known == nil || known.text != goal {
			texts = append(texts, goal)
		}
		vectors, err := e.Embed(context.Background(), texts)
		if err != nil {
			return false, false
		}
		if len(vectors) > 1 {
			known = &embedded{goal, vectors[1]}
			lastGoal.Store(known)
		}
		return f32.DotProduct(known.vector, vectors[0]) < driftCosine, true
	}
}
