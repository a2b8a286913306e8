//go:build integration

package mcp_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// These need only Go: the demo's server stands behind memmoat.

// office is the command line of a server with so many tools.
func office(b *testing.B, name string, tools int) []string {
	b.Helper()
	dir, list := b.TempDir(), make([]object, tools)
	for i := range list {
		list[i] = object{
			"name":        fmt.Sprintf("get_%s_report_%d", name, i),
			"description": strings.Repeat(fmt.Sprintf("Returns the figures of report %d for one region and quarter, newest first. ", i), 4),
			"inputSchema": object{"type": "object", "properties": object{"region": object{"type": "string", "description": "The region's code."}}},
		}
	}
	writeFile(b, filepath.Join(dir, "tools.json"), must(json.Marshal(list)))
	return memmoat("demo", "server", dir)
}

type peer struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

// greet starts a command in a new session and waits for its first reply.
func greet(b *testing.B, home string, session int, argv []string) peer {
	b.Helper()
	p := peer{Cmd: command(b, environment(home, fmt.Sprint(session)), argv...)}
	p.input, p.output = must(p.StdinPipe()), bufio.NewReader(must(p.StdoutPipe()))
	if err := p.Start(); err != nil {
		b.Fatal(err)
	}
	p.ask(b, "initialize")
	return p
}

func (p peer) ask(b *testing.B, method string) []byte {
	b.Helper()
	fmt.Fprintf(p.input, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{"protocolVersion":"2025-11-25"}}`+"\n", method)
	reply := must(p.output.ReadBytes('\n'))
	if !bytes.Contains(reply, []byte(`"result"`)) {
		b.Fatalf("%s", reply)
	}
	return reply
}

// quit reports the process's memory, where the system tells it, and ends it.
func (p peer) quit(b *testing.B) {
	b.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	for field, unit := range map[string]string{"VmRSS:": "MB-resident", "RssAnon:": "MB-private"} {
		var kB float64
		if _, rest, ok := strings.Cut(string(status), field); ok {
			must(fmt.Sscan(rest, &kB))
			b.ReportMetric(kB/1024, unit)
		}
	}
	_ = p.input.Close()
	if err := p.Wait(); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkFirstReply times the start of a process up to its answer to
// initialize. Its memory is read when it has also listed its tools.
func BenchmarkFirstReply(b *testing.B) {
	server := office(b, "one", 20)
	for name, argv := range map[string][]string{"direct": server, "proxy": append(memmoat("proxy", "--"), server...), "serve": memmoat("serve")} {
		b.Run(name, func(b *testing.B) {
			home := b.TempDir()
			greet(b, home, -1, argv).quit(b)
			for session := 0; b.Loop(); session++ {
				p := greet(b, home, session, argv)
				b.StopTimer()
				p.ask(b, "tools/list")
				p.quit(b)
				b.StartTimer()
			}
		})
	}
}

// BenchmarkManyServers lists 2,000 tools of 50 servers.
func BenchmarkManyServers(b *testing.B) {
	servers := map[string][]string{}
	for i := range 50 {
		name := fmt.Sprint("office", i)
		servers[name] = office(b, name, 40)
	}
	argv := serving(b, servers)
	list := func(b *testing.B, p peer) {
		b.Helper()
		if n := bytes.Count(p.ask(b, "tools/list"), []byte("_report_")); n != 2000 {
			b.Fatalf("%d tools", n)
		}
	}
	b.Run("start and pin", func(b *testing.B) {
		for b.Loop() {
			p := greet(b, b.TempDir(), 0, argv)
			list(b, p)
			p.quit(b)
		}
	})
	b.Run("list again", func(b *testing.B) {
		p := greet(b, b.TempDir(), 0, argv)
		for list(b, p); b.Loop(); {
			list(b, p)
		}
		p.quit(b)
	})
}
