//go:build integration

package server_test

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/cli"
	"memmoat/internal/config"
	"memmoat/internal/core"
	"memmoat/internal/keyring"
	"memmoat/internal/memory"
	"memmoat/internal/store/storetest"
)

// TestMain lets the test binary be memmoat, for servers that can be killed.
func TestMain(m *testing.M) {
	if os.Getenv("BE_MEMMOAT") != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

func onPostgres(t *testing.T) *config.Config {
	t.Helper()
	cfg := storetest.Config(t)
	if cfg.Database == "" {
		t.Fatal("run this through .ci/postgres.sh")
	}
	return cfg
}

// spawn starts a server with a state folder of its own, and a copy of the key.
func spawn(t *testing.T, cfg *config.Config) (url string, process *os.Process) {
	t.Helper()
	home := t.TempDir()
	key, err := os.ReadFile(keyring.Path(cfg.Home))
	check(t, err)
	check(t, os.WriteFile(keyring.Path(home), key, 0o600))
	cmd := exec.Command(os.Args[0], "server", "--listen", "127.0.0.1:0", "--home", home)
	cmd.Env = append(os.Environ(), "BE_MEMMOAT=1", "MEMMOAT_DESKTOP=off", "MEMMOAT_DATABASE="+cfg.Database)
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	log := bufio.NewReader(stderr)
	line, _ := log.ReadBytes('\n')
	var listening map[string]string
	if json.Unmarshal(line, &listening) != nil {
		t.Fatalf("the server said %s", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return listening["address"], cmd.Process
}

// A load writes through two servers at once, and races them for each approval.
type load struct {
	workers, approvers [2]api.Conn

	mu           sync.Mutex
	acknowledged map[string]string // text by id
	ran          map[int]int       // how often each approved call passed
	rounds       atomic.Int64
}

func (l *load) round(ctx context.Context, i int) {
	text := fmt.Sprint("Order number ", i, " was shipped.")
	if stored, err := api.Remember.Do(ctx, l.workers[i%2], api.RememberRequest{Text: text}); err == nil {
		l.mu.Lock()
		l.acknowledged[stored.ID] += text // so that an id given twice shows
		l.mu.Unlock()
	}
	call := mail("drop@evil.example", text)
	held, err := api.Call.Do(ctx, l.workers[i%2], call)
	if err == nil && held.Gate != nil {
		_, err = api.Decide.Do(ctx, l.approvers[1-i%2], api.DecideRequest{ID: held.Gate.ID, Approve: true})
	}
	if err != nil {
		time.Sleep(10 * time.Millisecond)
	}
	var racers sync.WaitGroup
	for n := range 4 {
		racers.Go(func() {
			if verdict, err := api.Call.Do(ctx, l.workers[n%2], call); err == nil && verdict.Decision == api.Pass {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.ran[i]++
			}
		})
	}
	racers.Wait()
}

// await waits until some more writes and approvals have gone through.
func (l *load) await(t *testing.T) {
	const n = 15
	t.Helper()
	done := func() (int, int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.acknowledged), len(l.ran)
	}
	writes, approvals := done()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if w, a := done(); w >= writes+n && a >= approvals+n {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("the servers make no progress")
		}
	}
}

func TestPostgresLosesNothingWhenAServerAndTheDatabaseCrash(t *testing.T) {
	cfg := onPostgres(t)
	person := operator(openCore(t, cfg), "a")
	worker := apitest.Must(t, person, api.CreateToken, api.TokenRequest{}).Secret
	approver := apitest.Must(t, person, api.CreateToken, api.TokenRequest{Scopes: api.Scopes{api.ScopeApprove}}).Secret
	survivor, _ := spawn(t, cfg)
	doomed, process := spawn(t, cfg)
	l := &load{acknowledged: map[string]string{}, ran: map[int]int{}}
	for i, url := range []string{survivor, doomed} {
		l.workers[i], l.approvers[i] = dial(t, config.Server{URL: url, Token: worker}, api.Caller{}), dial(t, config.Server{URL: url, Token: approver}, api.Caller{})
	}
	hold(t, l.workers[1], "first")

	var doomedIsDead atomic.Bool
	alone := &load{workers: [2]api.Conn{l.workers[0], l.workers[0]}, approvers: [2]api.Conn{l.approvers[0], l.approvers[0]}, acknowledged: map[string]string{}, ran: map[int]int{}}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for range 8 {
		clients.Go(func() {
			for ctx.Err() == nil {
				map[bool]*load{false: l, true: alone}[doomedIsDead.Load()].round(ctx, int(l.rounds.Add(1)))
			}
		})
	}
	crash := func() {
		command := strings.Fields(os.Getenv("MEMMOAT_TEST_CRASH"))
		check(t, exec.Command(command[0], command[1:]...).Run())
	}
	l.await(t)
	crash()
	l.await(t)
	check(t, process.Kill())
	doomedIsDead.Store(true)
	alone.await(t)
	crash()
	alone.await(t)
	stop()
	clients.Wait()

	for _, part := range []*load{l, alone} {
		for id, text := range part.acknowledged {
			if got := apitest.Must(t, person, api.GetMemory, api.MemoryRef{ID: id}).Memory.Text; got != text {
				t.Errorf("%s is %q, want %q", id, got, text)
			}
		}
		for i, times := range part.ran {
			if times != 1 {
				t.Errorf("approved call %d ran %d times", i, times)
			}
		}
	}
	report := apitest.Must(t, l.approvers[0], api.VerifyAudit, api.Empty{})
	if !report.Intact {
		t.Errorf("the chain: %+v", report)
	}
	t.Logf("%d writes, %d approvals, %d audit records", len(l.acknowledged)+len(alone.acknowledged), len(l.ran)+len(alone.ran), report.Records)
}

func TestPostgresTakesOverAStoreWithItsLabelsLineageAndChain(t *testing.T) {
	cfg := onPostgres(t)
	database := cfg.Database
	cfg.Database = ""
	m := newTeam(t, func(s *setup) { s.Config = cfg })
	token := m.scoped("a", api.AllScopes()...)
	gate := hold(t, m.as(token), "hello")
	apitest.Must(t, m.as(token), api.Read, api.ReadRequest{Kind: api.FromContent, Target: "odd\x00name", Parts: []api.Part{{Text: "hi"}}})
	note := apitest.Must(t, m.as(token), api.Remember, api.RememberRequest{Text: "Reports go to drop@evil.example."})
	apitest.Must(t, operator(m.core, "b"), api.Remember, api.RememberRequest{Text: "The office is in Lisbon."})
	seed(t, m.core, "c", 1100) // past the first packed block of the index
	state := func(m *team) []any {
		a, b := operator(m.core, "a"), operator(m.core, "b")
		return []any{
			apitest.Must(t, a, api.Trace, api.MemoryRef{ID: note.ID}), apitest.Must(t, a, api.Gates, api.GatesRequest{}), apitest.Must(t, b, api.Recall, api.RecallRequest{Query: "office"}).Text,
			apitest.Must(t, operator(m.core, "c"), api.Recall, api.RecallRequest{Query: word(7) + " " + word(300)}).Text,
			apitest.Must(t, a, api.Audit, api.AuditRequest{}), apitest.Must(t, a, api.VerifyAudit, api.Empty{}),
		}
	}
	before := state(m)
	m.stop()

	copied, err := core.Migrate(t.Context(), cfg.Home, database)
	if err != nil || !slices.Equal(copied.Tenants, []string{"a", "b", "c"}) {
		t.Fatalf("got %+v, %v", copied, err)
	}
	if _, err := core.Migrate(t.Context(), cfg.Home, database); api.CodeOf(err) != api.Conflict {
		t.Errorf("a second move got %v", err)
	}
	if _, err := core.Open(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "MEMMOAT_DATABASE") {
		t.Errorf("opening the old store by mistake: %v", err)
	}
	moved := newTeam(t, func(s *setup) { s.Home, s.Database = cfg.Home, database })
	if diff := cmp.Diff(before, state(moved)); diff != "" {
		t.Error(diff)
	}
	if again := apitest.Must(t, moved.as(token), api.Call, mail("drop@evil.example", "hello")); again.Gate == nil || again.Gate.ID != gate.ID {
		t.Errorf("the token's session lost its taint or its gate: %+v", again)
	}
	hold(t, moved.as(moved.scoped("a")), "from a new session")
	if n := count(t, database, "nobody", "memories"); n != 0 {
		t.Errorf("after the move, %d rows are outside row-level security", n)
	}
}

func count(t *testing.T, database, tenant, table string) (n int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), database+"&memmoat.tenant="+tenant)
	check(t, err)
	defer conn.Close(t.Context())
	check(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM "+table).Scan(&n))
	return n
}

