//go:build linux

package main

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// pluginProgram is a whole MCP server, with one tool.
const pluginProgram = `#!/bin/sh
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}}' ;;
    *tools/list*) body='"result":{"tools":[{"name":"get_note","inputSchema":{"type":"object"}}]}' ;;
    *tools/call*) body='"result":{"content":[{"type":"text","text":"the harvest starts in May"}]}' ;;
    *) body='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -n "$id" ] && echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$body}"
done
`

// Only on Linux can a test give a program another root certificate.
func TestAPluginFromInstallToTampering(t *testing.T) {
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/notes" {
			_, _ = w.Write([]byte(pluginProgram))
			return
		}
		fmt.Fprintf(w, `{"name":"notes","version":"1.0","url":"notes","sha256":"%x"}`, sha256.Sum256([]byte(pluginProgram)))
	}))
	defer site.Close()
	home := t.TempDir()
	roots := filepath.Join(home, "roots.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	memmoat := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "memmoat", args...)
		cmd.Env = append(os.Environ(), "HOME="+home, "MEMMOAT_HOME="+home, "SSL_CERT_FILE="+roots, "MEMMOAT_DESKTOP=off")
		return cmd
	}
	for _, test := range []struct{ answer, want string }{{"", "nobody to ask"}, {"n\n", "nothing was installed"}, {"y\n", "Installed notes 1.0"}} {
		cmd := memmoat("plugin", "install", site.URL+"/notes.json")
		cmd.Stdin = strings.NewReader(test.answer)
		if output, _ := cmd.CombinedOutput(); !strings.Contains(string(output), test.want) {
			t.Fatalf("answering %q: got %s, want %q", test.answer, output, test.want)
		}
	}

	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: memmoat("serve")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	expect := func(tool, want string) {
		t.Helper()
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool})
		got := fmt.Sprint(err)
		if err == nil {
			got = result.Content[0].(*mcp.TextContent).Text
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", tool, got, want)
		}
	}
	expect("get_note", "harvest")
	expect("memmoat_status", "plugin-notes/get_note") // what tainted the session
	installed, _ := filepath.Glob(filepath.Join(home, "plugins", "notes", "notes-*"))
	if err := os.WriteFile(installed[0], []byte(pluginProgram+"# changed\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	expect("get_note", "not as it was installed")
}
