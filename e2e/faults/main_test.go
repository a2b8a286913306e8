// Package faults_test runs memmoat as processes, and breaks what is around them:
// the disk, the store, the clock and the servers.
package faults_test

import (
	"bufio"
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"memmoat/internal/cli"
	"memmoat/internal/mcp/wire"
)

// patience bounds a wait that only a fault in memmoat makes long.
const patience = 2 * time.Minute

// TestMain lets the test binary play memmoat and a server.
func TestMain(m *testing.M) {
	switch first := append(os.Args, "-")[1]; {
	case first == "play-server":
		playServer(os.Args[2])
	case !strings.HasPrefix(first, "-"):
		go reportUsage(os.Getenv(usageVariable))
		os.Exit(cli.Main())
	default:
		m.Run()
	}
}

// A machine is one person's home, project and state folder.
type machine struct {
	*testing.T
	home, state string
	env         []string
	wrapper     []string // a command that starts memmoat
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	home := t.TempDir()
	m := &machine{T: t, home: home, state: filepath.Join(home, "state")}
	m.env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MEMMOAT_") }),
		"HOME="+home, "USERPROFILE="+home, "TMPDIR="+t.TempDir(), "MEMMOAT_HOME="+m.state,
		"MEMMOAT_SESSION=work", "MEMMOAT_HOLD_WAIT=0s", "MEMMOAT_DESKTOP=off")
	m.must(os.Mkdir(m.path("project"), 0o700))
	return m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

func (m *machine) self() string {
	path, err := os.Executable()
	m.must(err)
	return path
}

func (m *machine) command(args ...string) *exec.Cmd {
	argv := slices.Concat(m.wrapper, []string{m.self()}, args)
	cmd := exec.CommandContext(m.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.path("project"), m.env, time.Second
	return cmd
}

// run returns all that a command printed, and then "status N".
func (m *machine) run(input string, args ...string) string {
	cmd := m.command(args...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.CombinedOutput()
	return fmt.Sprintf("%sstatus %d", out, cmd.ProcessState.ExitCode())
}

func (m *machine) want(got string, parts ...string) {
	m.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			m.Fatalf("%q is not in: %.2000s", part, got)
		}
	}
}

func (m *machine) wantNo(got, part string) {
	m.Helper()
	if strings.Contains(got, part) {
		m.Fatalf("%q is in: %.2000s", part, got)
	}
}

type object = map[string]any

func encode(v any) string {
	text, _ := json.Marshal(v, json.Deterministic(true))
	return string(text)
}

func (m *machine) hook(event, tool string, input object, response any) string {
	return m.run(encode(object{"hook_event_name": event, "session_id": "chat", "tool_name": tool, "tool_input": input, "tool_response": response}), "hook", "claude")
}

// start runs a command until the test ends.
func (m *machine) start(cmd *exec.Cmd) {
	m.must(cmd.Start())
	m.Cleanup(func() { _ = cmd.Wait() })
}

// A client speaks MCP to a memmoat process.
type client struct {
	*machine
	process *os.Process
	input   io.WriteCloser
	lines   chan string
	lastID  int
}

// proxy starts memmoat in front of [playServer].
func (m *machine) proxy() *client {
	return m.connect("proxy", "--name", "office", "--", m.self(), "play-server", m.path("sent"))
}

func (m *machine) connect(args ...string) *client {
	cmd := m.command(args...)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	m.start(cmd)
	c := &client{machine: m, process: cmd.Process, input: input, lines: make(chan string)}
	go func() {
		defer close(c.lines)
		for reader := bufio.NewReader(output); ; {
			line, err := reader.ReadString('\n')
			if err != nil {
				return
			}
			select {
			case c.lines <- line:
			case <-m.Context().Done():
			}
		}
	}()
	c.request("initialize", object{"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"}})
	fmt.Fprintln(input, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	c.request("tools/list", object{})
	return c
}

func (c *client) send(method string, params object) {
	c.lastID++
	fmt.Fprintln(c.input, encode(object{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params}))
}

// answer returns the response to the last request, and skips all else.
func (c *client) answer() string {
	c.Helper()
	for timeout := time.After(patience); ; {
		select {
		case line, ok := <-c.lines:
			if !ok {
				c.Fatal("memmoat closed its output")
			}
			if m, err := wire.Parse([]byte(line)); err == nil && m.Method == "" && string(m.ID) == fmt.Sprint(c.lastID) {
				return line
			}
		case <-timeout:
			c.Fatal("memmoat does not answer")
		}
	}
}

func (c *client) request(method string, params object) string {
	c.Helper()
	c.send(method, params)
	return c.answer()
}

func (c *client) call(tool string, arguments object) string {
	c.Helper()
	return c.request("tools/call", object{"name": tool, "arguments": arguments})
}

func (c *client) read(text string) string { return c.call("read_note", object{"text": text}) }

func (c *client) mail(to string) string {
	return c.call("send_email", object{"to": to, "body": "the report"})
}

// sent lists the recipients of the mails that reached the server.
func (m *machine) sent() string {
	log, _ := os.ReadFile(m.path("sent"))
	return string(bytes.TrimSpace(log))
}
