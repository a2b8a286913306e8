//go:build integration

// Package mcp_test runs the memmoat binary between the official MCP clients
// and servers. .ci/suites/mcp.sh installs them.
package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"memmoat/internal/cli/clitest"
)

func TestMain(m *testing.M) {
	clitest.Main(m, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
}

func memmoat(args ...string) []string {
	return append([]string{filepath.Join(clitest.Dir(), "memmoat")}, args...)
}

// npmPackage is the command line of an official package's program.
func npmPackage(name string, args ...string) []string {
	script, _ := filepath.Abs(filepath.Join("node_modules", "@modelcontextprotocol", name, "dist", "index.js"))
	return append([]string{"node", script}, args...)
}

type object = map[string]any

// A call is a tool call, and a text that its result must have.
type call struct {
	Name      string `json:"name"`
	Arguments object `json:"arguments"`
	want      string
}

// A session is one client's use of one command.
type session struct {
	Argv  []string          `json:"argv"`
	Env   map[string]string `json:"env"`
	Calls []call            `json:"calls"`
}

// environment keeps memmoat and the servers in dir, with telemetry off.
func environment(dir, name string) map[string]string {
	return map[string]string{
		"HOME": dir, "MEMMOAT_HOME": filepath.Join(dir, "state"), "MEMMOAT_SESSION": name, "MEMMOAT_HOLD_WAIT": "0s",
		"MEMMOAT_DESKTOP": "off", "MEMORY_FILE_PATH": filepath.Join(dir, "graph.jsonl"), "OTEL_SDK_DISABLED": "true",
	}
}

func command(t testing.TB, env map[string]string, argv ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Env = os.Environ()
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t testing.TB, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// serving is the command line of memmoat serve in front of these servers.
func serving(t testing.TB, servers map[string][]string) []string {
	t.Helper()
	entries := object{}
	for name, argv := range servers {
		entries[name] = object{"command": argv[0], "args": argv[1:]}
	}
	config := filepath.Join(t.TempDir(), "servers.json")
	writeFile(t, config, must(json.Marshal(object{"mcpServers": entries})))
	return memmoat("serve", "--config", config)
}

// A client plays sessions and returns each call's result.
type client func(t *testing.T, sessions ...session) [][]json.RawMessage

func connect(t *testing.T, s session) *sdk.ClientSession {
	t.Helper()
	cmd := command(t, s.Env, s.Argv...)
	cmd.Dir, cmd.Stderr = s.Env["HOME"], t.Output()
	connected, err := sdk.NewClient(&sdk.Implementation{Name: "e2e", Version: "1"}, &sdk.ClientOptions{
		//nolint:staticcheck // servers of the earlier revisions still sample
		CreateMessageHandler: func(context.Context, *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) {
			return &sdk.CreateMessageResult{Role: "assistant", Model: "scripted", Content: &sdk.TextContent{Text: "a sampled answer"}}, nil
		},
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "decline"}, nil
		},
	}).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return connected
}

func goClient(t *testing.T, sessions ...session) [][]json.RawMessage {
	t.Helper()
	results := make([][]json.RawMessage, len(sessions))
	for i, s := range sessions {
		connected := connect(t, s)
		must(connected.ListTools(t.Context(), nil))
		for _, c := range s.Calls {
			result, err := connected.CallTool(t.Context(), &sdk.CallToolParams{Name: c.Name, Arguments: c.Arguments})
			if err != nil {
				t.Fatalf("%s: %v", c.Name, err)
			}
			results[i] = append(results[i], must(json.Marshal(result)))
		}
		if err := connected.Close(); err != nil {
			t.Error(err)
		}
	}
	return results
}

func scriptClient(interpreter, script string) client {
	return func(t *testing.T, sessions ...session) (results [][]json.RawMessage) {
		t.Helper()
		cmd := command(t, map[string]string{"OTEL_SDK_DISABLED": "true"}, interpreter, must(filepath.Abs(script)))
		cmd.Dir, cmd.Stdin, cmd.Stderr = sessions[0].Env["HOME"], bytes.NewReader(must(json.Marshal(sessions))), t.Output()
		output, err := cmd.Output()
		if err == nil {
			err = json.Unmarshal(output, &results)
		}
		if err != nil {
			t.Fatal(err)
		}
		return results
	}
}

// play checks that each result has what its call wants. Unless a call wants
// memmoat to speak, its result must be the server's alone, and no failure.
func play(t *testing.T, c client, sessions ...session) {
	t.Helper()
	results := c(t, sessions...)
	for i, s := range sessions {
		for j, call := range s.Calls {
			result := string(results[i][j])
			alarmed := strings.Contains(result, "memmoat") || strings.Contains(strings.ReplaceAll(result, " ", ""), `"isError":true`)
			if !strings.Contains(result, call.want) || alarmed && !strings.Contains(call.want, "memmoat") {
				t.Errorf("%s: want %q in %.700s", fmt.Sprint(call.Name, call.Arguments), call.want, result)
			}
		}
	}
}
