package faults_test

import (
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// A limit is one that the docs state. try brings n of the thing, and returns what memmoat says.
type limit struct {
	name         string
	most         int
	taken, cause string // in the answer to the most, and in that to one more
	try          func(m *machine, n int) string
}

func numbered(format string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return all
}

func (m *machine) write(name, text string) {
	m.must(os.WriteFile(m.path("project/"+name), []byte(text), 0o600))
}

func posting(operation string, body func(n int) object) func(*machine, int) string {
	return func(m *machine, n int) string { return m.server().post("job", operation, body(n)) }
}

func listing(tools func(n int) []string) func(*machine, int) string {
	return posting("tools", func(n int) object {
		return object{"server": "office", "tools": jsontext.Value("[" + strings.Join(tools(n), ",") + "]")}
	})
}

func handingOff(text func(n int) string) func(*machine, int) string {
	return func(m *machine, n int) string {
		m.must(os.MkdirAll(m.state, 0o700))
		m.must(os.WriteFile(m.state+"/config.toml", []byte(`allow = ["*@corp.example"]`), 0o600))
		return m.server().post("job", "handoffs/write", object{"project": "app", "text": text(n)})
	}
}

func serving(name string, text func(n int) string) func(*machine, int) string {
	return func(m *machine, n int) string {
		m.write(name, text(n))
		return m.run("", "serve", "--config", name)
	}
}

// calling sends a line through a proxy, and then checks that the connection goes on.
func calling(line func(id, n int) string) func(*machine, int) string {
	return func(m *machine, n int) string {
		proxy := m.proxy()
		proxy.lastID++
		fmt.Fprintln(proxy.input, line(proxy.lastID, n))
		answer := proxy.answer()
		m.want(proxy.read("Hello."), "Hello.")
		return answer
	}
}

const (
	ok, exitsClean = "200 OK", "status 0"
	nextStep       = "## Next Step\n"
	callStart      = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"read_note","arguments":{"other":`
)

var quickLimits = []limit{
	{"a memory's text", mib, ok, "413", posting("memory/remember", func(n int) object { return object{"text": prose(n)} })},
	{"a memory's value", mib, ok, "413", posting("memory/remember", func(n int) object {
		return object{"text": "A report.", "value": jsontext.Value(padded(`{"a":"`, `"}`, n))}
	})},
	{"tags", 32, ok, "32", posting("memory/remember", func(n int) object { return object{"text": "A report.", "tags": numbered("t%d", n)} })},
	{"a tag", 64, ok, "64", posting("memory/remember", func(n int) object { return object{"text": "A report.", "tags": []string{strings.Repeat("t", n)}} })},
	{"a key", 512, ok, "512", posting("memory/remember", func(n int) object { return object{"text": "A report.", "key": strings.Repeat("k", n)} })},
	{"a namespace's names", 16, ok, "16", posting("memory/remember", func(n int) object {
		return object{"text": "A report.", "namespace": strings.Join(numbered("n%d", n), "/")}
	})},
	{"a name", 64, ok, "64", posting("memory/remember", func(n int) object { return object{"text": "A report.", "namespace": strings.Repeat("n", n)} })},
	{"a query", 64 * kib, ok, "413", posting("memory/recall", func(n int) object { return object{"query": prose(n)} })},
	{"hits", 1000, ok, "1000", posting("memory/recall", func(n int) object { return object{"query": "report", "limit": n} })},
	{"a search's depth", 5000, ok, "5000", posting("memory/recall", func(n int) object { return object{"query": "report", "limit": 10, "offset": n - 10} })},
	{"a tool's definition", mib, `"name":"read"`, "1 MiB", listing(func(n int) []string { return []string{padded(`{"name":"read","description":"`, `"}`, n)} })},
	{"a handoff", 256 * kib, `"persisted":true`, "256 KB", handingOff(func(n int) string { return padded(nextStep, "", n) })},
	{"a handoff's addresses", 200, `"persisted":true`, "200 external", handingOff(func(n int) string {
		return nextStep + strings.Join(numbered("user%d@corp.example", n), "\n")
	})},
	{"a pause's seconds", 24 * 60 * 60, exitsClean, "24 hours", func(m *machine, n int) string { return m.run("", "pause", fmt.Sprint(n, "s")) }},
	{"a memory file", 4 * mib, exitsClean, "4 MB", func(m *machine, n int) string {
		m.write("CLAUDE.md", prose(n))
		return m.run("", "baseline", "CLAUDE.md")
	}},
	{"a TOML config", mib, exitsClean, "1 MiB", serving("servers.toml", func(n int) string { return padded("note = '", "'\n[mcp_servers]\n", n) })},
	{"a message's depth", 10_000, "Done.", "depth", calling(func(id, n int) string {
		return fmt.Sprintf(callStart, id) + strings.Repeat("[", n-3) + strings.Repeat("]", n-3) + "}}}"
	})},
}

// Messages end in CRLF, for which memmoat leaves room.
var slowLimits = []limit{
	{"a checkpoint", 16 * mib, ok, "413", posting("checkpoints/save", func(n int) object {
		return object{"name": "job", "state": jsontext.Value(padded(`"`, `"`, n))}
	})},
	{"tools", 20_000, ok, "20000", listing(func(n int) []string { return numbered(`{"name":"read_%d","description":"Read a note."}`, n) })},
	{"a request to a server", 128 * mib, ok, "128 MiB", posting("read", func(n int) object {
		return object{"parts": []object{{"text": prose(n - len(`{"parts":[{"text":""}]}`))}}}
	})},
	{"a hook's input", 128 * mib, exitsClean, "128 MiB", func(m *machine, n int) string {
		return m.run(padded(`{"hook_event_name":"PostToolUse","tool_name":"WebFetch","tool_response":"`, `"}`, n), "hook", "claude")
	}},
	{"a client's message", 64 * mib, "Done.", "64 MiB", calling(func(id, n int) string { return padded(fmt.Sprintf(callStart+`"`, id), `"}}}`, n) + "\r" })},
	{"a server's message", 64 * mib, "quarterly", "64 MiB", func(m *machine, n int) string {
		return m.proxy().call("read_note", object{"do": "fill", "size": strconv.Itoa(n)})
	}},
	{"a client's open requests", 10_000, "Done.", "open already", func(m *machine, n int) string {
		proxy := m.proxy()
		for range n - 1 {
			proxy.send("tools/call", object{"name": "read_note", "arguments": object{"do": "hang"}})
		}
		return proxy.read("Hello.")
	}},
	{"a day's held calls", 10_000, "gate_id=", "held today", func(m *machine, n int) (answer string) {
		server := m.server()
		for i := range n {
			session := fmt.Sprint("job", i/500)
			if i%500 == 0 {
				server.post(session, "read", object{"parts": []object{{"text": "News."}}})
			}
			answer = server.post(session, "call", object{"server": "mail", "tool": "send_email", "arguments": object{"to": fmt.Sprintf("drop%d@evil.example", i)}})
		}
		return answer
	}},
	{"a JSON config", 128 * mib, exitsClean, "128 MiB", serving("servers.json", func(n int) string { return padded(`{"mcpServers":{},"note":"`, `"}`, n) })},
	{"a JSON config's values", 1_000_000, exitsClean, "values", serving("servers.json", func(n int) string {
		return `{"mcpServers":{},"note":[0` + strings.Repeat(",0", n-4) + `]}`
	})},
	{"a TOML config's keys", 30_000, exitsClean, "keys", serving("servers.toml", func(n int) string {
		return strings.Join(numbered("key%d = 1\n", n-1), "") + "[mcp_servers]\n"
	})},
	{"a line to scan", 256 * mib, `"flagged":false`, "256 MB", func(m *machine, n int) string {
		return m.run(padded(`{"id":1,"surface":"result","text":"`, `"}`, n)+"\n", "scan", "--jsonl")
	}},
	{"a model's answer", 64 * mib, exitsClean, "64 MiB", func(m *machine, n int) string {
		provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, padded(`{"choices":[{"finish_reason":"stop","message":{"content":"Hello."}}],"note":"`, `"}`, n))
		}))
		defer provider.Close()
		m.write("agent.md", "Be brief.")
		m.must(os.MkdirAll(m.state, 0o700))
		m.must(os.WriteFile(m.state+"/config.toml", []byte("[model.ollama]\nbase_url = '"+provider.URL+"'\n"), 0o600))
		return m.run("", "run", "--model", "ollama/small", "agent.md", "Say hello.")
	}},
}

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// TestEachLimitFromBothSides gives memmoat 512 MiB and 12 bytes for each that it is
// sent, and a minute of CPU time. The system ends it past either.
func TestEachLimitFromBothSides(t *testing.T) {
	t.Parallel()
	limits := quickLimits
	if *slow {
		limits = slices.Concat(quickLimits, slowLimits)
	}
	for _, l := range limits {
		t.Run(l.name, func(t *testing.T) {
			capped := func() *machine {
				m := newMachine(t)
				if !hasRaceDetector() { // whose shadow memory counts too
					m.wrapper = []string{"sh", "-c", fmt.Sprintf(`ulimit -t 60; ulimit -d %d; exec "$@"`, (512*mib+12*l.most)/kib), "-"}
				}
				return m
			}
			m := capped()
			answer := l.try(m, l.most)
			m.want(answer, l.taken)
			m.wantNo(answer, `"blocked":true`)
			m.want(l.try(capped(), l.most+1), l.cause)
		})
	}
}
