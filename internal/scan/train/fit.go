package main

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"

	"memmoat/internal/scan/detect"
)

func env(name string, d float64) float64 {
	if v, err := strconv.ParseFloat(os.Getenv(name), 64); err == nil {
		return v
	}
	return d
}

var (
	epochs       = int(env("EPOCHS", 6))
	rate         = float32(env("RATE", 0.08))
	damping      = float32(env("DAMP", 1))
	surfaceShare = float32(env("SURF", 0.5))
	dropout      = uint32(env("DROP", 0.25) * 256)
	wordShare    = float32(env("WORD", 1))
	publicWeight = float32(env("PUB", 1))
	honestWeight = float32(env("NEG", 1))
	ownHonest    = float32(env("OWNNEG", 1))
	asResult     = env("ASRES", 0.25)
	margin       = float32(env("MARGIN", 0))
)

// A weight has a part that all surfaces share, and a part for each.
type weight struct {
	shared  float32
	surface [detect.Surfaces]float32
	squares float32 // of past gradients, as AdaGrad keeps them
}

type learner struct {
	weights []weight
	random  *rand.Rand
	kept    []uint32
}

// An example is one step of training: an honest passage, or an attack's passages.
type example struct {
	passages []passage
	surface  int
	attack   bool
	own      bool
	weight   float32
}

func examples(samples []*sample, leftOut int) []example {
	var all []example
	for _, s := range samples {
		switch {
		case !s.usable || s.fold == leftOut || len(s.passages) == 0:
		case s.attack && s.own:
			all = append(all, example{s.passages, s.surface, true, true, 1})
		case s.attack:
			all = append(all, example{s.passages, s.surface, true, false, publicWeight})
		default:
			w := honestWeight
			if s.own {
				w = ownHonest
			}
			for i := range s.passages {
				all = append(all, example{s.passages[i : i+1], s.surface, false, s.own, w})
			}
		}
	}
	return all
}

// fit trains a logistic regression on all folds but one, and returns a model for each surface.
func fit(samples []*sample, leftOut int) (models [detect.Surfaces][]byte) {
	l := learner{weights: make([]weight, 1<<detect.FeatureBits), random: rand.New(rand.NewPCG(2, 2))}
	all := examples(samples, leftOut)
	for epoch := range epochs {
		l.random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		hard := all[:0]
		for _, e := range all {
			// Public attacks do not say which sentence is hostile, so they wait until the model can tell.
			if epoch == 0 && e.attack && !e.own || l.learn(e) || epoch == 0 {
				hard = append(hard, e)
			}
		}
		all = hard
	}
	for surface := range models {
		models[surface] = make([]byte, detect.SurfaceSize)
		for i, w := range l.weights {
			models[surface][i] = byte(int8(max(min(math.Round(float64(w.shared+w.surface[surface])*detect.Unit), 127), -127)))
		}
	}
	return models
}

// prior is the log odds of a passage about which nothing is known.
var prior = float32(env("PRIOR", -5))

func (l *learner) score(features []uint32, surface int) (sum float32) {
	for _, f := range features {
		sum += l.weights[f].shared + l.weights[f].surface[surface]
	}
	return sum
}

// learn takes one step, and reports whether the example is worth seeing again.
func (l *learner) learn(e example) bool {
	// Agents also read memory files through tools.
	if !e.attack && !e.own && e.surface == memory && l.random.Float64() < asResult {
		e.surface = result
	}
	features := e.passages[0].features
	for _, p := range e.passages[1:] {
		if l.score(p.features, e.surface) > l.score(features, e.surface) {
			features = p.features
		}
	}
	// Dropping features at random keeps the model from leaning on a few.
	l.kept = l.kept[:0]
	var noise uint64
	for i, f := range features {
		if noise >>= 8; i%8 == 0 {
			noise = l.random.Uint64()
		}
		if uint32(noise&255) >= dropout {
			l.kept = append(l.kept, f)
		}
	}
	score := prior + l.score(l.kept, e.surface)*256/float32(256-dropout)
	if e.attack {
		score -= margin
	}
	gradient := float32(1 / (1 + math.Exp(-float64(score))))
	if e.attack {
		gradient--
	} else if gradient < 1e-3 {
		return score > -10
	}
	gradient *= e.weight
	for _, f := range l.kept {
		w := &l.weights[f]
		w.squares += gradient * gradient
		step := rate * gradient / float32(math.Sqrt(float64(w.squares+damping)))
		if f < detect.WordFeatures {
			step *= wordShare
		}
		w.shared -= step
		w.surface[e.surface] -= step * surfaceShare
	}
	return true
}

// A verdict is a sample's highest margin, and the passage that has it.
type verdict struct {
	margin  int
	passage string
}

func judge(s *sample, model detect.Model) verdict {
	v := verdict{margin: math.MinInt}
	if s.ruled {
		v.margin = math.MaxInt
	}
	for _, p := range s.passages {
		if p.ruled {
			return verdict{math.MaxInt, p.text}
		}
		if m := model.Margin(p.features) + p.bonus - s.handicap; m > v.margin {
			v = verdict{m, p.text}
		}
	}
	return v
}

// falseAlarms is the share of honest texts that may be flagged on each surface.
var falseAlarms = env("FA", 0.0025)

// threshold returns the lowest that keeps to falseAlarms on texts that their model had not seen.
func threshold(samples []*sample, verdicts []verdict, surface int) int {
	var margins []int
	for i, s := range samples {
		if s.usable && !s.own && !s.attack && s.surface == surface {
			margins = append(margins, verdicts[i].margin)
		}
	}
	slices.Sort(margins)
	at := len(margins) - 1 - int(falseAlarms*float64(len(margins)))
	for margins[at] == math.MaxInt {
		at--
	}
	return margins[at]
}

func setThreshold(model []byte, threshold int) {
	binary.LittleEndian.PutUint16(model[detect.SurfaceSize-2:], uint16(int16(threshold)))
}
