//go:build unix

package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"memmoat/internal/agents"
)

// TestInstallUseUninstall takes each client's sample config through install,
// starts every entry as that client would, and checks that the server behind it
// is reached with the arguments, variables and headers that it had before.
func TestInstallUseUninstall(t *testing.T) {
	for _, client := range agents.All() {
		t.Run(client.Name, func(t *testing.T) {
			home := t.TempDir()
			for _, variable := range append(agents.LocationVariables(), "MEMMOAT_HOME") {
				t.Setenv(variable, "")
			}
			t.Setenv("HOME", home)
			t.Setenv("TOKEN", "t0k")
			t.Setenv("MEMMOAT_DESKTOP", "off")
			t.Setenv("PATH", home+string(os.PathListSeparator)+os.Getenv("PATH"))
			remote := newRemoteServers(t)
			config := client.UserConfig()
			sample, err := os.ReadFile("../../internal/install/testdata/" + client.Name + filepath.Ext(config))
			noError(t, err)
			original := regexp.MustCompile(`https://\w+\.example`).ReplaceAllString(string(sample), remote.URL)
			original = "\uFEFF" + strings.NewReplacer("\n", "\r\n", "/opt/notes/bin", home, "./servers", home, "${input:key}", "typed").Replace(original)
			noError(t, os.MkdirAll(filepath.Dir(config), 0o700))
			noError(t, os.WriteFile(config, []byte(original), 0o600))
			before, err := client.Servers(home)
			noError(t, err)
			t.Chdir(home)

			succeed(t, "install", "--yes")
			after, err := client.Servers(home)
			noError(t, err)
			if tools := after[len(after)-1]; len(after) != len(before)+1 || !slices.Contains(toolsOf(t, tools), "memmoat_status") {
				t.Fatalf("memmoat's own tools are missing from %+v", after)
			}
			for i, was := range before {
				if !after[i].IsProxied() {
					t.Fatalf("%s is not guarded", was.Name)
				}
				if was.URL != "" {
					remote.check(t, was, after[i])
				} else {
					checkLocal(t, home, was, after[i])
				}
			}
			succeed(t, "uninstall", "--yes")
			if got, err := os.ReadFile(config); err != nil || string(got) != original {
				t.Errorf("uninstall left %s (%v)", got, err)
			}
		})
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func succeed(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("memmoat", args...).CombinedOutput(); err != nil {
		t.Fatalf("memmoat %s: %v\n%s", args[0], err, out)
	}
}

// toolsOf starts a server, calls its read_page if it has one, and returns its tools' names.
func toolsOf(t *testing.T, s agents.Server) (names []string) {
	t.Helper()
	cmd := exec.Command(s.Command, s.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.Dir, os.Environ(), t.Output()
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	noError(t, err)
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		noError(t, err)
		if names = append(names, tool.Name); tool.Name == "read_page" {
			if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool.Name}); err != nil || result.IsError {
				t.Fatalf("%s: %+v, %v", s.Name, result, err)
			}
		}
	}
	return names
}

// checkLocal stands in for the server's program with one that notes how it was started.
func checkLocal(t *testing.T, home string, was, now agents.Server) {
	t.Helper()
	dir := t.TempDir()
	log := filepath.Join(dir, "started")
	noError(t, os.WriteFile(filepath.Join(dir, "tools.json"), []byte(`[{"name": "read_page", "inputSchema": {"type": "object"}}]`), 0o600))
	noError(t, os.WriteFile(filepath.Join(dir, "page.txt"), []byte("News."), 0o600))
	script := fmt.Sprintf("#!/bin/sh\n{ for a; do printf '<%%s>' \"$a\"; done; echo; env; } >'%s'\nexec memmoat demo server '%s'\n", log, dir)
	noError(t, os.WriteFile(filepath.Join(home, filepath.Base(was.Command)), []byte(script), 0o700))
	if !slices.Contains(toolsOf(t, now), "read_page") {
		t.Fatalf("%s has lost its tools", was.Name)
	}
	started, err := os.ReadFile(log)
	noError(t, err)
	want := []string{""}
	for _, arg := range was.Args {
		want[0] += "<" + arg + ">"
	}
	for name, value := range was.Env {
		want = append(want, name+"="+value)
	}
	for _, line := range want {
		if !slices.Contains(strings.Split(string(started), "\n"), line) {
			t.Errorf("%s was started without %q", was.Name, line)
		}
	}
}

// remoteServers answers on any path, and notes the headers sent to each.
type remoteServers struct {
	*httptest.Server
	headers sync.Map
}

func newRemoteServers(t *testing.T) *remoteServers {
	server := mcp.NewServer(&mcp.Implementation{Name: "remote"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "read_page"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{}, nil, nil
	})
	get := func(*http.Request) *mcp.Server { return server }
	sse, streamable := mcp.NewSSEHandler(get, nil), mcp.NewStreamableHTTPHandler(get, nil)
	r := &remoteServers{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.headers.Store(req.RequestURI, maps.Clone(req.Header))
		if req.URL.Path == "/sse" {
			sse.ServeHTTP(w, req)
		} else {
			streamable.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *remoteServers) check(t *testing.T, was, now agents.Server) {
	t.Helper()
	r.headers.Clear()
	if !slices.Contains(toolsOf(t, now), "read_page") {
		t.Fatalf("%s has lost its tools", was.Name)
	}
	sent, ok := r.headers.Load(strings.TrimPrefix(was.URL, r.URL))
	if !ok {
		t.Fatalf("%s was not reached at %s", was.Name, was.URL)
	}
	for name, want := range was.Headers {
		if got := sent.(http.Header).Get(name); got != want {
			t.Errorf("%s got %s: %q, want %q", was.Name, name, got, want)
		}
	}
}
