package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"memmoat/internal/api"
	"memmoat/internal/keyring"
)

// Version is the format that this build writes. The files schema/000N_*.sql,
// in the order of their names, take a store from version N-1 to N.
const Version = 1

//go:embed schema/*.sql
var schema embed.FS

// prepare brings the schema up to date and unwraps the root key.
func (s *Store) prepare(ctx context.Context, key keyring.Key) error {
	all := s.Tenant("")
	var version int
	var wrapped []byte
	load := func(tx *tx) (err error) {
		if version, err = tx.backend.schemaVersion(tx); err == nil && version == Version {
			_, err = tx.query("SELECT root FROM meta").into(&wrapped)
		}
		return err
	}
	err := all.read(ctx, load)
	if err == nil && version < Version {
		err = all.write(ctx, synced, func(tx *tx) error {
			if err := migrate(tx, key); err != nil {
				return err
			}
			return load(tx)
		})
	}
	if err != nil {
		return err
	}
	if version > Version {
		return api.Errorf(api.Unavailable, "this store has format %d, from a newer memmoat; this one reads up to %d. Upgrade memmoat: nothing was changed", version, Version)
	}
	if s.root, err = unwrapRoot(key, wrapped); err != nil {
		return api.Errorf(api.Unavailable, "the key %s is not this store's key: put the right key back", keyring.Path(s.dir))
	}
	s.sealKey, s.rowCipher = s.root.Derive("seal"), newRowCipher(s.root)
	return nil
}

// migrate reads the version again, since another process may have been first.
func migrate(tx *tx, key keyring.Key) error {
	from, err := tx.backend.schemaVersion(tx)
	if err != nil || from >= Version {
		return err
	}
	for version := from + 1; version <= Version; version++ {
		if err := applySchema(tx, version); err != nil {
			return err
		}
	}
	if from == 0 {
		return tx.exec("INSERT INTO meta (version, root) VALUES (?, ?)", Version, wrapRoot(key, keyring.New()))
	}
	return tx.exec("UPDATE meta SET version = ?", Version)
}

func applySchema(tx *tx, version int) error {
	names, err := fs.Glob(schema, fmt.Sprintf("schema/%04d_*.sql", version))
	if err != nil {
		return err
	}
	for _, name := range names {
		statements, err := schema.ReadFile(name)
		if err == nil {
			err = tx.script(string(statements))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
