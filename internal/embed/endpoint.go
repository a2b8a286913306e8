package embed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"memmoat/internal/fence"
	"memmoat/internal/llm"
)

// Requests stay well inside the limits of hosted endpoints.
const endpointBatch, endpointTokens = 64, 2000

type endpoint struct{ model llm.Model }

// ID includes the address, since two servers may mean different models by one name.
func (e endpoint) ID() string {
	sum := sha256.Sum256([]byte(e.model.BaseURL()))
	return fmt.Sprintf("%s@%x", e.model, sum[:4])
}

func (e endpoint) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	var vectors [][]float32
	for batch := range slices.Chunk(slices.Clone(texts), endpointBatch) {
		for i, text := range batch {
			if batch[i] = fence.Fit(text, endpointTokens); text == "" {
				batch[i] = " " // an empty input fails the whole request
			}
		}
		got, err := e.model.Embeddings(ctx, batch)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, got...)
	}
	for _, vector := range vectors {
		square := float64(f32.SumOfSquares(vector))
		if square == 0 || math.IsInf(square, 0) {
			return nil, fmt.Errorf("%s: a vector has no direction", e.model)
		}
		f32.Scale(vector, vector, float32(1/math.Sqrt(square)))
	}
	return vectors, nil
}
