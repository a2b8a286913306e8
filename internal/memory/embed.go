package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/embed"
	"memmoat/internal/memory/index"
	"memmoat/internal/memory/words"
)

const (
	// embedDelay lets a burst of writes finish, and a one-shot command exit, before embedding starts.
	embedDelay = 250 * time.Millisecond

	embedBatch   = 32  // passages
	passageBytes = 800 // about as much as small models read
	maxPassages  = 64  // of one memory; its words are searched to the end

	// A recall embeds the memories that are waiting, unless that would take too long.
	maxBacklog = 2000
	maxCatchUp = 40 * time.Second
)

// embedding is a shelf's part in giving memories vectors.
type embedding struct {
	turn      chan struct{} // held while a batch is embedded
	scheduled atomic.Bool
	open      sync.Once
	vectors   *index.Vectors
}

// embedSoon has the tenant's new memories embedded in the background. A failure
// there shows in the next recall, which tries again.
func (s *Service) embedSoon(caller api.Caller) {
	shelf := s.shelf(caller)
	if s.models.Embedder == nil || s.background.Err() != nil || !shelf.scheduled.CompareAndSwap(false, true) {
		return
	}
	s.working.Go(func() {
		select {
		case <-s.background.Done():
			return
		case <-time.After(embedDelay):
		}
		defer shelf.scheduled.Store(false)
		for {
			left, err := shelf.embedSome(s.background, s.models.Embedder)
			if err != nil {
				return
			}
			if behind, err := shelf.indexSome(s.background, s.models.Embedder); left == 0 && (!behind || err != nil) {
				return
			}
		}
	})
}

// embedSome embeds the next batch, and returns how many memories are left.
func (sh *shelf) embedSome(ctx context.Context, model embed.Embedder) (left int, err error) {
	select {
	case sh.turn <- struct{}{}:
		defer func() { <-sh.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	from, left, err := sh.Unembedded(ctx, model.ID())
	if err != nil || left == 0 {
		return 0, err
	}
	memories, err := sh.MemoriesFrom(ctx, from, embedBatch)
	if err != nil || len(memories) == 0 {
		return 0, err
	}
	var texts []string
	var owners []uint32
	for _, m := range memories {
		if len(texts) >= embedBatch {
			break
		}
		passages := words.Passages(cmp.Or(m.Text, "-"), passageBytes)
		for _, passage := range passages[:min(len(passages), maxPassages)] {
			texts, owners = append(texts, passage), append(owners, m.N)
		}
	}
	vectors, err := model.Embed(ctx, texts)
	if err != nil {
		return 0, err
	}
	stored := map[uint32][]byte{}
	for i, vector := range vectors {
		stored[owners[i]] = index.AppendVector(stored[owners[i]], vector)
	}
	return max(left-len(stored), 0), sh.AddVectors(ctx, model.ID(), stored)
}

// useModels adds to q what the person's models make of the query. After an
// error, q still finds every memory by its words.
func (s *Service) useModels(ctx context.Context, caller api.Caller, query string, q *index.Query) error {
	var expandErr, err error
	if s.models.Expand != nil {
		more, err := s.models.Expand(ctx, query)
		if q.Widen(more); err != nil {
			expandErr = fmt.Errorf("the query was not expanded: %w", err)
		}
	}
	if model := s.models.Embedder; model != nil {
		q.Similar, err = s.similar(ctx, caller, model, query)
	}
	if err != nil {
		err = fmt.Errorf("memories were searched by their words, but not all by their meaning: %w", explainDamage(err))
	}
	return errors.Join(expandErr, err)
}

func (s *Service) similar(ctx context.Context, caller api.Caller, model embed.Embedder, query string) ([]float32, error) {
	shelf := s.shelf(caller)
	vectors, err := model.Embed(ctx, []string{query})
	if err != nil {
		return nil, err
	}
	behind := s.catchUp(ctx, caller, model)
	if similar, ok := s.nearest(ctx, caller, model, vectors[0]); ok {
		return similar, behind
	}
	shelf.open.Do(func() {
		shelf.vectors = index.NewVectors(func(ctx context.Context, from uint32, visit func(uint32, []byte) error) error {
			return shelf.Vectors(ctx, model.ID(), from, visit)
		})
	})
	similar, err := shelf.vectors.Similar(ctx, vectors[0])
	return similar, cmp.Or(err, behind)
}

// catchUp embeds the memories that were waiting when it was called.
func (s *Service) catchUp(ctx context.Context, caller api.Caller, model embed.Embedder) error {
	shelf := s.shelf(caller)
	ctx, cancel := context.WithTimeout(ctx, maxCatchUp)
	defer cancel()
	_, left, err := shelf.Unembedded(ctx, model.ID())
	for err == nil && left > 0 && left <= maxBacklog {
		left, err = shelf.embedSome(ctx, model)
	}
	if left > 0 && err == nil || errors.Is(err, context.DeadlineExceeded) {
		s.embedSoon(caller)
		return errors.New("many have no vector yet, which `memmoat memory embed` gives them")
	}
	return err
}

func (s *Service) embedPending(ctx context.Context, caller api.Caller, _ api.Empty) (res api.EmbedResult, err error) {
	model := s.models.Embedder
	if model == nil {
		return res, nil
	}
	res.Model = model.ID()
	shelf := s.shelf(caller)
	if res.Pending, err = shelf.embedSome(ctx, model); err == nil && res.Pending == 0 {
		err = shelf.KeepVectors(ctx, res.Model)
	}
	return res, err
}
