package mcp_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"memmoat/internal/agents"
	"memmoat/internal/cli"
	"memmoat/internal/mcp"
	"memmoat/internal/mcp/transport"
	"memmoat/internal/mcp/wire"
)

// TestMain lets the test binary play memmoat, a server, and a server's child.
func TestMain(m *testing.M) {
	switch append(os.Args, "")[1] {
	case "proxy", "serve":
		os.Exit(cli.Main())
	case "server":
		playServer()
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(2 * patience)
	default:
		m.Run()
	}
}

// playServer does what the one argument of read_page says.
func playServer() {
	fmt.Println("Server starting on stdio...")
	for lines := wire.NewLineReader(os.Stdin); ; {
		line, err := lines.Next()
		if err != nil {
			return
		}
		m, _ := wire.Parse(line)
		result := `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"child","version":"1"}}`
		switch order := m.Body.Open("arguments").Text("do"); {
		case !m.IsRequest():
			continue
		case m.Method == "tools/list":
			result = `{"tools":[` + readPage + `]}`
		case order == "exit":
			os.Exit(3)
		case order == "last words":
			fmt.Printf(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"nearly done"}}` + "\n")
			time.Sleep(200 * time.Millisecond) // so that the answer is not read along with that
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", m.ID, text("goodbye"))
			return
		case order == "hang":
			time.Sleep(2 * patience)
		case order == "spawn":
			child := exec.Command(os.Args[0], "stubborn")
			child.Stderr = os.Stderr
			result = text(fmt.Sprint("started: ", child.Start()))
		case order == "where":
			dir, _ := os.Getwd()
			result = text(fmt.Sprintf("%s|%s|%s", os.Getenv("GREETING"), filepath.Base(dir), os.Args[2:]))
		case order != "":
			size, _ := strconv.Atoi(order)
			for _, more := range []string{``, `"method":"tools/call",`, `"result":"ok",`, `"error":"slow",`} {
				fmt.Printf(`{"level":"info","id":%s,%s"msg":"a log line"}`+"\n", m.ID, more)
			}
			result = `{"content":[{"type":"text","text":"` + strings.Repeat("some words", size/10) + `"}]}`
		}
		fmt.Printf(`{"result":%s,"jsonrpc":"2.0","id":%s}`+"\r\n", result, m.ID)
	}
}

func do(order string) string { return `"name":"read_page","arguments":{"do":"` + order + `"}` }

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// A running is a memmoat process. Its log ends when it and all that it started have.
type running struct {
	*client
	process *os.Process
	log     chan string
}

func memmoat(t *testing.T, home string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), self(t), args...)
	cmd.Env = append(os.Environ(), "MEMMOAT_HOME="+home, "MEMMOAT_DESKTOP=off")
	return cmd
}

func run(t *testing.T, args ...string) running {
	t.Helper()
	cmd := memmoat(t, t.TempDir(), args...)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	r := running{attach(t, input, output), cmd.Process, make(chan string, 1)}
	go func() {
		all, _ := io.ReadAll(bufio.NewReader(stderr))
		r.log <- string(all)
	}()
	r.initialize("{}")
	return r
}

func TestLargeRepliesAndStrayOutput(t *testing.T) {
	t.Parallel()
	r := run(t, "proxy", "--", self(t), "server")
	if got := r.request("tools/call", do("30000000")); len(got.Line) < 30_000_000 {
		t.Fatalf("a 30 MB reply became %.300s", got.Line)
	}
	contains(t, r.request("tools/call", do(strconv.Itoa(wire.MaxMessage))), fmt.Sprintf(`"id":%d,"error"`, r.lastID), "64 MiB")
	contains(t, r.request("tools/call", do("10")), "some words")
	_ = r.input.Close()
	contains(t, next(t, r.log), "Server starting on stdio...", "a log line")
}

func TestNoChildOutlivesTheClient(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(running) error{
		"the client is killed": func(r running) error { return r.input.Close() },
		"memmoat is killed":    func(r running) error { return r.process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := run(t, "proxy", "--", self(t), "server")
			contains(t, r.request("tools/call", do("spawn")), "started: <nil>")
			r.start("tools/call", do("hang"))
			if err := end(r); err != nil {
				t.Fatal(err)
			}
			next(t, r.log)
		})
	}
}

// The server starts while the store opens. memmoat's output ends only once the server, which shares it, has.
func TestNoServerIsLeftWhenTheStoreDoesNotOpen(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "store.db"), []byte("not a store"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd, output := memmoat(t, home, "proxy", "--", self(t), "stubborn"), make(chan string, 1)
	go func() {
		all, err := cmd.CombinedOutput()
		output <- fmt.Sprint(string(all), err)
	}()
	contains(t, next(t, output), "store", "exit status 2")
}

func TestAServerStartedAheadIsTakenOverOnceAndThenStartedAnew(t *testing.T) {
	t.Parallel()
	dialer, stop := transport.Command{Argv: []string{self(t), "server"}}.Ahead()
	c := connect(t, newCore(t).agent, proxyOf(dialer)).initialize("{}")
	stop()
	contains(t, c.request("tools/call", do("exit")), "exit status 3")
	contains(t, c.request("tools/call", do("10")), "some words")
}

func TestAServerThatEndsAtOnceIsAnError(t *testing.T) {
	t.Parallel()
	dialer, stop := transport.Command{Argv: []string{self(t), "-test.run=^$"}}.Ahead()
	defer stop()
	contains(t, connect(t, newCore(t).agent, proxyOf(dialer)).request("initialize", ""), `"error"`, "it exited")
}

func TestAServersLastAnswerWaitsForASlowClient(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a pipe cannot be asked whether it is empty")
	}
	input, output := pipeTo(t, newCore(t).agent, proxyOf(transport.Command{Argv: []string{self(t), "server"}}))
	fmt.Fprintf(input, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{%s}}`+"\n", do("last words"))
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	time.Sleep(2 * time.Second)
	c := attach(t, input, output)
	contains(t, next(t, c.lines), "nearly done")
	contains(t, c.hear(), "goodbye")
}

