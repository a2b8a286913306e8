// Package bench holds the benchmarks that compare memmoat with a plain way to do the same job.
package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/core"
)

// BenchmarkMemory times recall and remember over MCP, against unencrypted SQLite in this process.
func BenchmarkMemory(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "memmoat")
	if out, err := exec.Command("go", "build", "-o", binary, "memmoat/cmd/memmoat").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	for _, size := range []int{30_000, 100_000, 300_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			m := newMemoryBench(b, binary, size)
			b.Run("recall", m.recall)
			b.Run("remember", m.remember)
			b.Run("one-shot", m.oneShot)
			b.Run("64-clients", m.manyClients)
		})
	}
}

type memoryBench struct {
	*corpus
	binary, home string
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// newMemoryBench fills a store. With MEMMOAT_BENCH_DIR set it is kept there for the next run.
func newMemoryBench(b *testing.B, binary string, size int) *memoryBench {
	m := &memoryBench{corpus: newCorpus(size), binary: binary, home: b.TempDir()}
	if dir := os.Getenv("MEMMOAT_BENCH_DIR"); dir != "" {
		m.home = filepath.Join(dir, fmt.Sprint("memories-", size))
	}
	c := m.open(b)
	defer c.Close()
	person := c.Connect(core.AsPerson(api.Caller{Tenant: "default"}))
	stats, err := api.MemoryStats.Do(b.Context(), person, api.Empty{})
	check(b, err)
	stored := stats.ByState[api.Active] + stats.ByState[api.Quarantined]
	for texts := range slices.Chunk(m.texts[min(stored, size):], api.MaxPage) {
		req := api.ImportRequest{Source: fmt.Sprint("batch ", stored)}
		for _, text := range texts {
			req.Memories, stored = append(req.Memories, api.Memory{Text: text}), stored+1
		}
		_, err := api.Import.Do(b.Context(), person, req)
		check(b, err)
	}
	return m
}

func (m *memoryBench) open(b *testing.B) *core.Core {
	c, err := core.Open(b.Context(), config.Default(m.home))
	check(b, err)
	return c
}

// serve starts `memmoat serve`, and returns a function that calls one of its tools.
func (m *memoryBench) serve(b *testing.B) func(tool string, arguments map[string]string) {
	cmd := exec.Command(m.binary, "--home", m.home, "serve")
	cmd.Env = append(os.Environ(), "MEMMOAT_SESSION="+fmt.Sprint(time.Now().UnixNano()))
	in, err := cmd.StdinPipe()
	check(b, err)
	pipe, err := cmd.StdoutPipe()
	check(b, err)
	check(b, cmd.Start())
	b.Cleanup(func() {
		in.Close()
		check(b, cmd.Wait())
	})
	out, id := bufio.NewReaderSize(pipe, 1<<16), 0
	request := func(method string, params map[string]any) {
		id++
		line, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
		check(b, err)
		_, err = in.Write(append(line, '\n'))
		check(b, err)
		if reply, err := out.ReadString('\n'); err != nil || !strings.Contains(reply, `"result"`) || strings.Contains(reply, `"isError":true`) {
			b.Fatal(reply, err)
		}
	}
	request("initialize", map[string]any{"protocolVersion": "2025-06-18", "capabilities": struct{}{}, "clientInfo": map[string]string{"name": "bench", "version": "1"}})
	_, err = io.WriteString(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	check(b, err)
	return func(tool string, arguments map[string]string) {
		request("tools/call", map[string]any{"name": tool, "arguments": arguments})
	}
}

type timings []time.Duration

func (t *timings) time(work func()) {
	start := time.Now()
	work()
	*t = append(*t, time.Since(start))
}

func (t timings) medianMillis() float64 {
	return slices.Sorted(slices.Values(t))[len(t)/2].Seconds() * 1e3
}

func plainSQLite(b *testing.B, schema string) *sqlite3.Conn {
	db, err := sqlite3.Open(filepath.Join(b.TempDir(), "plain.db"))
	check(b, err)
	b.Cleanup(func() { db.Close() })
	check(b, fts5.Register(db))
	check(b, db.Exec("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "+schema))
	return db
}

// statement returns a function that runs query to its end, with one argument.
func statement(b *testing.B, db *sqlite3.Conn, query string) func(argument string) {
	s, _, err := db.Prepare(query)
	check(b, err)
	b.Cleanup(func() { s.Close() })
	return func(argument string) {
		check(b, s.BindText(1, argument))
		check(b, s.Exec())
	}
}

// recall asks each question once, from a cold start. FTS5 gets every fifth: as it
// stands, and with only the words that carry meaning.
func (m *memoryBench) recall(b *testing.B) {
	db := plainSQLite(b, "CREATE VIRTUAL TABLE notes USING fts5(text); BEGIN")
	insert := statement(b, db, "INSERT INTO notes VALUES (?)")
	for _, text := range m.texts {
		insert(text)
	}
	check(b, db.Exec("COMMIT"))
	search := statement(b, db, "SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10")
	anyOf := func(words []string) string { return `"` + strings.Join(words, `" OR "`) + `"` }

	call := m.serve(b)
	var ours, plain, keywords timings
	for i := 0; b.Loop(); i++ {
		question, meaningful := m.question(i)
		ours.time(func() { call("memmoat_recall", map[string]string{"query": question}) })
		if i%5 == 0 {
			plain.time(func() { search(anyOf(strings.Fields(question))) })
			keywords.time(func() { search(anyOf(meaningful)) })
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.medianMillis(), "ms")
	b.ReportMetric(plain.medianMillis()/ours.medianMillis(), "x-faster-than-fts5")
	b.ReportMetric(keywords.medianMillis()/ours.medianMillis(), "x-faster-than-fts5-keywords")
}

func (m *memoryBench) remember(b *testing.B) {
	insert := statement(b, plainSQLite(b, "CREATE TABLE notes (text)"), "INSERT INTO notes VALUES (?)")
	call := m.serve(b)
	var ours, bare timings
	for i := 0; b.Loop(); i++ {
		text := fmt.Sprint(m.texts[i%len(m.texts)], " ", time.Now().UnixMicro())
		ours.time(func() { call("memmoat_remember", map[string]string{"text": text}) })
		bare.time(func() { insert(text) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.medianMillis(), "ms")
	b.ReportMetric(ours.medianMillis()/bare.medianMillis(), "x-bare-commit")
}

func (m *memoryBench) oneShot(b *testing.B) {
	var ours timings
	for i := 0; b.Loop(); i++ {
		question, _ := m.question(i)
		ours.time(func() { check(b, exec.Command(m.binary, "--home", m.home, "recall", question).Run()) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.medianMillis(), "ms")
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
			question, _ := m.question(int(asked.Add(1)))
			if _, err := api.Recall.Do(context.Background(), conn, api.RecallRequest{Query: question}); err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "recalls/s")
}
