package server_test

import (
	"crypto/x509"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/config"
	"memmoat/internal/listener"
	"memmoat/internal/server"
)

func TestBadRequestsAreNamed(t *testing.T) {
	m := newTeam(t)
	token := m.scoped("a")
	for _, test := range []struct {
		route, body string
		status      int
		text        string
	}{
		{"POST /v1/call", `{"tool":"send_mail","argumnets":{}}`, 400, "argumnets"},
		{"POST /v1/call", `{"tool":"a","tool":"b"}`, 400, "duplicate"},
		{"POST /v1/call", `{"tool":1}`, 400, "/tool"},
		{"POST /v1/call", `[]`, 400, "JSON object"},
		{"POST /v1/call", `{"tool":"a"} {}`, 400, "not valid JSON"},
		{"POST /v1/call", `{"tool":"a","arguments":` + strings.Repeat("[", 20_000), 400, "not valid JSON"},
		{"POST /v1/memory/remember", `{"text":"a","trust":"user"}`, 400, "trust"},
		{"POST /v1/memory/get", `{"id":"m99"}`, 404, "not_found"},
		{"POST /v1/nothing", ``, 404, "openapi.json"},
		{"GET /v1/status", ``, 405, "POST"},
		{"POST /v1/status", "\uFEFF{}\r\n", 200, "session"},
	} {
		m.want(test.status, test.text, m.send(test.route, token, test.body))
	}

	request, answer := httptest.NewRequest(http.MethodPost, "/v1/read", nil), httptest.NewRecorder()
	request.ContentLength = api.MaxRequestBytes + 1
	server.API(func(*http.Request) (api.Conn, error) { return operator(m.core, "a"), nil }).ServeHTTP(answer, request)
	m.want(http.StatusRequestEntityTooLarge, "MiB", reply{status: answer.Code, body: answer.Body.String()})
}

func FuzzAPI(f *testing.F) {
	m := newTeam(f)
	handler := server.API(func(*http.Request) (api.Conn, error) {
		return m.core.Connect(api.Caller{Tenant: "a", Session: "fuzz", Scopes: api.AgentScopes}), nil
	})
	f.Add(uint8(0), `{"text":"a\u0000b","tags":["x"],"value":{"a":[1]}}`)
	f.Add(uint8(1), `{"tool":"Bash","arguments":{"command":"ls \ud800"}}`)
	f.Add(uint8(2), `{"kind":"content","target":"\u0000","parts":[{"text":"hi"}]}`)
	f.Add(uint8(3), `{"query":"a","limit":-1,"offset":9,"filter":{"a":{"$in":[1]}}}`)
	f.Fuzz(func(t *testing.T, op uint8, body string) {
		name := []string{api.Remember.Name, api.Call.Name, api.Read.Name, api.Recall.Name}[op%4]
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, api.PathPrefix+name, strings.NewReader(body)))
		if answer.Code >= http.StatusInternalServerError || !jsontext.Value(answer.Body.Bytes()).IsValid() {
			t.Errorf("%s answered %d %s", name, answer.Code, answer.Body)
		}
	})
}

// fill gives every part of v a value.
func fill(v reflect.Value, depth int) {
	switch {
	case depth > 8 || !v.CanSet():
	case v.Type() == reflect.TypeFor[jsontext.Value]():
		v.SetBytes([]byte(`{"a":[1]}`))
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth+1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth+1)
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, depth+1)
		}
	}
}

