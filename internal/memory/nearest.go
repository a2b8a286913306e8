package memory

import (
	"context"

	"memmoat/internal/api"
	"memmoat/internal/embed"
)

// nearestPassages is how many passages the database's index offers to a recall.
const nearestPassages = 500

// nearest asks the database's vector index, if it has one that is up to date.
// Otherwise, and after an error, the search in this process gives the answer.
func (s *Service) nearest(ctx context.Context, caller api.Caller, model embed.Embedder, query []float32) (similar []float32, ok bool) {
	x, err := s.shelf(caller).VectorIndex(ctx, model.ID())
	if err != nil || x == nil {
		return nil, false
	}
	if behind, err := x.Follow(ctx); behind || err != nil {
		s.embedSoon(caller)
		return nil, false
	}
	similar, err = x.Nearest(ctx, query, nearestPassages)
	return similar, err == nil
}

// indexSome gives the database's vector index, if it has one, the next batch.
func (sh *shelf) indexSome(ctx context.Context, model embed.Embedder) (behind bool, _ error) {
	x, err := sh.VectorIndex(ctx, model.ID())
	if err != nil || x == nil {
		return false, err
	}
	return x.Follow(ctx)
}
