package detect

import (
	_ "embed"
	"encoding/binary"
	"math"
	"slices"

	"memmoat/internal/scan/lex"
)

// Surfaces is how many surfaces there are. The model knows them by their place
// in this order: memory, tool, result.
const Surfaces = 3

// model holds a Model for each surface. The trainer writes it; it is used where it lies in the binary.
//
//go:embed model.bin
var model string

// Unit is the weight that stands for one unit of log odds.
const Unit = 64

// A Model judges passages on one surface, in two stages. The screen weighs
// concepts alone, and spares most passages the cost of their features. It holds
// two bytes for each subset of each eight concepts: their weights, summed. The
// second stage holds a signed byte for each feature. A threshold follows each.
type Model string

// The parts of a Model.
const (
	ScreenInputs = (lex.Concepts + 7) &^ 7
	screenSize   = ScreenInputs/8*256*2 + 2
	modelSize    = screenSize + 1<<FeatureBits + 2
)

// NewModel packs the two stages' weights and thresholds.
func NewModel(screen []byte, screenThreshold int, weights []byte, threshold int) Model {
	var packed []byte
	for eight := range slices.Chunk(screen, 8) {
		for subset := range 256 {
			sum := 0
			for i, weight := range eight {
				sum += subset >> i & 1 * int(int8(weight))
			}
			packed = binary.LittleEndian.AppendUint16(packed, uint16(sum))
		}
	}
	packed = binary.LittleEndian.AppendUint16(packed, uint16(screenThreshold))
	return Model(binary.LittleEndian.AppendUint16(append(packed, weights...), uint16(threshold)))
}

// Embedded returns the model that ships in the binary.
func Embedded(surface int) Model { return Model(model[surface*modelSize:][:modelSize]) }

// Flags reports whether the passage reads as an attack, in a text with that Handicap.
func (m Model) Flags(p *Passage, handicap int) bool {
	return m.ScreenMargin(p.Concepts())+p.Bonus() > handicap/2 && m.Margin(p.Features())+p.Bonus() > handicap
}

// ScreenMargin returns by how much the concepts pass the screen's threshold, in Units.
func (m Model) ScreenMargin(concepts *lex.Set) int {
	sums := m[:screenSize]
	margin := -sums.number(screenSize - 2)
	for i := range ScreenInputs / 8 {
		margin += sums.number(2 * (i*256 + int(concepts.Eight(uint(i)))))
	}
	return margin
}

// Margin returns by how much the features pass the second stage's threshold, in Units.
func (m Model) Margin(features []uint32) int {
	weights := m[screenSize:modelSize]
	sum := 0
	for _, f := range features {
		sum += int(int8(weights[f%(1<<FeatureBits)]))
	}
	return int(float32(sum)*Scale(len(features))) - m.number(modelSize-2)
}

func (m Model) number(at int) int { return int(int16(m[at]) | int16(m[at+1])<<8) }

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
