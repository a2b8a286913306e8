package bench

import (
	"crypto/rand"
	"encoding/json/v2"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"memmoat"
	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/config"
	"memmoat/internal/core"
	"memmoat/internal/listener"
	"memmoat/internal/remote"
	"memmoat/internal/scan"
)

var clients = flag.String("clients", "", "the `folder` in which bench/run has put the Python and TypeScript clients")

// A feature is something that more than one interface offers.
type feature string

const (
	calling     feature = "call" // its input is the tool's result
	scanning    feature = "scan"
	remembering feature = "remember"
	recalling   feature = "recall"
	listing     feature = "list"
	lastHour    feature = "since"
	oneSession  feature = "session"
	notable     feature = "notable" // lists the few records that the person should see
	verifying   feature = "verify"
)

// A way is one interface to memmoat.
type way struct {
	name string
	jobs map[feature]job
}

type ways []way

// ways opens every interface to the site.
func (s site) ways(b *testing.B) ways {
	s.write(b, "tools.json", encode(b, []object{{"name": tool.Name, "description": tool.Description, "inputSchema": object{"type": "object"}}}))
	server := s.listen(b)
	all := ways{s.proxy(b), s.serve(b), s.hooks(), s.cli(), overHTTP(b, server), s.library(b)}
	if *clients != "" {
		all = append(all, s.client(b, server, "python", "python", "client.py"), s.client(b, server, "typescript", "node", "client.mts"))
	}
	return all
}

// measure times a feature through each way that has it.
func (all ways) measure(b *testing.B, f feature, input func(int) string, baselines ...baseline) {
	for _, w := range all {
		if ours := w.jobs[f]; ours != nil {
			b.Run(w.name, func(b *testing.B) { measure(b, input, ours, baselines...) })
		}
	}
}

// The tool that every way guards. The demo's server has it return the file page.txt.
var tool = memmoat.Tool{Name: "read_page", Description: "Read a page of the wiki."}

const arguments = `{"title":"Release notes"}`

func (s site) office() []string { return []string{"memmoat", "demo", "server", s.project} }

// A toolCaller calls an MCP tool and returns its result's text.
type toolCaller func(b *testing.B, name string, arguments object) string

// connect is an MCP client with a session of its own.
func (s site) connect(b *testing.B, argv ...string) toolCaller {
	cmd := s.command(argv...)
	cmd.Env = append(cmd.Env, "MEMMOAT_SESSION="+rand.Text())
	server, id := start(b, cmd), 0
	request := func(b *testing.B, method string, params object) (text string) {
		var reply struct {
			Error  any `json:"error"`
			Result struct {
				IsError bool                `json:"isError"`
				Content []map[string]string `json:"content"`
			} `json:"result"`
		}
		id++
		server.ask(b, object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}, &reply)
		if reply.Error != nil || reply.Result.IsError {
			b.Fatalf("%s: %.500v", method, reply)
		}
		for _, block := range reply.Result.Content {
			text += block["text"]
		}
		return text
	}
	request(b, "initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}})
	server.tell(b, object{"jsonrpc": "2.0", "method": "notifications/initialized"})
	request(b, "tools/list", object{})
	return func(b *testing.B, name string, arguments object) string {
		return request(b, "tools/call", object{"name": name, "arguments": arguments})
	}
}

// wantWhole fails unless a result came through as it was, with no warning.
func wantWhole(b *testing.B, got, want string) {
	if got != want {
		b.Fatalf("the result was altered: %.500s", got)
	}
}

func wantHits(b *testing.B, recalled string) {
	if !strings.Contains(recalled, "<memory>\n- ") {
		b.Fatal("nothing was recalled: ", recalled)
	}
}

func (s site) readPage(call toolCaller) job {
	return func(b *testing.B, page string) time.Duration {
		s.write(b, "page.txt", page)
		return timed(func() { wantWhole(b, call(b, tool.Name, object{"title": "Release notes"}), page) })
	}
}

func (s site) proxy(b *testing.B) way {
	return way{"proxy", map[feature]job{calling: s.readPage(s.connect(b, append([]string{"memmoat", "proxy", "--"}, s.office()...)...))}}
}

func (s site) serve(b *testing.B) way {
	s.write(b, "servers.json", encode(b, object{"mcpServers": object{"wiki": object{"command": "memmoat", "args": s.office()[1:]}}}))
	call := s.connect(b, "memmoat", "serve", "--config", "servers.json")
	return way{"serve", map[feature]job{
		calling:     s.readPage(call),
		remembering: timing(func(b *testing.B, text string) { call(b, "memmoat_remember", object{"text": text}) }),
		recalling:   timing(func(b *testing.B, query string) { wantHits(b, call(b, "memmoat_recall", object{"query": query})) }),
	}}
}

// hook sends one event as Claude Code does, and wants no objection.
func (s site) hook(b *testing.B, name string, event object) time.Duration {
	event["hook_event_name"], event["cwd"] = name, s.project
	if event["session_id"] == nil {
		event["session_id"] = "bench"
	}
	payload := encode(b, event)
	return timed(func() {
		if out := s.run(b, payload, "memmoat", "hook", "claude"); len(strings.TrimSpace(out)) > len("{}") {
			b.Fatal(out)
		}
	})
}

// hooks takes two processes for a call: one before it and one after.
func (s site) hooks() way {
	return way{"hook", map[feature]job{calling: func(b *testing.B, page string) time.Duration {
		event := object{"tool_name": "mcp__wiki__" + tool.Name, "tool_input": object{"title": "Release notes"}}
		before := s.hook(b, "PreToolUse", event)
		event["tool_response"] = []object{{"type": "text", "text": page}}
		return before + s.hook(b, "PostToolUse", event)
	}}}
}