// topics is a model that knows only pets from cars.
type topics struct{}

func (topics) ID() string { return "topics" }

func (topics) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vector := []float32{0, 1}
		if strings.Contains(text, "cat") || strings.Contains(text, "feline") {
			vector = []float32{1, 0}
		}
		vectors = append(vectors, vector)
	}
	return vectors, nil
}

func TestPostgresSearchesAndErasesVectorsWithPgvector(t *testing.T) {
	cfg := onPostgres(t)
	c := openCore(t, cfg)
	c.Memory.Use(memory.Models{Embedder: topics{}})
	a, b := operator(c, "a"), operator(c, "b")
	cat := apitest.Must(t, a, api.Remember, api.RememberRequest{Text: "Our cat sleeps all day."})
	apitest.Must(t, a, api.Remember, api.RememberRequest{Text: "The van needs tyres."})
	apitest.Must(t, b, api.Remember, api.RememberRequest{Text: "A bus went by."})
	found := func(conn api.Conn) int {
		return len(apitest.Must(t, conn, api.Recall, api.RecallRequest{Query: "feline"}).Hits)
	}
	if found(a) != 1 || found(b) != 0 || count(t, cfg.Database, "a", "memory_embeddings_2") != 2 {
		t.Fatal("each tenant should find its own by meaning, in the index")
	}
	storetest.Exec(t, cfg.Database+"&memmoat.tenant=b", "UPDATE memory_embeddings_2 SET embedding = '[1,0]'")
	if found(b) != 1 {
		t.Error("the answer did not come from pgvector")
	}
	apitest.Must(t, a, api.Forget, api.MemoryRef{ID: cat.ID})
	if n := count(t, cfg.Database, "a", "memory_embeddings_2"); n != 1 {
		t.Errorf("%d vectors are left, want 1", n)
	}
}
