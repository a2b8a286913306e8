package ui_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/install"
	"memmoat/internal/store/storetest"
	"memmoat/internal/ui"
)

type site struct {
	*testing.T
	*ui.Dashboard
	core *core.Core
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSite(t *testing.T) *site {
	t.Setenv("HOME", t.TempDir())
	s := &site{T: t, core: must(core.Open(t.Context(), storetest.Config(t)))}
	server := httptest.NewUnstartedServer(nil)
	s.Dashboard = &ui.Dashboard{Host: server.Listener.Addr().String(), Dir: t.TempDir(), Health: func(context.Context) (any, error) {
		unguarded := install.Finding{Problem: true, What: "the server notes was added since, and is not guarded", Fix: "memmoat install cursor"}
		return map[string]any{"clients": []install.State{{Title: "Cursor", Hooks: true, Guarded: []string{"mail", "web"}, Findings: []install.Finding{unguarded}}}}, nil
	}}
	s.Person = s.core.Connect(core.AsPerson(api.Caller{Tenant: "default", Dir: s.Dir}))
	server.Config.Handler = s.Handler()
	server.Start()
	t.Cleanup(func() {
		server.Close()
		_ = s.core.Close()
	})
	return s
}

func (s *site) request(method, path, body string, headers ...string) (status int, text string) {
	req := must(http.NewRequestWithContext(s.Context(), method, "http://"+s.Host+path, strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if req.Header.Set(name, value); name == "Host" {
			req.Host = value
		}
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	defer res.Body.Close()
	if !strings.Contains(res.Header.Get("Content-Security-Policy"), "default-src 'none'") || len(res.Cookies()) > 0 {
		s.Errorf("%s %s: no content policy, or a cookie: %v", method, path, res.Header)
	}
	return res.StatusCode, string(must(io.ReadAll(res.Body)))
}

func TestOnlyTheLinkLogsInAndOnlyOnce(t *testing.T) {
	s := newSite(t)
	_, code, _ := strings.Cut(s.Link(), "#login=")
	if status, page := s.request("GET", "/", ""); status != http.StatusOK || strings.Contains(page, code) {
		t.Fatalf("the page has status %d, or gives the code away", status)
	}
	paths := []string{"/local/health", "/local/drift", "/local/accept"}
	for _, op := range api.Specs() {
		paths = append(paths, api.PathPrefix+op.Name)
	}
	for _, path := range paths {
		if status, _ := s.request("POST", path, "{}", "Authorization: Bearer "+code); status != http.StatusUnauthorized {
			t.Errorf("%s without a token: status %d", path, status)
		}
	}

	_, token := s.request("POST", "/login", `{"code":"`+code+`"}`)
	bearer := "Authorization: Bearer " + strings.Trim(token, `"`)
	for _, test := range []struct {
		path, body, header string
		want               int
	}{
		{"/v1/gates/list", "{}", "Origin: http://" + s.Host, http.StatusOK},
		{"/v1/gates/list", "{}", "Origin: https://evil.example", http.StatusForbidden},
		{"/v1/gates/list", "{}", "Sec-Fetch-Site: same-site", http.StatusForbidden},
		{"/v1/gates/list", "{}", "Host: evil.example", http.StatusForbidden},
		{"/login", `{"code":"` + code + `"}`, "Accept: */*", http.StatusUnauthorized},
	} {
		if status, text := s.request("POST", test.path, test.body, bearer, test.header); status != test.want {
			t.Errorf("%s with %s: got %d %s, want %d", test.path, test.header, status, text, test.want)
		}
	}
}
