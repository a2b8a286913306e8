package store

import (
	"context"
	"maps"
	"slices"
)

// A model's vectors are added in the order of the memories' numbers, so the
// highest number says how far embedding has come.

// Vectors visits, in order, a model's vectors for the memories from a number on.
func (t Tenant) Vectors(ctx context.Context, model string, from uint32, visit func(n uint32, data []byte) error) error {
	return t.peek(ctx, func(tx *tx) error {
		q := tx.query("SELECT n, data FROM memory_vectors WHERE tenant = ? AND model = ? AND n >= ? ORDER BY n", t.name, model, int64(from))
		return t.eachDecrypted(q, "vector "+model, 0, visit)
	})
}

// Unembedded returns the number from which memories lack a model's vector, and how many do.
func (t Tenant) Unembedded(ctx context.Context, model string) (from uint32, count int, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		_, err := tx.query("SELECT n + 1 FROM memory_vectors WHERE tenant = ? AND model = ? ORDER BY n DESC LIMIT 1", t.name, model).into(&from)
		if err == nil {
			_, err = tx.query(`SELECT (SELECT count(*) FROM memories WHERE tenant = ? AND n >= ?) -
				(SELECT count(*) FROM memories WHERE tenant = ? AND checkpoint = 1 AND n >= ?)`,
				t.name, int64(from), t.name, int64(from)).into(&count)
		}
		return err
	})
	return from, count, err
}

// AddVectors stores a model's vectors by memory number, except for memories
// that were erased meanwhile.
func (t Tenant) AddVectors(ctx context.Context, model string, vectors map[uint32][]byte) error {
	return t.write(ctx, committed, func(tx *tx) error {
		for _, n := range slices.Sorted(maps.Keys(vectors)) {
			var one int
			exists, err := tx.query("SELECT 1 FROM memories WHERE tenant = ? AND n = ?", t.name, int64(n)).into(&one)
			if exists {
				err = tx.exec("INSERT INTO memory_vectors (tenant, model, n, data) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
					t.name, model, int64(n), t.encrypt(vectors[n], "vector "+model, int64(n)))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// KeepVectors drops the vectors of every model but one.
func (t Tenant) KeepVectors(ctx context.Context, model string) error {
	return t.write(ctx, committed, func(tx *tx) error {
		return tx.exec("DELETE FROM memory_vectors WHERE tenant = ? AND model <> ?", t.name, model)
	})
}

func (e *MemoryEdit) eraseVectors(numbers []uint32) error {
	for model := ""; ; {
		found, err := e.tx.query("SELECT model FROM memory_vectors WHERE tenant = ? AND model > ? ORDER BY model LIMIT 1", e.t.name, model).into(&model)
		if !found {
			return err
		}
		for _, n := range numbers {
			if err := e.tx.exec("DELETE FROM memory_vectors WHERE tenant = ? AND model = ? AND n = ?", e.t.name, model, int64(n)); err != nil {
				return err
			}
		}
	}
}
