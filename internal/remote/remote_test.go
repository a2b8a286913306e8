package remote_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/remote"
)

func connect(t *testing.T, caller api.Caller, answer http.HandlerFunc) api.Conn {
	t.Helper()
	web := httptest.NewServer(answer)
	t.Cleanup(web.Close)
	backend, err := remote.New(config.Server{URL: web.URL + "/", Token: "agent", ApproverToken: "approver"})
	if err != nil {
		t.Fatal(err)
	}
	return backend.Connect(caller)
}

func TestAnythingButAnAnswerIsUnavailable(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"a login page": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"a bad gateway": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"decision":"pass"}`, http.StatusBadGateway)
		},
		"a dropped connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/call" {
				t.Errorf("the token went to %s", r.URL)
			}
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
	} {
		conn := connect(t, api.Caller{Scopes: api.AgentScopes}, answer)
		if verdict, err := api.Call.Do(t.Context(), conn, api.CallRequest{}); api.CodeOf(err) != api.Unavailable || verdict.Decision == api.Pass {
			t.Errorf("%s: got %+v, %v", name, verdict, err)
		}
	}
}

func TestOnlyThePersonSendsTheApproversToken(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"policy":%q}`, r.Header.Get("Authorization"))
	}
	for person, want := range map[bool]string{false: "Bearer agent", true: "Bearer approver"} {
		conn := connect(t, api.Caller{Session: "name:a\r\nb", Person: person, Scopes: api.AgentScopes}, echo)
		if got, err := api.Status.Do(t.Context(), conn, api.Empty{}); got.Policy != want {
			t.Errorf("got %q, %v; want %q", got.Policy, err, want)
		}
		if _, err := api.Decide.Do(t.Context(), conn, api.DecideRequest{}); api.CodeOf(err) != api.Denied {
			t.Errorf("a connection without the approve scope got %v", err)
		}
	}
}

func TestAMissingSettingIsNamed(t *testing.T) {
	deny := func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"code":"denied","message":"no"}`, http.StatusForbidden)
	}
	for setting, start := range map[string]func(http.Handler) *httptest.Server{
		"MEMMOAT_APPROVER_TOKEN": httptest.NewServer, "MEMMOAT_SERVER_CA": httptest.NewTLSServer,
	} {
		web := start(http.HandlerFunc(deny))
		t.Cleanup(web.Close)
		backend, err := remote.New(config.Server{URL: web.URL, Token: "agent"})
		if err == nil {
			_, err = api.Gates.Do(t.Context(), backend.Connect(api.Caller{Person: true, Scopes: api.PersonScopes}), api.GatesRequest{})
		}
		if err == nil || !strings.Contains(err.Error(), setting) {
			t.Errorf("got %v, want a word of %s", err, setting)
		}
	}
}

func TestATokenNeverCrossesTheNetworkInTheClearUnasked(t *testing.T) {
	for url, allowed := range map[string]bool{
		"https://memmoat.example": true, "http://LOCALHOST:7437": true, "http://[::1]:7437": true, "unix:/run/memmoat.sock": true,
		"http://memmoat.example": false, "http://127.0.0.1.evil.example": false, "https://u:p@memmoat.example": false, "memmoat.example:7437": false,
	} {
		if _, err := remote.New(config.Server{URL: url}); (err == nil) != allowed {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
