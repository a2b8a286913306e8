package embed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"memmoat/internal/embed/bert"
)

// currentFile holds the ID of the installed model, which is also the name of
// its folder. The ID hashes the model's files, so a process that outlives a
// change of model can never run new weights under the old ID.
const currentFile = "current"

type local struct {
	id   string
	load func() (*bert.Model, error)
}

// Local returns the model installed in the folder dir, or nil if there is none.
func Local(dir string) (Embedder, error) {
	data, err := os.ReadFile(filepath.Join(dir, currentFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // having no model is the default
	}
	if err != nil {
		return nil, err
	}
	id := strings.TrimSpace(string(data))
	return &local{id, sync.OnceValues(func() (*bert.Model, error) {
		return bert.Load(filepath.Join(dir, id))
	})}, nil
}

func (l *local) ID() string { return l.id }

func (l *local) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	model, err := l.load()
	if err != nil {
		return nil, fmt.Errorf("load the embedding model (repair it with `memmoat model pull`): %w", err)
	}
	vectors := make([][]float32, len(texts))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, text := range texts {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			vectors[i] = model.Embed(text)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return vectors, nil
}
