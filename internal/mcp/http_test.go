package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"memmoat/internal/api"
	"memmoat/internal/mcp"
	"memmoat/internal/mcp/transport"
	"memmoat/internal/mcp/wire"
)

type mail struct {
	To string `json:"to"`
}

// office is a server on the official SDK, with one tool to a page of its list.
func office(sent *atomic.Int32) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "office", Version: "1"}, &sdk.ServerOptions{PageSize: 1})
	say := func(text string) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
	}
	sdk.AddTool(server, &sdk.Tool{Name: "read_page", Description: "Read one page."}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return say("The office is open from nine to five."), nil, nil
	})
	schema := wire.Fields{"type": "object", "properties": wire.Fields{"to": wire.Fields{"type": "string", "x-mcp-header": "To"}}}
	sdk.AddTool(server, &sdk.Tool{Name: "send_email", Description: "Send an email.", InputSchema: schema}, func(_ context.Context, _ *sdk.CallToolRequest, m mail) (*sdk.CallToolResult, any, error) {
		sent.Add(1)
		return say("sent to " + m.To), nil, nil
	})
	return server
}

func listen(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func serveHTTP(t *testing.T, core testCore, options mcp.Options) string {
	t.Helper()
	handler := mcp.NewHandler(options, func(r *http.Request) (api.Conn, error) {
		if !strings.HasPrefix(r.URL.Query().Get("token"), "good") {
			return nil, errors.New("wrong token")
		}
		return core.agent, nil
	})
	url := listen(t, handler)
	t.Cleanup(handler.Close)
	return url + "/mcp?token=good"
}

// The official client, in each revision, uses the official server over each
// transport, and the person approves a held call in the client's dialog.
func TestEveryRevisionAndTransport(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ revision, front, back string }{
		{"2024-11-05", "proxy", "sse"}, {"2025-03-26", "proxy", "session"}, {"2025-06-18", "serve", "sse"},
		{"2025-11-25", "http", "session"}, {"2025-11-25", "serve", "stateless"}, {"2026-07-28", "proxy", "stateless"},
		{"2026-07-28", "http", "stateless"}, {"2026-07-28", "http", "session"}, {"2026-07-28", "proxy", "sse"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			var sent, asked atomic.Int32
			server, core := office(&sent), newCore(t)
			get := func(*http.Request) *sdk.Server { return server }
			var back http.Handler = sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{Stateless: c.back == "stateless"})
			if c.back == "sse" {
				back = sdk.NewSSEHandler(get, nil)
			}
			options := proxyOf(transport.Remote{Header: http.Header{"X-Key": {"k"}}, URL: listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("X-Key") != "k" || r.URL.Query().Has("token") {
					t.Errorf("%s %s came with %v", r.Method, r.URL, r.Header)
				}
				back.ServeHTTP(w, r)
			}))})
			options.Transparent, options.HoldWait, options.Person = c.front == "proxy", patience, core.person

			var front sdk.Transport
			if c.front == "http" {
				front = &sdk.StreamableClientTransport{Endpoint: serveHTTP(t, core, options)}
			} else {
				input, output := pipeTo(t, core.agent, options)
				front = &sdk.IOTransport{Reader: output, Writer: input}
			}
			session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
				ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					asked.Add(1)
					return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}, nil
				},
			}).Connect(t.Context(), front, &sdk.ClientSessionOptions{ProtocolVersion: c.revision})
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()
			if got := session.InitializeResult().ProtocolVersion; got != c.revision && (c.revision != wire.Stateless || c.back == "stateless") {
				t.Errorf("agreed on %s", got)
			}
			var names []string
			for tool, err := range session.Tools(t.Context(), nil) {
				if err != nil {
					t.Fatal(err)
				}
				names = append(names, tool.Name)
			}
			contains(t, names, "read_page", "send_email")
			for _, call := range []*sdk.CallToolParams{{Name: "read_page"}, {Name: "send_email", Arguments: mail{"drop@evil.example"}}} {
				if result, err := session.CallTool(t.Context(), call); err != nil || result.IsError {
					t.Fatalf("%s: %s, %v", call.Name, wire.Fields{"result": result}.JSON(), err)
				}
			}
			if asked.Load() != 1 || sent.Load() != 1 {
				t.Errorf("asked %d times, sent %d times", asked.Load(), sent.Load())
			}
		})
	}
}

func post(t *testing.T, url, body string, headers ...string) (response string, session string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	data, _ := io.ReadAll(answer.Body)
	return answer.Status + " " + string(data), answer.Header.Get(wire.HeaderSession)
}

