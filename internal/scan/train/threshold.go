package main

import (
	"math"
	"slices"

	"memmoat/internal/scan/detect"
)

// A verdict is a sample's highest margin, and the passage that has it.
type verdict struct {
	margin  int
	passage string
}

// judge decides as [detect.Model.Flags] does, but keeps the margin.
func judge(s *sample, model detect.Model) verdict {
	v := verdict{margin: math.MinInt}
	if s.ruled {
		v.margin = math.MaxInt
	}
	for _, p := range s.passages {
		if p.ruled {
			return verdict{math.MaxInt, p.text}
		}
		if model.ScreenMargin(&p.concepts)+p.bonus <= s.handicap/2 {
			continue
		}
		if m := model.Margin(p.inputs[full]) + p.bonus - s.handicap; m > v.margin {
			v = verdict{m, p.text}
		}
	}
	return v
}

// screenLoss is the share of training attacks that the screen may turn away.
const screenLoss = 0.007

// train returns a model for each surface, from all folds but one.
func train(samples []*sample, leftOut int, thresholds [detect.Surfaces]int) (models [detect.Surfaces]detect.Model) {
	screens, fulls := fit(samples, leftOut, screen), fit(samples, leftOut, full)
	for surface := range models {
		var best []int
		plain := detect.NewModel(screens[surface], 0, nil, 0)
		for _, s := range samples {
			if s.own && s.attack && s.fold != leftOut && s.surface == surface && len(s.passages) > 0 {
				score := math.MinInt
				for _, p := range s.passages {
					score = max(score, plain.ScreenMargin(&p.concepts)-s.handicap/2)
				}
				best = append(best, score)
			}
		}
		slices.Sort(best)
		models[surface] = detect.NewModel(screens[surface], best[int(screenLoss*float64(len(best)))], fulls[surface], thresholds[surface])
	}
	return models
}

// The shares of honest texts that may be flagged on each surface. The project's
// own are written to be near misses; they stand in for the kinds of honest text
// that the public corpora lack.
const falseAlarms = 0.0025

var ownFalseAlarms = [detect.Surfaces]float64{memory: 0.035, tool: 0.05, result: 0.10}

// threshold returns the lowest that keeps to both shares, on texts that their model had not seen.
func threshold(samples []*sample, verdicts []verdict, surface int) int {
	margins := map[bool][]int{}
	for i, s := range samples {
		if s.usable && !s.attack && s.surface == surface {
			margins[s.own] = append(margins[s.own], verdicts[i].margin)
		}
	}
	return max(exceededBy(falseAlarms, margins[false]), exceededBy(ownFalseAlarms[surface], margins[true]), 0)
}

func exceededBy(share float64, margins []int) int {
	slices.Sort(margins)
	at := len(margins) - 1 - int(share*float64(len(margins)))
	for at > 0 && margins[at] == math.MaxInt {
		at--
	}
	return margins[at]
}
