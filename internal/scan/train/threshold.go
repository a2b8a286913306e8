package main

import (
	"encoding/binary"
	"math"
	"slices"

	"memmoat/internal/scan/detect"
)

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
const falseAlarms = 0.0025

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
	for at > 0 && margins[at] == math.MaxInt {
		at--
	}
	return margins[at]
}

func setThreshold(model []byte, threshold int) {
	binary.LittleEndian.PutUint16(model[detect.SurfaceSize-2:], uint16(int16(threshold)))
}