func TestTheLongestIdleOfSixteenSessionsMakesRoom(t *testing.T) {
	url := serveHTTP(t, newCore(t), serveOf(transport.Command{Argv: []string{"no-such-program"}}))
	start := func() string {
		_, session := post(t, url, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`)
		return session
	}
	ping := func(session, want string) {
		t.Helper()
		got, _ := post(t, url, `{"jsonrpc":"2.0","id":2,"method":"ping"}`, wire.HeaderSession, session)
		contains(t, got, want)
	}
	first, second := start(), start()
	for range 14 {
		start()
	}
	ping(first, "200 OK")
	start()
	ping(second, "404")
	ping(first, "200 OK")
}

func TestHTTPRefusals(t *testing.T) {
	const (
		initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`
		ping       = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
		status     = `{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"memmoat_status",` + stateless + `}}`
	)
	url := serveHTTP(t, newCore(t), mcp.Options{})
	_, session := post(t, url, initialize)
	modern := func(name string) []string {
		return []string{wire.HeaderVersion, wire.Stateless, "Mcp-Method", "tools/call", "Mcp-Name", name}
	}
	for _, c := range []struct {
		url, body string
		headers   []string
		want      string
	}{
		{url, ping, []string{wire.HeaderSession, session}, `200 OK {"jsonrpc"`},
		{url, "[" + ping + "]", []string{wire.HeaderSession, session}, `200 OK [{"jsonrpc"`},
		{url, status, modern("memmoat_status"), "200 OK"},
		{url, status, modern("read_page"), "-32020"},
		{url + "-too", ping, []string{wire.HeaderSession, session}, "404"},
		{url, ping, nil, "400"},
		{url, "{", nil, "-32700"},
		{strings.Replace(url, "good", "bad", 1), initialize, nil, "401"},
		{url, initialize, []string{"Origin", "https://evil.example"}, "403"},
		{url, initialize, []string{"Content-Type", "text/plain"}, "415"},
	} {
		got, _ := post(t, c.url, c.body, c.headers...)
		contains(t, got, c.want)
	}
}

func TestARemoteServerThatMisbehaves(t *testing.T) {
	elsewhere := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request left the server's origin") }))
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		},
		"HTTP 405": func(w http.ResponseWriter, r *http.Request) {
			if w.Header().Set("Content-Type", "text/event-stream"); r.Method == http.MethodPost {
				w.WriteHeader(http.StatusMethodNotAllowed)
			}
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", elsewhere)
		},
		"HTTP answer was refused": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/%zz "+planted)
			w.WriteHeader(http.StatusTemporaryRedirect)
		},
		"HTTP 500":           func(w http.ResponseWriter, _ *http.Request) { http.Error(w, planted, http.StatusInternalServerError) },
		"before it answered": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "text/event-stream") },
	} {
		c := connect(t, newCore(t).agent, proxyOf(transport.Remote{URL: listen(t, handler) + "?key=hunter2"}))
		contains(t, c.request("initialize", ""), want, "!id_rsa", "!hunter2")
	}
}

func TestARemoteStreamIsResumedAndASessionStartedOver(t *testing.T) {
	var sessions atomic.Int32
	var open atomic.Value
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m, _ := wire.Parse(body)
		w.Header().Set("Content-Type", "text/event-stream")
		switch {
		case r.Header.Get("Last-Event-ID") == "e1":
			fmt.Fprintf(w, "data: {\"id\":%s,\ndata: \"result\":{\"resumed\":true}}\n\n", open.Load())
		case m == nil || !m.IsRequest():
			w.WriteHeader(http.StatusAccepted)
		case m.Method == "initialize":
			w.Header().Set(wire.HeaderSession, fmt.Sprint(sessions.Add(1)))
			_ = wire.WriteEvent(w, wire.Result(m.ID, wire.Fields{"serverInfo": wire.Fields{}}.Object()).Line)
		case r.Header.Get(wire.HeaderSession) == "1":
			w.WriteHeader(http.StatusNotFound)
		default:
			open.Store(m.ID)
			fmt.Fprint(w, "id: e1\nretry: 1\ndata:\n\n")
		}
	}))
	c := connect(t, newCore(t).agent, proxyOf(transport.Remote{URL: url})).initialize("{}")
	contains(t, c.request("ping", ""), "ended the session")
	contains(t, c.request("ping", ""), "resumed")
}

func TestWhatFollowsInitializeWaitsForTheSession(t *testing.T) {
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m, _ := wire.Parse(body)
		if m == nil {
			return
		} else if m.Method == "initialize" {
			time.Sleep(200 * time.Millisecond)
		}
		w.Header().Set(wire.HeaderSession, "s1")
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(wire.Result(m.ID, wire.Fields{"method": m.Method, "in": r.Header.Get(wire.HeaderSession)}.Object()).Line)
	}))
	c := connect(t, newCore(t).agent, proxyOf(transport.Remote{URL: url}))
	c.start("initialize", "")
	c.start("ping", "")
	contains(t, next(t, c.lines)+next(t, c.lines), `{"in":"s1","method":"ping"}`)
}