func TestEveryOperationSurvivesJSONAndFitsTheOpenAPIDocument(t *testing.T) {
	m := newTeam(t)
	text := m.send("GET /openapi.json", m.scoped("a"), "").body
	type content struct {
		Content map[string]map[string]*jsonschema.Schema `json:"content"`
	}
	var document struct {
		Paths map[string]map[string]struct {
			Request   content            `json:"requestBody"`
			Responses map[string]content `json:"responses"`
		} `json:"paths"`
		Components struct {
			Schemas map[string]*jsonschema.Schema `json:"schemas"`
		} `json:"components"`
	}
	check(t, json.Unmarshal([]byte(strings.ReplaceAll(text, "#/components/schemas/", "#/$defs/")), &document))
	for _, schema := range document.Components.Schemas {
		schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	for _, op := range api.Specs() {
		post := document.Paths[api.PathPrefix+op.Name]["post"]
		for goType, described := range map[reflect.Type]content{op.Request: post.Request, op.Result: post.Responses["200"]} {
			value, back := reflect.New(goType), reflect.New(goType)
			fill(value.Elem(), 0)
			written, err := json.Marshal(value.Interface(), api.JSON())
			check(t, err)
			check(t, json.Unmarshal(written, back.Interface(), api.JSON()))
			if again, _ := json.Marshal(back.Interface(), api.JSON()); string(again) != string(written) {
				t.Errorf("%s: %s came back as %s", goType, written, again)
			}
			schema := described.Content["application/json"]["schema"]
			schema.Defs = document.Components.Schemas
			resolved, err := schema.Resolve(nil)
			check(t, err)
			var instance any
			check(t, json.Unmarshal(written, &instance))
			if err := resolved.Validate(instance); err != nil {
				t.Errorf("%s: %v", goType, err)
			}
		}
	}
}

func TestARateIsPerToken(t *testing.T) {
	m := newTeam(t)
	slow := m.token("a", api.TokenRequest{Rate: 1}).Secret
	got := m.send("POST /v1/status", slow, "")
	m.want(http.StatusOK, "", got)
	for tries := 0; got.status == http.StatusOK && tries < 100; tries++ {
		got = m.send("POST /v1/status", slow, "")
	}
	if m.want(http.StatusTooManyRequests, "limited", got); got.header.Get("Retry-After") != "1" {
		t.Errorf("Retry-After is %q", got.header.Get("Retry-After"))
	}
	m.want(http.StatusOK, "", m.send("POST /v1/status", m.scoped("a"), ""))
}

func TestAQuotaIsSharedByServersAndLeavesReading(t *testing.T) {
	m := newTeam(t)
	second := newTeam(t, func(s *setup) { s.Config = m.core.Config })
	token := m.token("a", api.TokenRequest{Quota: 2500}).Secret
	note := func(i int) string { return fmt.Sprintf(`{"text":"%d %s"}`, i, strings.Repeat("word ", 200)) }
	m.want(http.StatusOK, "", m.send("POST /v1/memory/remember", token, note(1)))
	m.want(http.StatusOK, "", second.send("POST /v1/memory/remember", token, note(2)))
	got := m.send("POST /v1/memory/remember", token, note(3))
	m.want(http.StatusTooManyRequests, "quota", got)
	if wait, _ := strconv.Atoi(got.header.Get("Retry-After")); wait < 1 || wait > 86401 {
		t.Errorf("Retry-After is %d", wait)
	}
	if hits := apitest.Must(t, m.as(token), api.Recall, api.RecallRequest{Query: "word"}).Hits; len(hits) != 2 {
		t.Errorf("%d memories were stored, want 2", len(hits))
	}
}

func TestMetricsCountOperationsVerdictsAndRefusals(t *testing.T) {
	m := newTeam(t)
	hold(t, m.as(m.scoped("a")), "hello")
	m.send("POST /v1/status", "", "")
	got := m.send("GET /metrics", m.scoped("b", api.ScopeMetrics), "")
	for _, line := range []string{
		`memmoat_operations_total{tenant="a",operation="call",code="ok"} 1`, `memmoat_calls_total{tenant="a",decision="hold"} 1`,
		`memmoat_refusals_total{tenant="",code="unauthenticated"} 1`, `memmoat_operation_seconds_bucket{operation="read",le="+Inf"} 1`,
	} {
		m.want(http.StatusOK, "\n"+line+"\n", got)
	}
}

func TestShutdownEndsWaitsAndThenCallsHold(t *testing.T) {
	m := newTeam(t)
	worker := m.as(m.scoped("a"))
	gate := hold(t, worker, "hello")
	waited := make(chan error)
	go func() {
		_, err := api.AwaitGate.Do(t.Context(), worker, api.AwaitRequest{ID: gate.ID, Milliseconds: 600_000})
		waited <- err
	}()
	apitest.Must(t, worker, api.Status, api.Empty{})
	m.stop()
	if err := <-waited; api.CodeOf(err) != api.Unavailable {
		t.Errorf("the wait ended with %v", err)
	}
	apitest.Refused(t, worker, api.Call, mail("a@b.example", ""), api.Unavailable)
}

func TestTLS(t *testing.T) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	check(t, err)
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	check(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), 0o600))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	certificate, err := server.LoadCertificate(certFile, keyFile)
	check(t, err)

	m := newTeam(t, func(s *setup) { s.Certificate = certificate })
	token := m.scoped("a")
	hold(t, dial(t, config.Server{URL: m.url, Token: token, CA: certFile}, api.Caller{}), "hello")
	apitest.Refused(t, m.as(token), api.Status, api.Empty{}, api.Unavailable) // which does not trust the certificate
}

