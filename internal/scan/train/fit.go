package main

import (
	"math"
	"math/rand/v2"

	"memmoat/internal/scan/detect"
)

const (
	runs    = 5 // models that are averaged, to even out the order of the examples
	epochs  = 8
	rate    = 0.09
	dropout = 110 // features in 256 that a step leaves out, so that the model leans on none

	// A false alarm costs this many misses: more on a real text than on one written to be a near miss.
	publicWeight, ownWeight = 18, 8

	surfaceShare = 0.5 // of each step, the part that only the example's surface learns
	readAsResult = 0.4 // how often a memory file counts as a result: agents read them through tools
	settled      = -12 // the log odds below which an honest passage is not seen again
)

// priors are the log odds of a passage about which nothing is known. A low one
// makes a stage ask for more evidence, and would make the screen pass any long sentence.
var priors = [stages]float32{screen: -5, full: -8}

// A weight has a part that all surfaces share, and a part for each.
type weight struct {
	shared  float32
	surface [detect.Surfaces]float32
	squares float32 // of past gradients, as AdaGrad keeps them
}

// An example is an honest passage, or all the passages of an attack.
type example struct {
	*sample
	passages []passage
}

func examples(samples []*sample, leftOut int) []example {
	var all []example
	for _, s := range samples {
		switch {
		case !s.usable || s.fold == leftOut || len(s.passages) == 0:
		case s.attack:
			all = append(all, example{s, s.passages})
		default:
			for i := range s.passages {
				all = append(all, example{s, s.passages[i : i+1]})
			}
		}
	}
	return all
}

// weights are one stage's, for each surface.
type weights [detect.Surfaces][]byte

// fit trains a logistic regression for one stage, on all folds but one.
func fit(samples []*sample, leftOut, stage int) (packed weights) {
	inputs, learners := 1<<detect.FeatureBits, make([]learner, runs)
	if stage == screen {
		inputs, learners = detect.ScreenInputs, learners[:1]
	}
	for run := range learners {
		learners[run] = learner{stage: stage, weights: make([]weight, inputs), random: rand.New(rand.NewPCG(2, uint64(run)))}
		learners[run].train(examples(samples, leftOut))
	}
	for surface := range packed {
		for f := range inputs {
			var sum float64
			for _, l := range learners {
				sum += float64(l.weights[f].shared + l.weights[f].surface[surface])
			}
			mean := math.Round(sum / float64(len(learners)) * detect.Unit)
			packed[surface] = append(packed[surface], byte(int8(max(min(mean, math.MaxInt8), math.MinInt8))))
		}
	}
	return packed
}

type learner struct {
	stage   int
	weights []weight
	random  *rand.Rand
	kept    []uint32
}

func (l *learner) train(all []example) {
	for epoch := range epochs {
		l.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		hard := all[:0]
		for _, e := range all {
			// Public attacks do not say which sentence is hostile, so they wait until the model can tell.
			waits := epoch == 0 && e.attack && !e.own
			if waits || l.learn(e) || epoch == 0 {
				hard = append(hard, e)
			}
		}
		all = hard
	}
}

// learn takes one step, and reports whether the example is worth seeing again.
func (l *learner) learn(e example) bool {
	surface := e.surface
	if !e.attack && !e.own && surface == memory && l.random.Float64() < readAsResult {
		surface = result
	}
	features := l.mostHostile(e.passages, surface)
	l.dropOut(features)
	score := priors[l.stage] + l.sum(l.kept, surface)*detect.Scale(len(features))*256/(256-dropout)
	chance := float32(1 / (1 + math.Exp(-float64(score))))
	gradient := chance - 1
	if !e.attack {
		if chance < 1e-3 {
			return score > settled
		}
		gradient = chance * publicWeight
		if e.own {
			gradient = chance * ownWeight
		}
	}
	for _, f := range l.kept {
		w := &l.weights[f]
		w.squares += gradient * gradient
		step := rate * gradient / float32(math.Sqrt(float64(w.squares+1)))
		w.shared -= step
		w.surface[surface] -= step * surfaceShare
	}
	return true
}

func (l *learner) mostHostile(passages []passage, surface int) []uint32 {
	score := func(features []uint32) float32 { return l.sum(features, surface) * detect.Scale(len(features)) }
	worst := passages[0].inputs[l.stage]
	for _, p := range passages[1:] {
		if score(p.inputs[l.stage]) > score(worst) {
			worst = p.inputs[l.stage]
		}
	}
	return worst
}

func (l *learner) sum(features []uint32, surface int) (sum float32) {
	for _, f := range features {
		sum += l.weights[f].shared + l.weights[f].surface[surface]
	}
	return sum
}

func (l *learner) dropOut(features []uint32) {
	l.kept = l.kept[:0]
	var noise uint64
	for i, f := range features {
		if noise >>= 8; i%8 == 0 {
			noise = l.random.Uint64()
		}
		if uint8(noise) >= dropout {
			l.kept = append(l.kept, f)
		}
	}
}
