package bert

import (
	"math"
	"slices"
	"sync"

	"github.com/edsrzf/mmap-go"
	"github.com/tphakala/simd/f32"
)

// A Model turns text into vectors. It is safe for concurrent use.
type Model struct {
	settings
	tokenizer                  *tokenizer
	mapped                     mmap.MMap
	words, positions, segments []float32
	norm                       layerNorm
	layers                     []layer
	workspaces                 sync.Pool
}

type layer struct {
	query, key, value, merge, expand, project dense
	mergeNorm, projectNorm                    layerNorm
}

// A workspace holds the activations of one text, a row for each token.
type workspace struct {
	x, query, key, value, mixed, delta, wide []float32
	columns, scores, gate, block             []float32
}

// Embed returns the text's vector, of unit length. As in
// sentence-transformers, text past the model's token limit is ignored.
func (m *Model) Embed(text string) []float32 {
	ids := m.tokenizer.encode(text, m.MaxTokens)
	w := m.workspace(len(ids))
	defer m.workspaces.Put(w)

	h := m.Hidden
	for i, id := range ids {
		f32.Add(row(w.x, i, h), row(m.words, id, h), row(m.positions, i, h))
		copy(row(w.delta, i, h), m.segments)
	}
	m.norm.addAndApply(w.x, w.delta)
	for i := range m.layers {
		l := &m.layers[i]
		l.query.apply(w.query, w.x, w.block)
		l.key.apply(w.key, w.x, w.block)
		l.value.apply(w.value, w.x, w.block)
		m.attend(w, len(ids))
		l.merge.apply(w.delta, w.mixed, w.block)
		l.mergeNorm.addAndApply(w.x, w.delta)
		l.expand.apply(w.wide, w.x, w.block)
		gelu(w.wide, w.gate)
		l.project.apply(w.delta, w.wide, w.block)
		l.projectNorm.addAndApply(w.x, w.delta)
	}

	vector := slices.Clone(w.x[:h])
	if m.PoolMean {
		for token := range slices.Chunk(w.x[h:], h) {
			f32.Add(vector, vector, token)
		}
	}
	f32.Normalize(vector, vector)
	return vector
}

func (m *Model) workspace(tokens int) *workspace {
	w, ok := m.workspaces.Get().(*workspace)
	if !ok {
		w = &workspace{gate: make([]float32, m.Intermediate), block: make([]float32, max(blockFloats, 4*max(m.Hidden, m.Intermediate)))}
	}
	resize := func(s *[]float32, n int) { *s = slices.Grow((*s)[:0], n)[:n] }
	for _, s := range []*[]float32{&w.x, &w.query, &w.key, &w.value, &w.mixed, &w.delta} {
		resize(s, tokens*m.Hidden)
	}
	resize(&w.wide, tokens*m.Intermediate)
	resize(&w.columns, tokens*m.Hidden/m.Heads)
	resize(&w.scores, tokens)
	return w
}

// attend writes multi-head self-attention to w.mixed.
func (m *Model) attend(w *workspace, tokens int) {
	h, size := m.Hidden, m.Hidden/m.Heads
	f32.Scale(w.query, w.query, float32(1/math.Sqrt(float64(size))))
	keys, columns := make([][]float32, tokens), slices.Collect(slices.Chunk(w.columns, tokens))
	for head := 0; head < h; head += size {
		for t := range tokens {
			keys[t] = w.key[t*h+head:][:size]
			// Transposed, the head's values are mixed by dot products.
			for i, v := range w.value[t*h+head:][:size] {
				columns[i][t] = v
			}
		}
		for t := range tokens {
			f32.DotProductBatch(w.scores, keys, w.query[t*h+head:][:size])
			softmax(w.scores)
			f32.DotProductBatch(w.mixed[t*h+head:], columns, w.scores)
		}
	}
}

func row(matrix []float32, i, width int) []float32 { return matrix[i*width:][:width] }
