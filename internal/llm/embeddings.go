package llm

import (
	"context"
	"fmt"
)

// Embeddings returns a vector for each text from an OpenAI-compatible endpoint.
func (m Model) Embeddings(ctx context.Context, texts []string) ([][]float32, error) {
	var response struct {
		Data []struct {
			Index  int       `json:"index"`
			Vector []float32 `json:"embedding"`
		} `json:"data"`
	}
	err := m.post(ctx, "/embeddings", object{"model": m.Name, "input": texts}, func(events events) error {
		return events(func(data []byte) error { return unmarshalEvent(data, &response) })
	})
	if err != nil {
		return nil, err
	}
	if len(response.Data) != len(texts) {
		return nil, fmt.Errorf("%s: got %d vectors for %d texts", m, len(response.Data), len(texts))
	}
	vectors := make([][]float32, len(texts))
	for _, item := range response.Data {
		if item.Index < 0 || item.Index >= len(texts) || vectors[item.Index] != nil ||
			len(item.Vector) == 0 || len(item.Vector) != len(response.Data[0].Vector) {
			return nil, fmt.Errorf("%s: the vectors are empty, of unequal lengths or wrongly numbered", m)
		}
		vectors[item.Index] = item.Vector
	}
	return vectors, nil
}
