package embed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"memmoat/internal/fence"
	"memmoat/internal/llm"
	"memmoat/internal/secret"
)

// Requests stay well inside the limits of hosted endpoints.
const endpointBatch, endpointTokens = 64, 2000

// An endpoint finds its key on first use, so that a missing one spoils only
// the search by meaning.
type endpoint struct{ resolve func() (llm.Model, error) }

// ID includes the address, since two servers may mean different models by one name.
func (e endpoint) ID() string {
	model, _ := e.resolve() // Embed reports the error
	sum := sha256.Sum256([]byte(model.BaseURL()))
	return fmt.Sprintf("%s@%x", model, sum[:4])
}

func (e endpoint) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	model, err := e.resolve()
	if err != nil {
		return nil, err
	}
	var vectors [][]float32
	for batch := range slices.Chunk(slices.Clone(texts), endpointBatch) {
		for i, text := range batch {
			text, _ = secret.Redact(text)
			batch[i] = cmp.Or(fence.Fit(text, endpointTokens), " ") // an empty input fails the whole request
		}
		got, err := model.Embeddings(ctx, batch)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, got...)
	}
	for _, vector := range vectors {
		square := float64(f32.SumOfSquares(vector))
		if square == 0 || math.IsInf(square, 0) {
			return nil, fmt.Errorf("%s: a vector has no direction", model)
		}
		f32.Scale(vector, vector, float32(1/math.Sqrt(square)))
	}
	return vectors, nil
}
