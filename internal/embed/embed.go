// Package embed turns text into vectors, with a model on this machine or an
// OpenAI-compatible endpoint. Opening an Embedder loads nothing: a process that
// never embeds pays nothing.
package embed

import (
	"context"
	"path/filepath"
	"sync"

	"memmoat/internal/config"
	"memmoat/internal/llm"
)

// An Embedder turns texts into vectors. It is safe for concurrent use.
type Embedder interface {
	// ID names the model. It changes whenever the model does, and vectors with
	// different IDs must never be compared.
	ID() string
	// Embed returns a vector of unit length for each text, in order.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// Dir is where the state folder home keeps its model.
func Dir(home string) string { return filepath.Join(home, "models") }

// Configured returns the endpoint that the config names, or else the model
// pulled into the state folder home, or else nil.
func Configured(home string, sources llm.Sources) (Embedder, error) {
	if sources.Config.Embedding != (config.Embedding{}) {
		return endpoint{sync.OnceValues(sources.Embedding)}, nil
	}
	return Local(Dir(home))
}
