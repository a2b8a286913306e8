package store

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"memmoat/internal/memory/index"
)

// Where pgvector is installed, vectors are copied, unencrypted, to a table with
// an HNSW index, so that no server has to hold them all. The copy follows
// memory_vectors, and a row goes when its original does.

const (
	indexedAtOnce = 64
	maxDimensions = 4000 // that HNSW can index
)

// pgvector is what a process has found out about the extension.
type pgvector struct {
	mu     sync.Mutex
	looked bool
	schema string       // quoted; empty if version 0.8 or later is not installed
	tables map[int]bool // by dimensions, those known to exist
}

// A VectorIndex finds a tenant's memories by their vectors, in the database.
type VectorIndex struct {
	tenant Tenant
	model  string
	schema string
	table  string
}

// VectorIndex returns nil if the database cannot index a model's vectors, or has none yet.
func (t Tenant) VectorIndex(ctx context.Context, model string) (x *VectorIndex, err error) {
	p, ok := t.store.backend.(*postgres)
	if !ok {
		return nil, nil
	}
	var dimensions int
	err = t.peek(ctx, func(tx *tx) error {
		schema, err := p.vectors.find(tx)
		if schema == "" {
			return err
		}
		q := tx.query("SELECT n, data FROM memory_vectors WHERE tenant = ? AND model = ? ORDER BY n LIMIT 1", t.name, model)
		err = t.eachDecrypted(q, "vector "+model, 0, func(_ uint32, data []byte) error {
			return index.EachVector(data, func(row []int8, _ float32) { dimensions = len(row) })
		})
		if err != nil || dimensions == 0 || dimensions > maxDimensions {
			return err
		}
		x = &VectorIndex{t, model, schema, "memory_embeddings_" + strconv.Itoa(dimensions)}
		return p.vectors.create(tx, x.table, dimensions)
	})
	if err != nil {
		return nil, err
	}
	return x, nil
}

func (v *pgvector) find(tx *tx) (schema string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.looked {
		_, err = tx.query(`SELECT CAST(extnamespace::regnamespace AS TEXT) FROM pg_extension
			WHERE extname = 'vector' AND string_to_array(extversion, '.')::int[] >= '{0,8}'`).into(&v.schema)
		v.looked, v.tables = err == nil, map[int]bool{}
	}
	return v.schema, err
}

func (v *pgvector) create(tx *tx, table string, dimensions int) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.tables[dimensions] {
		return nil
	}
	// The statements are one transaction, and servers take turns at it.
	err := tx.script(fmt.Sprintf(`SELECT pg_advisory_xact_lock(hashtextextended('%[1]s', 0));
		CREATE TABLE IF NOT EXISTS %[1]s (
			tenant TEXT NOT NULL, model TEXT NOT NULL, n BIGINT NOT NULL, passage BIGINT NOT NULL, embedding %[2]s.halfvec(%[3]d) NOT NULL,
			PRIMARY KEY (tenant, model, n, passage), FOREIGN KEY (tenant, model, n) REFERENCES memory_vectors ON DELETE CASCADE);
		CREATE INDEX IF NOT EXISTS %[1]s_near ON %[1]s USING hnsw (embedding %[2]s.halfvec_cosine_ops);`, table, v.schema, dimensions))
	v.tables[dimensions] = err == nil
	return err
}

// Follow indexes the next batch of vectors, and reports whether more may be
// waiting. It takes no lock, since indexing is slow and doing it twice is harmless.
func (x *VectorIndex) Follow(ctx context.Context) (behind bool, err error) {
	t := x.tenant
	err = t.peek(ctx, func(tx *tx) error {
		var numbers, passages []int64
		var vectors []string
		memories := 0
		q := tx.query(`SELECT n, data FROM memory_vectors WHERE tenant = ? AND model = ?
			AND n > (SELECT coalesce(max(n), -1) FROM `+x.table+` WHERE tenant = ? AND model = ?) ORDER BY n LIMIT ?`, t.name, x.model, t.name, x.model, indexedAtOnce)
		err := t.eachDecrypted(q, "vector "+x.model, 0, func(n uint32, data []byte) error {
			first := len(vectors)
			memories++
			return index.EachVector(data, func(row []int8, _ float32) { // a cosine does not depend on the scale
				numbers, passages, vectors = append(numbers, int64(n)), append(passages, int64(len(vectors)-first)), append(vectors, vectorText(row))
			})
		})
		if behind = memories == indexedAtOnce; err != nil || memories == 0 {
			return err
		}
		return tx.exec(`INSERT INTO `+x.table+` SELECT ?, ?, n, passage, vector::`+x.schema+`.halfvec
			FROM unnest(?::bigint[], ?::bigint[], ?::text[]) AS batch (n, passage, vector) ON CONFLICT DO NOTHING`, t.name, x.model, numbers, passages, vectors)
	})
	return behind, err
}

func vectorText[T int8 | float32](vector []T) string {
	return strings.ReplaceAll(fmt.Sprint(vector), " ", ",")
}

// Nearest returns the cosine between query and about the limit closest passages,
// by memory number. It is 0 for every other memory.
func (x *VectorIndex) Nearest(ctx context.Context, query []float32, limit int) (similar []float32, err error) {
	err = x.tenant.read(ctx, func(tx *tx) error {
		// The index holds every tenant's rows, so the scan goes on until it has enough of this one's.
		if err := tx.exec("SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', '100', true)"); err != nil {
			return err
		}
		return tx.query(`SELECT n, embedding OPERATOR(`+x.schema+`.<=>) ?::text::`+x.schema+`.halfvec AS distance FROM `+x.table+`
			WHERE tenant = ? AND model = ? ORDER BY distance LIMIT ?`, vectorText(query), x.tenant.name, x.model, limit).each(func(row *sql.Rows) error {
			var n int
			var distance float64
			if err := row.Scan(&n, &distance); err != nil {
				return err
			}
			similar = append(similar, make([]float32, max(n+1-len(similar), 0))...)
			if cosine := float32(1 - distance); cosine > similar[n] { // false for the NaN of a zero vector
				similar[n] = cosine
			}
			return nil
		})
	})
	return similar, err
}
