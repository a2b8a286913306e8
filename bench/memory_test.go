package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/core"
)

// BenchmarkMemory times recall and remember, beside unencrypted SQLite in this process.
func BenchmarkMemory(b *testing.B) {
	isolate(b)
	for _, size := range sizes(100, 3000, 100_000, 300_000, 1_000_000) {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			m := newMemoryBench(b, size)
			b.Run("recall", m.recall)
			b.Run("remember", m.remember)
			b.Run("64-clients", m.manyClients)
		})
	}
}

type memoryBench struct {
	*corpus
	site
	all ways
}

// newMemoryBench fills a store. With MEMMOAT_BENCH_DIR set it is kept there for the next run.
func newMemoryBench(b *testing.B, size int) *memoryBench {
	m := &memoryBench{corpus: newCorpus(size), site: newSite(b)}
	if dir := os.Getenv("MEMMOAT_BENCH_DIR"); dir != "" {
		m.home = filepath.Join(dir, fmt.Sprint("memories-", size))
	}
	c := m.open(b)
	person := c.Connect(core.AsPerson(api.Caller{Tenant: "default"}))
	stats := apitest.Must(b, person, api.MemoryStats, api.Empty{})
	stored := stats.ByState[api.Active] + stats.ByState[api.Quarantined]
	for texts := range slices.Chunk(m.texts[min(stored, size):], api.MaxPage) {
		req := api.ImportRequest{Source: fmt.Sprint("batch ", stored)}
		for _, text := range texts {
			req.Memories, stored = append(req.Memories, api.Memory{Text: text, Shared: true}), stored+1
		}
		apitest.Must(b, person, api.Import, req)
	}
	check(b, c.Close())
	m.all = m.ways(b)
	return m
}

func plainSQLite(b *testing.B, schema string) *sqlite3.Conn {
	db, err := sqlite3.Open(filepath.Join(b.TempDir(), "plain.db"))
	check(b, err)
	b.Cleanup(func() { db.Close() })
	check(b, fts5.Register(db))
	check(b, db.Exec("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "+schema))
	return db
}

// statement returns a job that runs query to its end, with one argument.
func statement(b *testing.B, db *sqlite3.Conn, query string) job {
	s, _, err := db.Prepare(query)
	check(b, err)
	b.Cleanup(func() { s.Close() })
	return timing(func(b *testing.B, argument string) {
		check(b, s.BindText(1, argument))
		check(b, s.Exec())
	})
}

// recall asks each question once. FTS5 gets every fifth, or fewer where each takes it seconds:
// as they stand, and with only the words that carry meaning.
func (m *memoryBench) recall(b *testing.B) {
	db := plainSQLite(b, "CREATE VIRTUAL TABLE notes USING fts5(text); BEGIN")
	insert := statement(b, db, "INSERT INTO notes VALUES (?)")
	for _, text := range m.texts {
		insert(b, text)
	}
	check(b, db.Exec("COMMIT"))
	search := statement(b, db, "SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10")
	searchFor := func(words func(string) []string) job {
		return func(b *testing.B, question string) time.Duration {
			return search(b, `"`+strings.Join(words(question), `" OR "`)+`"`)
		}
	}
	every := max(5, len(m.texts)/20_000)
	m.all.measure(b, recalling, m.question, baseline{"fts5", searchFor(strings.Fields), every}, baseline{"fts5-keywords", searchFor(keywords), 5})
}

func (m *memoryBench) remember(b *testing.B) {
	insert := statement(b, plainSQLite(b, "CREATE TABLE notes (text)"), "INSERT INTO notes VALUES (?)")
	newText := func(i int) string { return fmt.Sprint(m.texts[i%len(m.texts)], " ", time.Now().UnixMicro()) }
	m.all.measure(b, remembering, newText, baseline{name: "bare-commit", job: insert})
}

// manyClients is the core's share of a server's work: it has no transport.
func (m *memoryBench) manyClients(b *testing.B) {
	c := m.open(b)
	defer c.Close()
	var asked atomic.Int64
	b.SetParallelism(max(1, 64/runtime.GOMAXPROCS(0)))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		conn := c.Connect(api.Caller{Tenant: "default", Session: fmt.Sprint(time.Now().UnixNano(), asked.Add(1)), Scopes: api.AgentScopes})
		for pb.Next() {
			if _, err := api.Recall.Do(context.Background(), conn, api.RecallRequest{Query: m.question(int(asked.Add(1)))}); err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "recalls/s")
}