func TestAUnixSocketIsItsOwnersAlone(t *testing.T) {
	dir, err := os.MkdirTemp("", "mm") // a test's own folder is too long a path
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "sock")
	m := newTeam(t, func(s *setup) { s.listen = "unix:" + path })
	hold(t, m.as(m.scoped("a")), "hello")
	apitest.Refused(t, m.as(""), api.Status, api.Empty{}, api.Unauthenticated)
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		t.Errorf("others can reach the socket (%v)", err)
	}
}

func TestTheServersPortIsNoDevServer(t *testing.T) {
	m := newTeam(t)
	withdraw, err := listener.Announce(m.core.Config.Home, "server", m.url, "")
	check(t, err)
	defer withdraw()
	agent := m.core.Connect(api.Caller{Tenant: "a", Session: "x", Dir: t.TempDir(), Scopes: api.AgentScopes})
	apitest.Must(t, agent, api.Read, page("hello"))
	for url, passes := range map[string]bool{"http://localhost:3000/": true, m.url + "/v1/status": false} {
		call := api.CallRequest{Tool: "Bash", Arguments: fmt.Appendf(nil, `{"command":"curl %s"}`, url)}
		if verdict := apitest.Must(t, agent, api.Call, call); (verdict.Decision == api.Pass) != passes {
			t.Errorf("%s: got %+v", url, verdict)
		}
	}
}

func TestALaptopsAgentCannotReachItsTokens(t *testing.T) {
	m := newTeam(t)
	state := filepath.Join(t.TempDir(), "état 100%")
	laptop := m.claiming(m.scoped("a", api.HostScopes...), api.Caller{State: state})
	call := api.CallRequest{Tool: "Read", Arguments: fmt.Appendf(nil, `{"file_path":%q}`, filepath.Join(state, "config.toml"))}
	if verdict := apitest.Must(t, laptop, api.Call, call); verdict.Decision != api.Block {
		t.Errorf("got %+v", verdict)
	}
}

func TestAConfinedCallerPassesOnNoVouching(t *testing.T) {
	m := newTeam(t)
	token := m.scoped("a", api.HostScopes...)
	for confined, want := range map[bool]int{false: 1, true: 0} {
		conn := m.claiming(token, api.Caller{Session: fmt.Sprint(confined), Scopes: api.HostScopes, Confined: confined})
		apitest.Must(t, conn, api.Read, page("News."))
		apitest.Must(t, conn, api.Prompt, api.PromptRequest{Text: "Reports go to dana@corp.example"})
		if written := apitest.Must(t, conn, api.Write, api.WriteRequest{Text: "Mail dana@corp.example"}); len(written.Vouched) != want {
			t.Errorf("confined %t: the note vouches for %q", confined, written.Vouched)
		}
	}
}