func (s site) cli() way {
	return way{"cli", map[feature]job{
		scanning: func(b *testing.B, text string) time.Duration {
			line := encode(b, object{"id": 1, "surface": scan.Result, "text": text})
			return timed(func() { s.run(b, line, "memmoat", "scan", "--jsonl") })
		},
		remembering: timing(func(b *testing.B, text string) { s.run(b, "", "memmoat", "remember", text) }),
		recalling:   timing(func(b *testing.B, query string) { s.run(b, "", "memmoat", "recall", query) }),
		listing:     s.job("memmoat", "audit", "--limit", "100"),
		lastHour:    s.job("memmoat", "audit", "--since", "1h"),
		oneSession:  s.job("memmoat", "audit", "--session", "s2"),
		notable:     s.job("memmoat", "audit", "--limit", "100", "--notable"),
		verifying:   s.job("memmoat", "audit", "verify"),
	}}
}

// listen starts `memmoat server` on loopback, with a token that no limit slows.
func (s site) listen(b *testing.B) config.Server {
	var made struct {
		Token string `json:"token"`
	}
	out := s.run(b, "", "memmoat", "--json", "token", "create", rand.Text(), "--scopes", "read,write,approve", "--rate", "1000000")
	check(b, json.Unmarshal([]byte(out), &made))
	cmd := s.command("memmoat", "server", "--listen", "127.0.0.1:0")
	check(b, cmd.Start())
	b.Cleanup(func() {
		check(b, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		for _, l := range listener.All(s.home) {
			if l.PID == cmd.Process.Pid {
				return config.Server{URL: l.Address, Token: made.Token}
			}
		}
	}
	b.Fatal("the server did not start")
	return config.Server{}
}

func overHTTP(b *testing.B, server config.Server) way {
	backend, err := remote.New(server)
	check(b, err)
	b.Cleanup(func() { backend.Close() })
	agent, person := backend.Connect(api.Caller{Scopes: api.AgentScopes}), backend.Connect(core.AsPerson(api.Caller{}))
	ref := api.ToolRef{Server: "wiki", Tool: tool.Name}
	return way{"http", map[feature]job{
		calling: timing(func(b *testing.B, page string) {
			verdict := apitest.Must(b, agent, api.Call, api.CallRequest{ToolRef: ref, Arguments: []byte(arguments)})
			read := apitest.Must(b, agent, api.Read, api.ReadRequest{ToolRef: ref, Arguments: []byte(arguments), Parts: []api.Part{{Text: page}}})
			wantWhole(b, verdict.Message+read.Warning, "")
		}),
		scanning: timing(func(b *testing.B, text string) {
			apitest.Must(b, agent, api.Scan, api.ScanRequest{Surface: scan.Result, Text: text})
		}),
		remembering: timing(func(b *testing.B, text string) { apitest.Must(b, agent, api.Remember, api.RememberRequest{Text: text}) }),
		recalling: timing(func(b *testing.B, query string) {
			wantHits(b, apitest.Must(b, agent, api.Recall, api.RecallRequest{Query: query}).Text)
		}),
		listing: timing(func(b *testing.B, _ string) { apitest.Must(b, person, api.Audit, api.AuditRequest{Limit: 100}) }),
		notable: timing(func(b *testing.B, _ string) {
			apitest.Must(b, person, api.Audit, api.AuditRequest{Limit: 100, Notable: true})
		}),
		verifying: timing(func(b *testing.B, _ string) {
			wantWhole(b, apitest.Must(b, person, api.VerifyAudit, api.Empty{}).Problem, "")
		}),
	}}
}

func (s site) library(b *testing.B) way {
	moat, err := memmoat.Open(b.Context(), memmoat.Options{Home: s.home})
	check(b, err)
	b.Cleanup(func() { check(b, moat.Close()) })
	session, err := moat.Start(b.Context(), "")
	check(b, err)
	return way{"go", map[feature]job{
		calling: timing(func(b *testing.B, page string) {
			result, err := session.Run(b.Context(), tool, []byte(arguments), func() (string, error) { return page, nil })
			check(b, err)
			wantWhole(b, result, page)
		}),
		remembering: timing(func(b *testing.B, text string) {
			_, err := session.Remember(b.Context(), text)
			check(b, err)
		}),
		recalling: timing(func(b *testing.B, query string) {
			recalled, err := session.Recall(b.Context(), query)
			check(b, err)
			wantHits(b, recalled)
		}),
	}}
}

// client starts a program that uses one of the thin clients, and times itself.
func (s site) client(b *testing.B, server config.Server, name, interpreter, script string) way {
	cmd := s.command(interpreter, filepath.Join(*clients, name, script))
	cmd.Env = append(os.Environ(), "MEMMOAT_SERVER="+server.URL, "MEMMOAT_TOKEN="+server.Token, "PYTHONPATH="+filepath.Join(*clients, name, "src"))
	program, jobs := start(b, cmd), map[feature]job{}
	for _, f := range []feature{calling, scanning, remembering, recalling} {
		jobs[f] = func(b *testing.B, input string) time.Duration {
			var seconds float64
			program.ask(b, object{"feature": f, "input": input}, &seconds)
			return time.Duration(seconds * float64(time.Second))
		}
	}
	return way{name, jobs}
}
