package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"slices"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/flow"
)

// A Baseline is the version of a memory file that the person reviewed.
type Baseline struct {
	api.Baseline
	Accepted time.Time
	Content  []byte     // the seal covers its hash, which the caller checks
	Keys     []flow.Key // given when saving; not returned
}

// A FileNotice is the last unreviewed version of a file that was loaded or reported.
type FileNotice struct {
	Path, SHA256 string
	Session      SessionID // that it has tainted, if loading it there again would change nothing
}

const selectBaselines = "SELECT path, sha256, scope, settings, accepted, seal FROM files WHERE tenant = ? "

func (t Tenant) sealBaseline(b Baseline) []byte {
	return t.seal("files", b.Path, b.SHA256, b.Scope, flag(b.Settings), stamp(b.Accepted))
}

// baselines leaves out rows that were edited behind memmoat's back, so that
// their files count as unreviewed.
func (t Tenant) baselines(q query, visit func(Baseline)) error {
	return q.each(func(row *sql.Rows) error {
		var b Baseline
		var settings, accepted int64
		var seal sql.RawBytes
		err := row.Scan(&b.Path, &b.SHA256, &b.Scope, &settings, &accepted, &seal)
		b.Settings, b.Accepted = settings != 0, unstamp(accepted)
		if err == nil && t.sealed(seal, "files", b.Path, b.SHA256, b.Scope, settings, accepted) {
			visit(b)
		}
		return err
	})
}

// Baselines returns the baselines of paths or, with none, all.
func (t Tenant) Baselines(ctx context.Context, paths ...string) (all []api.Baseline, err error) {
	add := func(b Baseline) { all = append(all, b.Baseline) }
	err = t.read(ctx, func(tx *tx) error {
		if len(paths) == 0 {
			return t.baselines(tx.query(selectBaselines+"ORDER BY path", t.name), add)
		}
		for _, path := range paths {
			if err := t.baselines(tx.query(selectBaselines+"AND path = ?", t.name, path), add); err != nil {
				return err
			}
		}
		return nil
	})
	return all, err
}

// Baseline returns a file's baseline with its content, or nil.
func (t Tenant) Baseline(ctx context.Context, path string) (found *Baseline, err error) {
	err = t.read(ctx, func(tx *tx) error {
		err := t.baselines(tx.query(selectBaselines+"AND path = ?", t.name, path), func(b Baseline) { found = &b })
		if err == nil && found != nil {
			_, err = tx.query("SELECT content FROM file_contents WHERE tenant = ? AND path = ?", t.name, path).into(&found.Content)
		}
		return err
	})
	return found, err
}

// SaveBaselines durably replaces baselines, and removes those that have no hash.
func (t Tenant) SaveBaselines(ctx context.Context, baselines []Baseline) error {
	return t.write(ctx, synced, func(tx *tx) error {
		for _, b := range baselines {
			if err := t.saveBaseline(tx, b); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t Tenant) saveBaseline(tx *tx, b Baseline) error {
	for _, table := range []string{"files", "file_contents", "file_keys", "file_notices"} {
		if err := tx.exec("DELETE FROM "+table+" WHERE tenant = ? AND path = ?", t.name, b.Path); err != nil {
			return err
		}
	}
	if b.SHA256 == "" {
		return nil
	}
	err := tx.exec("INSERT INTO files (tenant, path, sha256, scope, settings, accepted, seal) VALUES (?, ?, ?, ?, ?, ?, ?)",
		t.name, b.Path, b.SHA256, b.Scope, flag(b.Settings), stamp(b.Accepted), t.sealBaseline(b))
	if err == nil {
		err = tx.exec("INSERT INTO file_contents (tenant, path, content) VALUES (?, ?, ?)", t.name, b.Path, append([]byte{}, b.Content...))
	}
	if err != nil || len(b.Keys) == 0 {
		return err
	}
	var packed []byte
	for _, key := range b.Keys {
		packed = binary.BigEndian.AppendUint64(packed, uint64(key))
	}
	return tx.exec("INSERT INTO file_keys (tenant, path, packed) VALUES (?, ?, ?)", t.name, b.Path, packed)
}

// BaselinesWith returns the paths of the baselines that were saved with any of
// keys. That is only a hint, which no seal covers.
func (t Tenant) BaselinesWith(ctx context.Context, keys []flow.Key) (paths []string, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		return tx.query("SELECT path, packed FROM file_keys WHERE tenant = ?", t.name).each(func(row *sql.Rows) error {
			var path, packed sql.RawBytes
			err := row.Scan(&path, &packed)
			for ; len(packed) >= 8; packed = packed[8:] {
				if slices.Contains(keys, flow.Key(binary.BigEndian.Uint64(packed))) {
					paths = append(paths, string(path))
					break
				}
			}
			return err
		})
	})
	return paths, err
}

// FileNotices returns the notices of those paths that have one.
func (t Tenant) FileNotices(ctx context.Context, paths []string) (map[string]FileNotice, error) {
	notices := map[string]FileNotice{}
	return notices, t.read(ctx, func(tx *tx) error {
		for _, path := range paths {
			n := FileNotice{Path: path}
			found, err := tx.query("SELECT sha256, session FROM file_notices WHERE tenant = ? AND path = ?", t.name, path).into(&n.SHA256, &n.Session)
			if err != nil {
				return err
			}
			if found {
				notices[path] = n
			}
		}
		return nil
	})
}

// SaveFileNotices replaces notices.
func (t Tenant) SaveFileNotices(ctx context.Context, notices []FileNotice) error {
	if len(notices) == 0 {
		return nil
	}
	return t.write(ctx, committed, func(tx *tx) error {
		for _, n := range notices {
			err := tx.exec(`INSERT INTO file_notices (tenant, path, sha256, session) VALUES (?, ?, ?, ?)
				ON CONFLICT (tenant, path) DO UPDATE SET sha256 = excluded.sha256, session = excluded.session`,
				t.name, n.Path, n.SHA256, int64(n.Session))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// FileKind says what a path was baselined or loaded as, if anything.
func (t Tenant) FileKind(ctx context.Context, path string) (kind flow.PathKind, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		var settings int64
		known, err := tx.query(`SELECT settings FROM files WHERE tenant = ? AND path = ?
			UNION ALL SELECT 0 FROM file_notices WHERE tenant = ? AND path = ? ORDER BY 1 DESC`, t.name, path, t.name, path).into(&settings)
		switch {
		case settings != 0:
			kind = flow.ConfigFile
		case known:
			kind = flow.MemoryFile
		}
		return err
	})
	return kind, err
}
