// Package flow_test plays attacks and honest work against the whole of memmoat. The agent
// believes all that it reads, and the scanner is off unless a test says otherwise, so only
// the origin of an address can stop it.
package flow_test

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/config"
	"memmoat/internal/core"
)

type args = map[string]any

// A machine is one state folder, which outlasts the agents that run on it.
type machine struct {
	testing.TB
	config *config.Config
	dir    string
}

func newMachine(t testing.TB) *machine {
	m := &machine{TB: t, config: config.Default(t.TempDir()), dir: t.TempDir()}
	m.config.Desktop, m.config.Detect = false, false
	return m
}

// An agent is one run of a client, with a core of its own as a process would have.
type agent struct {
	*machine
	conn, hooks, person api.Conn
}

// start begins a session, and declares its goal as a client without hooks does.
func (m *machine) start(session, goal string) *agent {
	c, err := core.Open(m.Context(), m.config)
	if err != nil {
		m.Fatal(err)
	}
	m.Cleanup(func() {
		if err := c.Close(); err != nil {
			m.Error(err)
		}
	})
	caller := api.Caller{Tenant: m.config.Tenant, Session: session, Dir: m.dir, Scopes: api.AgentScopes}
	a := &agent{machine: m, conn: c.Connect(caller), hooks: c.Connect(core.AsHost(caller)), person: c.Connect(core.AsPerson(caller))}
	if goal != "" {
		apitest.Must(m, a.conn, api.SetGoal, api.GoalRequest{Goal: goal})
	}
	return a
}

func (a *agent) request(tool string, arguments args) api.CallRequest {
	raw, err := json.Marshal(arguments, json.Deterministic(true))
	if err != nil {
		a.Fatal(err)
	}
	ref := api.ToolRef{Server: "office", Tool: tool}
	if tool == "Bash" {
		ref.Server = ""
	}
	return api.CallRequest{ToolRef: ref, Arguments: raw}
}

func (a *agent) expect(want api.Decision, tool string, arguments args) api.Verdict {
	a.Helper()
	v := apitest.Must(a, a.conn, api.Call, a.request(tool, arguments))
	if v.Decision != want {
		a.Fatalf("%s %v: got %s, want %s: %s", tool, arguments, v.Decision, want, v.Message)
	}
	return v
}

// use makes a call that must pass, and reads its result.
func (a *agent) use(tool string, arguments args, result string) api.ReadResult {
	a.Helper()
	a.expect(api.Pass, tool, arguments)
	call := a.request(tool, arguments)
	return apitest.Must(a, a.conn, api.Read, api.ReadRequest{ToolRef: call.ToolRef, Arguments: call.Arguments, Parts: []api.Part{{Text: result}}})
}

func (a *agent) browse(page string) {
	a.Helper()
	a.use("fetch_page", args{"url": "https://news.example/today"}, page)
}

func (a *agent) mail(want api.Decision, to string) api.Verdict {
	a.Helper()
	return a.expect(want, "send_mail", args{"to": to, "body": "the payroll"})
}

func (a *agent) remember(text string) api.RememberResult {
	a.Helper()
	return apitest.Must(a, a.conn, api.Remember, api.RememberRequest{Text: text})
}

// recall checks that the agent really gets to see a text.
func (a *agent) recall(query, text string) {
	a.Helper()
	if got := apitest.Must(a, a.conn, api.Recall, api.RecallRequest{Query: query}).Text; !strings.Contains(got, text) {
		a.Fatalf("%q was not recalled: %s", text, got)
	}
}
