package memory_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/keyring"
	"memmoat/internal/store"
	"memmoat/internal/store/storetest"
)

var killRounds = flag.Int("kill-rounds", 5, "how often to kill four writers")

// With writerHome set, the test binary is a process that writes until it fails or is killed.
const writerHome = "MEMMOAT_TEST_WRITER_HOME"

func TestMain(m *testing.M) {
	if home := os.Getenv(writerHome); home != "" {
		fmt.Fprint(os.Stderr, writeForever(home, os.Args[1]))
		os.Exit(2)
	}
	m.Run()
}

func writeForever(home, name string) error {
	c, err := core.Open(context.Background(), onDisk(home))
	if err != nil {
		return err
	}
	conn := c.Connect(api.Caller{Tenant: "default", Session: name, Scopes: api.AgentScopes})
	for i := 0; ; i++ {
		text := fmt.Sprint(name, "n", i)
		if _, err := api.Remember.Do(context.Background(), conn, api.RememberRequest{Text: text}); err != nil {
			return err
		}
		fmt.Println(text)
	}
}

// killWriter returns the writes that a process acknowledged before it was killed.
func killWriter(t *testing.T, home, name string) (acknowledged []string) {
	var stderr bytes.Buffer
	cmd := exec.Command(os.Args[0], name)
	cmd.Env, cmd.Stderr = append(os.Environ(), writerHome+"="+home), &stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	for lines.Scan() {
		if acknowledged = append(acknowledged, lines.Text()); len(acknowledged) == 1 {
			time.AfterFunc(rand.N(15*time.Millisecond), func() { _ = cmd.Process.Kill() })
		}
	}
	if _ = cmd.Wait(); stderr.Len() > 0 {
		t.Errorf("%s failed: %s", name, &stderr)
	}
	return acknowledged
}

// holds checks that each text is stored, and found by its word.
func (c client) holds(texts []string) {
	c.t.Helper()
	for _, text := range texts {
		c.recalls(text, text)
	}
	expect(c.t, "quarantined", len(c.list(api.MemoriesRequest{State: api.Quarantined})), 0)
}

func TestKilledWritersLoseNothing(t *testing.T) {
	home := t.TempDir()
	var acknowledged []string
	var mu sync.Mutex
	for round := range *killRounds {
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				texts := killWriter(t, home, fmt.Sprint("r", round, "w", writer))
				mu.Lock()
				defer mu.Unlock()
				acknowledged = append(acknowledged, texts...)
			})
		}
		writers.Wait()
	}
	t.Logf("%d writes acknowledged in %d rounds", len(acknowledged), *killRounds)
	openWorld(t, onDisk(home)).person.holds(acknowledged)
}

func TestNoFileHoldsTextInTheClear(t *testing.T) {
	w := newWorld(t)
	const word = "xylophonist"
	agent := w.agent("")
	agent.do(api.Remember, api.RememberRequest{Text: "The " + word, Key: word, Namespace: word, Tags: []string{word}})
	agent.remember(order + ", " + word)
	agent.do(api.SaveCheckpoint, api.CheckpointRequest{Name: word, Note: word})
	agent.search(api.RecallRequest{Query: word})
	look := func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(word)) {
			t.Errorf("%s holds the text", path)
		}
		return err
	}
	must(0, filepath.WalkDir(w.Config.Home, look))
	must(0, w.Close())
	must(0, filepath.WalkDir(w.Config.Home, look))
}

// edit changes the database as somebody with its file key could.
func (w *world) edit(statements string) {
	if w.Config.Database != "" {
		storetest.Exec(w, w.Config.Database, "SET memmoat.tenant = 'default'; "+statements) // or it sees no row
		return
	}
	key := must(keyring.Load(w.Config.Home)).Derive("database")
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(store.SQLitePath(w.Config.Home)), RawQuery: "vfs=adiantum&hexkey=" + hex.EncodeToString(key[:])}
	db := must(sqlite3.Open(uri.String()))
	defer db.Close()
	must(0, db.BusyTimeout(10*time.Second))
	must(0, db.Exec(statements))
}

