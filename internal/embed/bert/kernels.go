package bert

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
)

// blockFloats is how many weights fit in a first-level cache beside their input.
const blockFloats = 6 << 10

type dense struct {
	weights, bias []float32
	inputs        int
}

// apply computes the layer for every row of x. It works through the weights
// once, a block at a time. Each block is first copied, because tensors in the
// file do not start on a cache line, which halves the speed of wide loads.
func (d dense) apply(out, x, block []float32) {
	outputs := len(d.bias)
	step := len(block) / d.inputs &^ 3 // the kernel takes four rows at a time
	rows := slices.Collect(slices.Chunk(block[:step*d.inputs], d.inputs))
	for first := 0; first < outputs; first += step {
		n := min(step, outputs-first)
		copy(block, d.weights[first*d.inputs:][:n*d.inputs])
		for t := range len(x) / d.inputs {
			f32.DotProductBatch(out[t*outputs+first:][:n], rows, row(x, t, d.inputs))
		}
	}
	for token := range slices.Chunk(out, outputs) {
		f32.Add(token, token, d.bias)
	}
}

type layerNorm struct {
	scale, shift []float32
	epsilon      float32
}

// addAndApply adds delta to x and normalises each row of the sum.
func (n layerNorm) addAndApply(x, delta []float32) {
	f32.Add(x, x, delta)
	for token := range slices.Chunk(x, len(n.scale)) {
		f32.AddScalar(token, token, -f32.Mean(token))
		variance := f32.SumOfSquares(token) / float32(len(token))
		f32.Scale(token, token, float32(1/math.Sqrt(float64(variance+n.epsilon))))
		f32.FMA(token, token, n.scale, n.shift)
	}
}

// gelu uses the tanh form of GELU, written with a sigmoid: it is within 0.001
// of the exact one, and has a SIMD kernel.
func gelu(x, gate []float32) {
	const twiceRootTwoOverPi = 1.5957691216
	for part := range slices.Chunk(x, len(gate)) {
		f32.Mul(gate, part, part)
		f32.Affine(gate, gate, 0.044715*twiceRootTwoOverPi, twiceRootTwoOverPi)
		f32.Mul(gate, gate, part)
		f32.SigmoidInPlace(gate)
		f32.Mul(part, part, gate)
	}
}

func softmax(x []float32) {
	f32.AddScalar(x, x, -f32.Max(x))
	// Lower scores would give subnormal weights, which are slow to multiply.
	f32.Clamp(x, x, -60, 0)
	f32.ExpInPlace(x)
	f32.Scale(x, x, 1/f32.Sum(x))
}
