package server_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/config"
	"memmoat/internal/core"
	"memmoat/internal/keyring"
	"memmoat/internal/safefile"
)

var memories = flag.Int("memories", 100_000, "how many memories BenchmarkServer starts with")

// word returns the nth of 50,000 made-up words.
func word(n uint64) (w string) {
	for n += 60; n > 0; n /= 60 {
		w += string("bdfgklmnprtv"[n%12]) + string("aeiou"[n/12%5])
	}
	return w + "n"
}

// sentences returns a source of text whose words are as unevenly common as a language's.
func sentences(seed uint64) func(length int) string {
	ranks := rand.NewZipf(rand.New(rand.NewPCG(seed, 0)), 1.05, 50, 50_000) // without the 50 commonest, as without stop words
	return func(length int) string {
		words := make([]string, length)
		for i := range words {
			words[i] = word(ranks.Uint64())
		}
		return strings.Join(words, " ")
	}
}

// seed imports until the tenant has n memories.
func seed(t testing.TB, c *core.Core, tenant string, n int) {
	stats := apitest.Must(t, operator(c, tenant), api.MemoryStats, api.Empty{})
	for stored := stats.ByState[api.Active] + stats.ByState[api.Quarantined]; stored < n; stored += api.MaxPage {
		batch, sentence := api.ImportRequest{Source: fmt.Sprint("batch ", stored)}, sentences(1<<32+uint64(stored))
		for range min(n-stored, api.MaxPage) {
			batch.Memories = append(batch.Memories, api.Memory{Text: sentence(20), Shared: true})
		}
		apitest.Must(t, operator(c, tenant), api.Import, batch)
	}
}

// A client makes one request.
type client func(ctx context.Context, conn api.Conn, sentence func(int) string) error

func recalls(ctx context.Context, conn api.Conn, sentence func(int) string) error {
	res, err := api.Recall.Do(ctx, conn, api.RecallRequest{Query: sentence(3) + " " + word(rand.Uint64N(200))}) // one word is common
	if err == nil && len(res.Hits) == 0 {
		return fmt.Errorf("nothing was recalled: %s", res.Text)
	}
	return err
}

func remembers(ctx context.Context, conn api.Conn, sentence func(int) string) error {
	_, err := api.Remember.Do(ctx, conn, api.RememberRequest{Text: sentence(20)})
	return err
}

func calls(ctx context.Context, conn api.Conn, sentence func(int) string) error {
	_, err := api.Call.Do(ctx, conn, api.CallRequest{Tool: "Grep", Arguments: fmt.Appendf(nil, `{"pattern":%q}`, sentence(2))})
	return err
}

var seeds atomic.Uint64

// drive has n clients, each with a token and a connection of its own, make
// requests until more says no. It returns how long each took.
func (m *team) drive(tenant string, n int, request client) func(more func() bool) []time.Duration {
	var conns []api.Conn
	return func(more func() bool) []time.Duration {
		for len(conns) < n { // in the benchmark's first run, which is not reported
			conns = append(conns, m.as(m.scoped(tenant)))
		}
		var clients sync.WaitGroup
		took := make([][]time.Duration, n)
		for i, conn := range conns {
			clients.Go(func() {
				for sentence := sentences(seeds.Add(1)); more(); {
					started := time.Now()
					if err := request(m.Context(), conn, sentence); err != nil {
						m.Error(err)
						return
					}
					took[i] = append(took[i], time.Since(started))
				}
			})
		}
		clients.Wait()
		return slices.Sorted(slices.Values(slices.Concat(took...)))
	}
}

func measure(b *testing.B, run func(more func() bool) []time.Duration) {
	var made atomic.Int64
	b.ResetTimer()
	took := run(func() bool { return made.Add(1) <= int64(b.N) })
	b.StopTimer()
	if len(took) < b.N {
		b.Fatal("requests failed")
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
	b.ReportMetric(took[b.N/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[b.N*99/100].Seconds()*1000, "p99-ms")
}

// fillStore imports into SQLite, and moves that to PostgreSQL if cfg names a database.
// With MEMMOAT_BENCH_DIR set, the import is kept there and each run works on a copy.
func fillStore(b *testing.B, cfg *config.Config) {
	local := *cfg
	local.Database = ""
	if dir := os.Getenv("MEMMOAT_BENCH_DIR"); dir != "" {
		local.Home = filepath.Join(dir, fmt.Sprint("server-", *memories))
	}
	c, err := core.Open(b.Context(), &local)
	check(b, err)
	seed(b, c, "quiet", 5000)
	started := time.Now()
	seed(b, c, "big", *memories)
	fmt.Printf("import: %d memories in %.0f s\n", *memories, time.Since(started).Seconds())
	check(b, c.Close())
	if local.Home != cfg.Home {
		check(b, os.CopyFS(cfg.Home, os.DirFS(local.Home)))
		check(b, safefile.Restrict(keyring.Path(cfg.Home)))
	}
	if cfg.Database != "" {
		started = time.Now()
		copied, err := core.Migrate(b.Context(), cfg.Home, cfg.Database)
		check(b, err)
		fmt.Printf("migrate: %d rows in %.0f s\n", copied.Rows, time.Since(started).Seconds())
	}
}

// BenchmarkServer runs its clients in the server's process, so they share its cores.
func BenchmarkServer(b *testing.B) {
	m := newTeam(b, func(s *setup) { fillStore(b, s.Config) })
	for _, test := range []struct {
		name    string
		clients int
		request client
	}{{"recall", 1, recalls}, {"recall", 64, recalls}, {"call", 1, calls}, {"call", 64, calls}, {"remember", 1, remembers}, {"remember", 64, remembers}} {
		run := m.drive("big", test.clients, test.request)
		b.Run(fmt.Sprintf("%s/clients=%d", test.name, test.clients), func(b *testing.B) { measure(b, run) })
	}

	// One quiet client's recalls, beside 256 clients of another tenant that never pause.
	quiet := m.drive("quiet", 1, recalls)
	b.Run("beside-flood/none", func(b *testing.B) { measure(b, quiet) })
	for name, request := range map[string]client{"recall": recalls, "remember": remembers} {
		flood := m.drive("big", 256, request)
		b.Run("beside-flood/"+name, func(b *testing.B) {
			var over atomic.Bool
			flooded := make(chan []time.Duration)
			flood(func() bool { return false }) // makes its clients
			go func() { flooded <- flood(func() bool { return !over.Load() }) }()
			measure(b, quiet)
			over.Store(true)
			if took := <-flooded; len(took) > 0 {
				b.ReportMetric(took[len(took)/2].Seconds()*1000, "flood-p50-ms")
			}
		})
	}
}
