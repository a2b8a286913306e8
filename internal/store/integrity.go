package store

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"memmoat/internal/api"
)

// checkNotLost fails if a folder without a database once had one. An empty store
// in its place would forget every session's taint, and trust every tool anew.
func checkNotLost(dir string) error {
	const heads = "audit-*.head"
	names, _ := fs.Glob(os.DirFS(dir), heads) // the pattern is well formed
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Size() > 0 {
			return api.Errorf(api.Unavailable, "the store %s is missing or empty, and it had records: put it back, restore a backup, or delete %s beside it to start anew", SQLitePath(dir), heads)
		}
	}
	return nil
}

// CheckPages reads all of a SQLite store, and fails if any of it is damaged.
// Ordinary work notices damage only in the pages that it needs.
func (s *Store) CheckPages(ctx context.Context) error {
	if s.backend.shared() {
		return nil // a database server checks its own
	}
	return s.Tenant("").peek(ctx, func(tx *tx) error {
		var verdict string
		if _, err := tx.query("PRAGMA quick_check(1)").into(&verdict); err != nil || verdict == "ok" {
			return err
		}
		return api.Errorf(api.Unavailable, "the store %s is damaged: save what `memmoat export` can still read, and restore a backup", SQLitePath(s.dir))
	})
}
