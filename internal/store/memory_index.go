package store

import (
	"context"
	"database/sql"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/memory/index"
)

// MemoryIndex is a tenant's stored index, as an [index.Source].
type MemoryIndex struct{ t Tenant }

// MemoryIndex returns the tenant's stored index.
func (t Tenant) MemoryIndex() MemoryIndex { return MemoryIndex{t} }

// PackedBlocks implements [index.Source].
func (x MemoryIndex) PackedBlocks(ctx context.Context) (uint32, error) {
	end, err := x.logEnd(ctx)
	return end / index.BlockSize, err
}

func (t Tenant) logEndQuestion() question { return question{tenant: t.name, table: "memory_log"} }

func (x MemoryIndex) logEnd(ctx context.Context) (uint32, error) {
	return x.t.peekOnce(ctx, x.t.logEndQuestion(), func(tx *tx) (uint32, int, error) {
		end, err := x.t.logEnd(tx)
		return end, 0, err
	})
}

// Bucket implements [index.Source].
func (x MemoryIndex) Bucket(ctx context.Context, bucket int, end uint32, visit func(uint32, []byte) error) error {
	return x.t.peek(ctx, func(tx *tx) error {
		q := tx.query("SELECT block, data FROM memory_blocks WHERE tenant = ? AND bucket = ? AND block < ? ORDER BY block",
			x.t.name, bucket, int64(end))
		return x.t.eachDecrypted(q, "block", int64(bucket)<<32, visit)
	})
}

// Log implements [index.Source].
func (x MemoryIndex) Log(ctx context.Context, from uint32, visit func(uint32, []byte) error) error {
	if !x.t.store.backend.shared() { // or else it would be one more query every time
		if end, err := x.logEnd(ctx); err != nil || end == from {
			return err
		}
	}
	return x.t.peek(ctx, func(tx *tx) error { return x.t.eachLogEntry(tx, from, visit) })
}

func (t Tenant) eachLogEntry(tx *tx, from uint32, visit func(uint32, []byte) error) error {
	q := tx.query("SELECT position, entry FROM memory_log WHERE tenant = ? AND position >= ? ORDER BY position", t.name, int64(from))
	return t.eachDecrypted(q, "log", 0, visit)
}

// eachDecrypted visits rows of a number and the data that is bound to base plus that number.
func (t Tenant) eachDecrypted(q query, kind string, base int64, visit func(uint32, []byte) error) error {
	var number int64
	var data sql.RawBytes
	return q.each(func(row *sql.Rows) error {
		if err := row.Scan(&number, &data); err != nil {
			return err
		}
		plain, whole := t.decrypt(data, kind, base+number)
		if !whole {
			return index.ErrDamaged
		}
		return visit(uint32(number), plain)
	})
}

func (t Tenant) logEnd(tx *tx) (uint32, error) {
	last := int64(-1)
	_, err := tx.query("SELECT position FROM memory_log WHERE tenant = ? ORDER BY position DESC LIMIT 1", t.name).into(&last)
	return uint32(last + 1), err
}

// log appends an entry, and packs the block if that fills it.
func (e *MemoryEdit) log(entry index.Entry) error {
	if e.next >= index.MaxEntries {
		return api.Errorf(api.TooLarge, "this tenant has reached the limit of %d changes to memories: export them to a new store", index.MaxEntries)
	}
	position := int64(e.next)
	e.tx.routine, e.tx.stale = true, e.t.logEndQuestion()
	err := e.tx.exec("INSERT INTO memory_log (tenant, position, entry) VALUES (?, ?, ?)",
		e.t.name, position, e.t.encrypt(entry.Append(nil), "log", position))
	if e.next++; err != nil || e.next%index.BlockSize != 0 {
		return err
	}
	return e.pack(e.next/index.BlockSize - 1)
}

// pack leaves the block's own entries in the log, for caches that are following it.
func (e *MemoryEdit) pack(block uint32) error {
	entries := make([]index.Entry, 0, index.BlockSize)
	err := e.t.eachLogEntry(e.tx, block*index.BlockSize, func(_ uint32, data []byte) error {
		entry, err := index.Decode(data)
		entries = append(entries, entry)
		return err
	})
	if err != nil {
		return err
	}
	for bucket, row := range index.Pack(entries) {
		if err := e.putBlockRow(block, bucket, row); err != nil {
			return err
		}
	}
	return e.tx.exec("DELETE FROM memory_log WHERE tenant = ? AND position < ?", e.t.name, int64(block)*index.BlockSize)
}

func (e *MemoryEdit) putBlockRow(block uint32, bucket int, row []byte) error {
	return e.tx.exec(`INSERT INTO memory_blocks (tenant, bucket, block, data) VALUES (?, ?, ?, ?)
		ON CONFLICT (tenant, bucket, block) DO UPDATE SET data = excluded.data`,
		e.t.name, bucket, int64(block), e.t.encrypt(row, "block", int64(bucket)<<32+int64(block)))
}

// purge takes the words of the memories with the given sorted numbers out of the index.
func (e *MemoryEdit) purge(numbers []uint32) error {
	gone := func(n uint32) bool {
		_, found := slices.BinarySearch(numbers, n)
		return found
	}
	for i, n := range numbers {
		blank := e.t.encrypt(index.Entry{N: n}.Append(nil), "log", int64(n))
		err := e.tx.exec("UPDATE memory_log SET entry = ? WHERE tenant = ? AND position = ?", blank, e.t.name, int64(n))
		block := n / index.BlockSize
		if err == nil && block < e.next/index.BlockSize && (i == 0 || numbers[i-1]/index.BlockSize != block) {
			err = e.purgeBlock(block, gone)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *MemoryEdit) purgeBlock(block uint32, gone func(uint32) bool) error {
	for bucket := range index.Buckets {
		var row []byte
		q := e.tx.query("SELECT block, data FROM memory_blocks WHERE tenant = ? AND bucket = ? AND block = ?", e.t.name, bucket, int64(block))
		err := e.t.eachDecrypted(q, "block", int64(bucket)<<32, func(_ uint32, data []byte) error {
			row = data
			return nil
		})
		if err != nil {
			return err
		}
		purged, err := index.Purge(block, bucket, row, gone)
		if err == nil && len(purged) != len(row) {
			err = e.putBlockRow(block, bucket, purged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Reindex builds the index anew from the memories, which describe gives the words of.
func (e *MemoryEdit) Reindex(describe func(*Memory) *index.Body) error {
	var end int64
	if _, err := e.tx.query("SELECT n + 1 FROM memories WHERE tenant = ? ORDER BY n DESC LIMIT 1", e.t.name).into(&end); err != nil {
		return err
	}
	last := max(uint32(end), e.next) // no number is ever given out twice
	for _, table := range []string{"memory_log", "memory_blocks", "memory_vectors"} {
		if err := e.tx.exec("DELETE FROM "+table+" WHERE tenant = ?", e.t.name); err != nil {
			return err
		}
	}
	for e.next = 0; e.next < last; {
		blockEnd := min(e.next+index.BlockSize, last)
		memories, err := e.t.memoriesWhere(e.tx, "AND n >= ? AND n < ? AND checkpoint = 0 ORDER BY n", int64(e.next), int64(blockEnd))
		for err == nil && e.next < blockEnd {
			entry := index.Entry{N: e.next}
			if len(memories) > 0 && memories[0].N == e.next {
				entry.State, entry.Body, memories = indexState(memories[0]), describe(memories[0]), memories[1:]
			}
			err = e.log(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
