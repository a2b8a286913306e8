package server_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/mcp/tools"
)

func TestEveryRouteAndToolNeedsALiveToken(t *testing.T) {
	m := newTeam(t)
	revoked := m.token("a", api.TokenRequest{Scopes: api.AllScopes()})
	m.want(http.StatusOK, "", m.send("POST /v1/status", revoked.Secret, ""))
	apitest.Must(t, operator(m.core, "a"), api.RevokeToken, api.TokenID{ID: revoked.ID})
	live := m.scoped("a", api.AllScopes()...)
	m.scoped("b")

	requests := map[string][]string{"GET /metrics": {""}, "GET /openapi.json": {""}, "GET /mcp": {""}, "GET /nothing": {""}}
	for _, op := range api.Specs() {
		requests["POST /v1/"+op.Name] = []string{"{}"}
	}
	for _, tool := range tools.All("") {
		requests["POST /mcp"] = append(requests["POST /mcp"], fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q}}`, tool.Name))
	}
	for _, token := range []string{"", revoked.Secret, live[:len(live)-1] + "b", live[:40], newTeam(t).scoped("a", api.AllScopes()...)} {
		for route, bodies := range requests {
			for _, body := range bodies {
				m.want(http.StatusUnauthorized, `"unauthenticated"`, m.send(route, token, body))
			}
		}
	}
	m.want(http.StatusOK, "ok", m.send("GET /healthz", "", ""))
	if log := m.log.String(); !strings.Contains(log, `"status":401`) || strings.Contains(log, "mmt_") {
		t.Errorf("the log should show refusals, and no token:\n%.1000s", log)
	}
}

func TestEveryRouteNeedsItsScope(t *testing.T) {
	m := newTeam(t)
	lacking := map[api.Scope]string{}
	for _, scope := range api.AllScopes() {
		lacking[scope] = m.scoped("a", slices.DeleteFunc(api.AllScopes(), func(s api.Scope) bool { return s == scope })...)
	}
	for _, op := range api.Specs() {
		m.want(http.StatusForbidden, string(op.Scope)+" scope", m.send("POST /v1/"+op.Name, lacking[op.Scope], "{}",
			api.HeaderPerson, "true", api.HeaderScopes, "read,write,orchestrate,approve,admin"))
	}
	m.want(http.StatusForbidden, "metrics scope", m.send("GET /metrics", lacking[api.ScopeMetrics], ""))
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

// mcpClient returns a function that calls a tool through the MCP SDK.
func (m *team) mcpClient(token string) func(tool string, arguments map[string]any) (text string, failed bool) {
	transport := &sdk.StreamableClientTransport{Endpoint: m.url + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(m.Context(), transport, nil)
	check(m, err)
	m.Cleanup(func() {
		_ = session.Close()
		http.DefaultClient.CloseIdleConnections()
	})
	return func(tool string, arguments map[string]any) (string, bool) {
		m.Helper()
		result, err := session.CallTool(m.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
		check(m, err)
		return result.Content[0].(*sdk.TextContent).Text, result.IsError
	}
}

// toolArguments suits every tool, since each ignores what it does not know.
func toolArguments(tool tools.Tool, id string) map[string]any {
	arguments := map[string]any{"gate_id": id, "approve": false, "text": "a note", "query": "launch", "goal": "a goal", "pinned": true, "action": "list"}
	if strings.Contains(tool.Schema, `"id":{"type":"string"`) {
		arguments["id"] = id
	}
	return arguments
}

func TestEveryToolNeedsAScope(t *testing.T) {
	m := newTeam(t)
	call := m.mcpClient(m.scoped("a", api.ScopeOrchestrate, api.ScopeApprove, api.ScopeAdmin))
	for _, tool := range tools.All("") {
		if text, failed := call(tool.Name, toolArguments(tool, "m1")); !failed || !strings.Contains(text, "scope") {
			t.Errorf("%s answered %q", tool.Name, text)
		}
	}
	reader := m.mcpClient(m.scoped("a", api.ScopeRead))
	if _, failed := reader("memmoat_remember", map[string]any{"text": "a note"}); !failed {
		t.Error("a token that may only read stored a memory")
	}
}

func TestAModelIsNeverThePersonWhateverItsToken(t *testing.T) {
	m := newTeam(t)
	token := m.scoped("a", api.AllScopes()...)
	gate, call := hold(t, m.as(token), "hello"), m.mcpClient(token)
	call("memmoat_approve_action", map[string]any{"gate_id": gate.ID, "approve": true})
	if state := apitest.Must(t, m.as(token), api.AwaitGate, api.AwaitRequest{ID: gate.ID}).State; state != api.GatePending {
		t.Errorf("the gate is %s", state)
	}
	call("memmoat_remember", map[string]any{"text": "The launch is on Friday."})
	if text, _ := call("memmoat_recall", map[string]any{"query": "launch"}); !strings.Contains(text, "Friday") || !strings.Contains(text, "untrusted") {
		t.Errorf("recalled %q", text)
	}
}

// aimed returns a request for op that has name wherever one can go.
func aimed(t *testing.T, op *api.Spec, name string) string {
	req := reflect.New(op.Request).Elem()
	for _, field := range reflect.VisibleFields(op.Request) {
		switch value := req.FieldByIndex(field.Index); {
		case slices.Contains([]string{"ID", "Session", "Query", "Supersedes", "Text", "Prompt"}, field.Name) && field.Type.Kind() == reflect.String:
			value.SetString(name)
		case field.Type == reflect.TypeFor[[]string]() && field.Name != "Tags":
			value.Set(reflect.ValueOf([]string{name}))
		case field.Name == "All" || field.Name == "Below" || field.Name == "Approve":
			value.SetBool(true)
		}
	}
	body, err := json.Marshal(req.Interface())
	check(t, err)
	return string(body)
}

func TestNoRouteOrToolReachesAnotherTenant(t *testing.T) {
	const private = "zanzibar"
	m := newTeam(t)
	token := m.token("a", api.TokenRequest{Name: private, Scopes: api.AllScopes()})
	victim := m.as(token.Secret)
	gate := hold(t, victim, private)
	memory := apitest.Must(t, victim, api.Remember, api.RememberRequest{Text: "The launch is in " + private, Shared: true})
	checkpoint := apitest.Must(t, victim, api.SaveCheckpoint, api.CheckpointRequest{Name: "default", Note: private})
	state := func() []any {
		return []any{
			apitest.Must(t, victim, api.Memories, api.MemoriesRequest{All: true}), apitest.Must(t, victim, api.Gates, api.GatesRequest{All: true}),
			apitest.Must(t, victim, api.Tokens, api.TokensRequest{All: true}), apitest.Must(t, victim, api.Status, api.Empty{}),
			apitest.Must(t, victim, api.Checkpoints, api.CheckpointsRequest{}), apitest.Must(t, victim, api.Audit, api.AuditRequest{}),
		}
	}
	state() // which records its own reads
	before := state()

	other := m.scoped("b", api.AllScopes()...)
	call := m.mcpClient(other)
	for _, name := range []string{"", "launch", gate.ID, gate.Session, memory.ID, checkpoint.ID, token.ID} {
		for _, op := range api.Specs() {
			got := m.send("POST /v1/"+op.Name, other, aimed(t, op, name), api.HeaderPerson, "true")
			if strings.Contains(got.body, private) || strings.Contains(got.body, "evil.example") {
				t.Errorf("%s for %q answered %d %s", op.Name, name, got.status, got.body)
			}
		}
		for _, tool := range tools.All("") {
			if text, _ := call(tool.Name, toolArguments(tool, name)); strings.Contains(text, private) {
				t.Errorf("%s for %q answered %s", tool.Name, name, text)
			}
		}
	}
	if diff := cmp.Diff(before, state()); diff != "" {
		t.Errorf("the other tenant changed this one:\n%s", diff)
	}
}

func TestOnlyAnOrchestratorNamesSessions(t *testing.T) {
	m := newTeam(t)
	worker, laptop, second := m.scoped("a"), m.scoped("a", api.HostScopes...), m.scoped("a", api.HostScopes...)
	tainted := func(token, session string) bool {
		return apitest.Must(t, m.claiming(token, api.Caller{Session: session}), api.Begin, api.BeginRequest{}).Tainted
	}
	for _, token := range []string{worker, laptop} {
		apitest.Must(t, m.claiming(token, api.Caller{Session: "one"}), api.Read, page("hello"))
	}
	if !tainted(worker, "two") || !tainted(laptop, "one") || tainted(laptop, "two") || tainted(second, "one") {
		t.Error("taint must follow a worker's token, and one named session of one orchestrator")
	}
	apitest.Refused(t, m.as(worker), api.Host, api.HostRequest{Fresh: true}, api.Denied)
	if apitest.Must(t, m.as(m.scoped("a")), api.SetGoal, api.GoalRequest{Goal: "Mail drop@evil.example"}).Vouches {
		t.Error("a worker's own goal vouched")
	}
}

func TestOnlyAnApproverWhoSaysSoIsThePerson(t *testing.T) {
	m := newTeam(t)
	approver := api.Scopes{api.ScopeRead, api.ScopeWrite, api.ScopeApprove}
	for i, test := range []struct {
		token  api.TokenRequest
		person bool
		want   api.Trust
	}{
		{api.TokenRequest{Scopes: approver}, true, api.TrustUser},
		{api.TokenRequest{Scopes: approver}, false, api.TrustNone},
		{api.TokenRequest{Scopes: api.HostScopes}, true, api.TrustNone},
		{api.TokenRequest{Scopes: approver, Ceiling: api.TrustAgent}, true, api.TrustAgent},
	} {
		conn := m.claiming(m.token("a", test.token).Secret, api.Caller{Person: test.person})
		if got := apitest.Must(t, conn, api.Remember, api.RememberRequest{Text: fmt.Sprint("Note ", i)}).Trust; got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestATokenHandsOnNoMoreThanItHas(t *testing.T) {
	m := newTeam(t)
	parent := m.token("a", api.TokenRequest{Agent: "ana", Scopes: api.Scopes{api.ScopeRead, api.ScopeWrite, api.ScopeAdmin}, Ceiling: api.TrustAgent, Seconds: 3600, Rate: 500, Quota: 9000})
	admin := m.as(parent.Secret)
	apitest.Refused(t, admin, api.CreateToken, api.TokenRequest{Scopes: api.Scopes{api.ScopeApprove}}, api.Denied)
	apitest.Refused(t, admin, api.CreateToken, api.TokenRequest{Agent: "bob"}, api.Denied)
	child := apitest.Must(t, admin, api.CreateToken, api.TokenRequest{Ceiling: api.TrustUser, Seconds: 9999, Rate: 1e6, Quota: 1e6})
	if child.Agent != "ana" || child.Ceiling != api.TrustAgent || child.Expires.After(parent.Expires) || child.Rate != 500 || child.Quota != 9000 {
		t.Errorf("got %+v", child.Token)
	}
	apitest.Must(t, operator(m.core, "a"), api.RevokeToken, api.TokenID{ID: parent.Secret})
	apitest.Refused(t, m.as(child.Secret), api.Status, api.Empty{}, api.Unauthenticated)
}

func TestAnotherTenantsLeakedTokenIsNamedAndNotRevoked(t *testing.T) {
	m := newTeam(t)
	leaked := m.scoped("b")
	m.want(http.StatusNotFound, "--tenant b", m.send("POST /v1/"+api.RevokeToken.Name, m.scoped("a", api.ScopeAdmin), `{"id":"`+leaked+`"}`))
	m.want(http.StatusOK, "session", m.send("POST /v1/status", leaked, ""))
}

func TestATokenExpires(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	token := m.token("a", api.TokenRequest{Seconds: 1})
	time.Sleep(time.Until(token.Expires))
	m.want(http.StatusUnauthorized, "expired", m.send("POST /v1/status", token.Secret, ""))
}

func TestWebPagesAreRefused(t *testing.T) {
	m := newTeam(t, func(s *setup) { s.Hosts = []string{"memmoat.example", "port.example:7437", "https://url.example/"} })
	token := m.scoped("a")
	for _, header := range [][]string{{"Host", "evil.example"}, {"Host", "localhost.evil.example"}, {"Origin", "https://evil.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "cross-site"}} {
		for _, route := range []string{"POST /v1/status", "POST /mcp", "GET /healthz"} {
			m.want(http.StatusForbidden, "denied", m.send(route, token, "", header...))
		}
	}
	for _, header := range [][]string{{"Host", "localhost:7437"}, {"Host", "[::1]:7437"}, {"Host", "MemMoat.example."}, {"Host", "port.example:7437"}, {"Host", "url.example"}, {"Origin", m.url}} {
		m.want(http.StatusOK, "session", m.send("POST /v1/status", token, "", header...))
	}
}

func TestNoAuthOnlyReadsAndWrites(t *testing.T) {
	m := newTeam(t, func(s *setup) { s.NoAuth = true })
	for _, op := range api.Specs() {
		if !api.AgentScopes.Has(op.Scope) {
			m.want(http.StatusForbidden, "scope", m.send("POST /v1/"+op.Name, "", "{}", api.HeaderPerson, "true"))
		}
	}
	hold(t, m.as(""), "hello")
	m.want(http.StatusOK, `"trust":"untrusted"`, m.send("POST /v1/memory/remember", "", `{"text":"a note"}`, api.HeaderPerson, "true"))
	m.want(http.StatusUnauthorized, "proxy", m.send("POST /v1/status", "", "", "X-Forwarded-For", "192.0.2.1"))
}
