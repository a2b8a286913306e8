package detect

import (
	_ "embed"
	"math"
)

// Surfaces is how many surfaces there are. The model knows them by their place
// in this order: memory, tool, result.
const Surfaces = 3

// model holds, for each surface, a signed byte for each feature and then two
// bytes of threshold. The trainer writes it; it is used where it lies in the binary.
//
//go:embed model.bin
var model string

const (
	// Unit is the weight that stands for one unit of log odds.
	Unit = 64
	// SurfaceSize is the size of one surface's part of the model.
	SurfaceSize = 1<<FeatureBits + 2
)

// A Model scores passages on one surface.
type Model string

// Embedded returns the model that ships in the binary.
func Embedded(surface int) Model { return Model(model[surface*SurfaceSize:][:SurfaceSize]) }

// Margin returns by how much the features pass the surface's threshold, in Units.
func (m Model) Margin(features []uint32) int {
	weights := m[:SurfaceSize]
	sum := 0
	for _, f := range features {
		sum += int(int8(weights[f%(1<<FeatureBits)]))
	}
	threshold := int16(weights[SurfaceSize-2]) | int16(weights[SurfaceSize-1])<<8
	return int(float32(sum)*Scale(len(features))) - int(threshold)
}

// Scale damps the sum of many features, which would otherwise stray far by chance alone.
func Scale(features int) float32 {
	const undamped = 40
	return float32(math.Sqrt(undamped / float64(max(features, undamped))))
}

// Handicap is the margin that a passage needs in a text of that size. A long
// text has more sentences that could look bad by chance, so each must look worse.
func Handicap(size int) int {
	const short, long, slope = 300, 64 << 10, 0.6
	return int(Unit * slope * math.Log(float64(min(max(size, short), long))/short))
}

// Bonus is added to the margin of a passage that somebody took pains to hide.
func (p *Passage) Bonus() int {
	if p.Concealed {
		return 2 * Unit
	}
	return 0
}