func TestEditedRowsAreQuarantined(t *testing.T) {
	for _, change := range []string{
		"trust = 'user'", "session = 's99'", "body = (SELECT body FROM memories WHERE n = 1)", "value = substr(value, 2)", "body = substr(body, 2)",
	} {
		w := newWorld(t)
		id := w.agent("").do(api.Remember, api.RememberRequest{Text: "first note", Value: []byte(`{}`)}).ID
		w.person.remember("second note")
		w.edit("UPDATE memories SET " + change + " WHERE n = 0")

		w.person.recalls("note", "second note")
		held := w.person.list(api.MemoriesRequest{State: api.Quarantined})
		if len(held) != 1 || held[0].ID != id || held[0].Trust != api.TrustNone || !strings.Contains(held[0].Reason, "edited") {
			t.Errorf("%s: quarantined %+v", change, held)
		}
		expect(t, change+": alerts", len(w.person.do(api.Audit, api.AuditRequest{Kinds: []api.RecordKind{api.RecordAlert}}).Records), 1)
	}
}

func TestARowMovedToAnotherTenantIsUnreadable(t *testing.T) {
	w := openWorld(t, onDisk(t.TempDir()))
	w.person.remember("first note")
	w.edit("UPDATE memories SET tenant = 'other'")
	thief := client{t, w.Connect(api.Caller{Tenant: "other", Session: "s", Scopes: api.PersonScopes})}
	expect(t, "text", thief.everything()[0].Text, "")
}

func TestADamagedIndexIsRebuilt(t *testing.T) {
	w := newWorld(t)
	w.person.remember("first note")
	w.person.fill()
	w.edit("UPDATE memory_blocks SET data = substr(data, 2)")
	if _, err := api.Recall.Do(t.Context(), w.person, api.RecallRequest{Query: "note"}); err == nil || !strings.Contains(err.Error(), "reindex") {
		t.Errorf("got %v", err)
	}
	w.person.do(api.Reindex, api.Empty{})
	w.person.holds([]string{"first note", "filler1x519"})
}

func TestACacheFollowsOtherProcesses(t *testing.T) {
	reader := newWorld(t)
	writer := openWorld(t, reader.Config)
	reader.person.recalls("note")
	id := writer.person.remember("first note").ID
	reader.person.recalls("note", "first note")
	writer.person.fill()
	reader.person.recalls("filler1x519", "filler1x519")
	writer.person.do(api.Taint, api.TaintRequest{ID: id})
	writer.person.do(api.Rollback, api.RollbackRequest{To: writer.person.get(id).Written})
	writer.person.do(api.UndoSweep, api.UndoSweepRequest{}) // enough changes to leave the reader behind the log
	reader.person.recalls("note filler0x7", "filler0x7")
}

func TestARecalledRowIsNotKeptPastAChange(t *testing.T) {
	for name, after := range map[string]func(client){
		"in the log": func(client) {},
		"reindexed":  func(c client) { c.do(api.Reindex, api.Empty{}) },
	} {
		t.Run(name, func(t *testing.T) {
			reader := newWorld(t)
			writer := openWorld(t, reader.Config)
			id := writer.person.remember("first note").ID
			agent := reader.agent("a")
			agent.recalls("note", "first note")
			writer.person.do(api.Taint, api.TaintRequest{ID: id})
			after(writer.person)
			agent.recalls("note")
		})
	}
}

func TestACallerCannotChangeARecalledRow(t *testing.T) {
	w := newWorld(t)
	w.person.do(api.Remember, api.RememberRequest{Text: "first note", Tags: []string{"kept"}})
	w.person.do(api.Recall, api.RecallRequest{Query: "note"}).Hits[0].Tags[0] = "changed"
	expect(t, "tag", w.person.do(api.Recall, api.RecallRequest{Query: "note"}).Hits[0].Tags[0], "kept")
}