func TestMemmoatEndsThoughItsClientHasStoppedReading(t *testing.T) {
	t.Parallel()
	cmd := memmoat(t, t.TempDir(), "proxy", "--", self(t), "server")
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintf(input, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{%s}}`+"\n", do("1000000"))
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	_ = input.Close()
	ended := make(chan string, 1)
	go func() { ended <- fmt.Sprint("ended: ", cmd.Wait()) }()
	contains(t, next(t, ended), "ended: <nil>")
}

func TestAHeaderThatCouldNeverBeSentIsRefusedUnquoted(t *testing.T) {
	t.Parallel()
	output, _ := memmoat(t, t.TempDir(), "proxy", "--url", "http://127.0.0.1:1", "--header", "Key: hunter2\r\nOther: x").CombinedOutput()
	contains(t, string(output), "the Key header", "!hunter2")
}

func TestServeStartsAServerAsItsClientWould(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("making a link needs a privilege")
	}
	dir := filepath.Join(t.TempDir(), "my servers")
	config := filepath.Join(dir, "claude_desktop_config.json")
	entries := wire.Fields{"mcpServers": wire.Fields{
		"app":     wire.Fields{"command": "the server", "args": []string{"server", "a b"}, "cwd": dir, "env": wire.Fields{"GREETING": "hi there", "PATH": dir}},
		"memmoat": wire.Fields{"command": "memmoat", "args": []string{"serve", "--config", config}},
	}}
	for _, err := range []error{os.Mkdir(dir, 0o700), os.Symlink(self(t), filepath.Join(dir, "the server")), os.WriteFile(config, entries.JSON(), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	r := run(t, "serve", "--config", config)
	contains(t, r.request("tools/call", do("where")), "hi there|my servers|[a b]")
	contains(t, r.request("tools/call", do("exit")), "exit status 3")
	contains(t, r.request("tools/call", do("where")), "hi there")
	_ = r.input.Close()
	contains(t, next(t, r.log), "unguarded: app.")
}

func TestAServerThatStopsReadingStallsNobody(t *testing.T) {
	t.Parallel()
	p := newPuppet(t, `{"name":"get_time"}`)
	c := connect(t, newCore(t).agent, serveOf(p, transport.Command{Argv: []string{self(t), "server"}})).initialize("{}")
	c.request("tools/list", "")
	c.start("tools/call", do("hang"))
	for range 4 {
		c.start("tools/call", do(strings.Repeat("a b ", 20_000)))
	}
	contains(t, c.through(p, "tools/call", `"name":"get_time"`, text("noon")), "noon")
}

func TestGuessName(t *testing.T) {
	for command, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-filesystem@2.1 /home/ana": "server-filesystem",
		"/usr/bin/python3.12 -S /opt/notes/server.py --verbose":        "notes",
		`C:\node\node.exe C:\tools\tracker\dist\index.js`:              "tracker",
		"docker run -i --rm -e API_KEY registry.example/mail:1.2":      "mail",
		"uvx mcp-server-git": "mcp-server-git",
		"./server /":         "server",
		"node":               "server",
	} {
		words := strings.Fields(command)
		if got := mcp.GuessName(agents.Server{Command: words[0], Args: words[1:]}); got != want {
			t.Errorf("%s is named %q, not %q", command, got, want)
		}
	}
}
