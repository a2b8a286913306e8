// Package embed turns text into vectors, with a model on this machine or an
// OpenAI-compatible endpoint. Opening an Embedder loads nothing: a process that
// never embeds pays nothing.
package embed

import "context"

// An Embedder turns texts into vectors. It is safe for concurrent use.
type Embedder interface {
	// ID names the model. It changes whenever the model does, and vectors with
	// different IDs must never be compared.
	ID() string
	// Embed returns a vector of unit length for each text, in order.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}
