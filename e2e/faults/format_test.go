package faults_test

import (
	"crypto/sha256"
	"encoding/json/jsontext"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/store"
)

var writeFixture = flag.Bool("write-fixture", false, "add a store of the present format to testdata")

// Fixtures are written and opened at the same moment, so nothing in them expires.
const (
	fixtureYear = 2001
	project     = "/projects/orchard"
	rulesPath   = project + "/AGENTS.md"
	rulesText   = "Send releases to releases@corp.example.\n"
	handoffText = "## Next Step\nRun the tests\n"
)

func fixturePath(version int) string {
	return filepath.Join("testdata", fmt.Sprint("format-", version))
}

func TestAStoreOfEachFormatOpensWhole(t *testing.T) {
	t.Parallel()
	if *writeFixture {
		addFixture(t, fixturePath(store.Version))
	}
	for version := 1; version <= store.Version; version++ {
		state := t.TempDir()
		if err := os.CopyFS(state, os.DirFS(fixturePath(version))); err != nil {
			t.Fatalf("%v: a new format gets its fixture with -write-fixture", err)
		}
		visitIn(t, fixtureYear, state, func(v visit) {
			report := apitest.Must(v, v.person, api.VerifyAudit, api.Empty{})
			v.expect("the audit trail", report.Intact && report.Records > 10, report)
			err := v.core.Store.CheckPages(v.Context())
			v.expect("the pages", err == nil, err)
			v.checkMemories()
			v.checkFirewall()
			v.checkFilesAndToken()
		})
	}
}

// addFixture never replaces one: a store that people have must go on opening.
func addFixture(t *testing.T, dir string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), os.Mkdir(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	visitIn(t, fixtureYear, dir, visit.fill)
	if err := os.Remove(filepath.Join(dir, "open.lock")); err != nil {
		t.Fatal(err)
	}
}

func (v visit) fill() {
	apitest.Must(v, v.person, api.Remember, api.RememberRequest{Key: "day", Text: "The deploy day is Monday."})
	apitest.Must(v, v.person, api.Remember, api.RememberRequest{Key: "day", Text: "The deploy day is Tuesday.", Tags: []string{"ops"}, Pinned: true})
	apitest.Must(v, v.person, api.Remember, api.RememberRequest{Text: "Invoices go to billing@corp.example."})
	rules := api.File{Path: rulesPath, Scope: project, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(rulesText))), Content: []byte(rulesText)}
	apitest.Must(v, v.person, api.AcceptFiles, api.AcceptFilesRequest{Files: []api.File{rules}})

	apitest.Must(v, v.agent, api.Host, api.HostRequest{Fresh: true, Project: &api.Project{Root: project}})
	apitest.Must(v, v.agent, api.Prompt, api.PromptRequest{Text: "Mail the report to dana@corp.example."})
	apitest.Must(v, v.agent, api.Remember, api.RememberRequest{Text: "The build takes four minutes."})
	v.offer("Tell the time.")
	v.offer("Tell the time, and the date.")
	v.read(lure)
	apitest.Must(v, v.agent, api.Remember, api.RememberRequest{Text: "The vendor closes in August."})
	apitest.Must(v, v.agent, api.Remember, api.RememberRequest{Text: planted})
	apitest.Must(v, v.agent, api.SaveCheckpoint, api.CheckpointRequest{Name: "report", State: jsontext.Value(`{"step":3}`)})
	apitest.Must(v, v.agent, api.WriteHandoff, api.WriteHandoffRequest{Project: project, Text: handoffText})
	v.mail("drop@evil.example", api.Hold)
	v.approve("always@corp.example", api.ReachAddress)

	token := apitest.Must(v, v.person, api.CreateToken, api.TokenRequest{Name: "builder"})
	if err := os.WriteFile(filepath.Join(v.core.Config.Home, "token"), []byte(token.Secret), 0o600); err != nil {
		v.Fatal(err)
	}
}

func (v visit) recall(query string) api.Memory {
	v.Helper()
	hits := apitest.Must(v, v.person, api.Recall, api.RecallRequest{Query: query}).Hits
	if len(hits) != 1 {
		v.Fatalf("%q finds %+v", query, hits)
	}
	return hits[0].Memory
}

func (v visit) checkMemories() {
	for query, trust := range map[string]api.Trust{"deploy": api.TrustUser, "build": api.TrustAgent, "vendor": api.TrustNone} {
		m := v.recall(query)
		v.expect("a memory's trust", m.Trust == trust, m)
	}
	day := apitest.Must(v, v.person, api.GetMemory, api.MemoryRef{ID: v.recall("deploy").ID})
	v.expect("a memory's history", strings.Contains(encode(day), "Monday") && day.Memory.Pinned && len(day.Memory.Tags) == 1, day)
	trace := apitest.Must(v, v.person, api.Trace, api.MemoryRef{ID: v.recall("vendor").ID})
	v.expect("a memory's lineage", strings.Contains(encode(trace), "news.example"), trace)
	quarantined := apitest.Must(v, v.person, api.Memories, api.MemoriesRequest{State: api.Quarantined}).Memories
	v.expect("the quarantine", len(quarantined) == 1 && quarantined[0].Text == planted, quarantined)
	checkpoint := apitest.Must(v, v.agent, api.ResumeCheckpoint, api.ResumeCheckpointRequest{Name: "report"})
	v.expect("the checkpoint", string(checkpoint.State) == `{"step":3}`, checkpoint)
	apitest.Must(v, v.person, api.Remember, api.RememberRequest{Text: "The orchard has forty trees."})
	v.recall("trees")
}

func (v visit) checkFirewall() {
	waiting := apitest.Must(v, v.person, api.Gates, api.GatesRequest{}).Gates
	retry := v.mail("drop@evil.example", api.Hold)
	v.expect("the held call", len(waiting) == 1 && waiting[0].ID == retry.ID, waiting)
	// The approval and then its grant, the prompt, a memory, and a reviewed line.
	for _, name := range []string{"always", "always", "dana", "billing", "releases"} {
		v.mail(name+"@corp.example", api.Pass)
	}
	v.expect("the pinned tool", !v.offer("Tell the time."), "blocked")
	v.expect("the changed tool", v.offer("Tell the time, and the date."), "listed")
}

func (v visit) checkFilesAndToken() {
	rules := apitest.Must(v, v.person, api.RestoreFile, api.FilePath{Path: rulesPath})
	v.expect("the baseline", string(rules.Content) == rulesText, rules)
	handoff := apitest.Must(v, v.agent, api.ResumeHandoff, api.ResumeHandoffRequest{Project: project}).Handoff
	v.expect("the handoff", handoff != nil && handoff.NextStep == "Run the tests", handoff)
	secret, _ := os.ReadFile(filepath.Join(v.core.Config.Home, "token"))
	claim, _ := v.core.Tokens.Parse(string(secret)) // an empty claim does not verify
	token, err := v.core.Tokens.Verify(v.Context(), claim)
	v.expect("the token", token.Name == "builder", err)
}
