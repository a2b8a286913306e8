package llm_test

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"memmoat/internal/config"
	"memmoat/internal/llm"
	"memmoat/internal/llm/llmtest"
)

var tools = []llm.Tool{
	{Name: "files.read/v2", Schema: jsontext.Value(`{"type":"object","properties":{"path":{"type":"string"}}}`)},
	{Name: "9" + strings.Repeat("long", 30), Schema: jsontext.Value(`{"oneOf":[{"properties":{"id":{"type":"string"}},"required":["id"]},{"required":["url"]}]}`)},
}

func useTools(p llmtest.Prompt) llmtest.Answer {
	switch {
	case strings.Contains(p.System, "JSON"):
		return llmtest.Answer{Text: "```json\n{\"pass\": true}\n```"}
	case len(p.Turns) == 1:
		return llmtest.Answer{Calls: []llmtest.Call{{Name: p.Tools[0], Args: `{"path":"caf\u00e9.txt"}`}, {Name: p.Tools[1], Args: `{}`}}}
	}
	return llmtest.Answer{Text: "It says: " + p.Last()}
}

// converse has m call both tools, and returns the conversation with their results.
func converse(t *testing.T, m llm.Model) llm.Request {
	t.Helper()
	req := llm.Ask("Be brief.", "Read it.")
	req.Tools = tools
	reply, err := m.Chat(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	if len(reply.Calls) != 2 || reply.Calls[0].Name != tools[0].Name || reply.Calls[1].Name != tools[1].Name ||
		!strings.Contains(reply.Calls[0].Args, ".txt") || reply.Calls[0].ID == reply.Calls[1].ID || reply.Text != "" {
		t.Fatalf("got %+v", reply)
	}
	reply.Calls[0].Failed, reply.Calls[1].Result = true, "héllo 世界 \xff"
	req.Messages = append(req.Messages, reply.Message)
	return req
}

func TestEveryProviderStreamsCallsToolsAndStructures(t *testing.T) {
	names := append(llm.Providers(), "openai/gpt-4o", "openai/o3", "openai/gpt-5-mini", "openai/gpt-6", "mistral/gpt-5", "gemini/models/gemini-2.5-flash")
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			provider, model, _ := strings.Cut(name, "/")
			if provider == "lmstudio" {
				model = "loaded"
			}
			server := llmtest.Start(t, provider, useTools)
			m := server.Model(t, model)
			req := converse(t, m)
			var streamed []string
			req.OnText = func(text string) { streamed = append(streamed, text) }
			reply, err := m.Chat(t.Context(), req)
			if want := "It says: héllo 世界 \uFFFD"; err != nil || reply.Text != want || strings.Join(streamed, "") != want || len(streamed) < 2 {
				t.Fatalf("got %q in pieces %q, %v", reply.Text, streamed, err)
			}
			if reply.Usage != llmtest.Usage {
				t.Errorf("usage = %v", reply.Usage)
			}

			req = llm.Ask("Judge.", "Is it right?")
			req.Schema = jsontext.Value(`{"type":"object","properties":{"pass":{"type":"boolean"}},"required":["pass"],"additionalProperties":false}`)
			req.MaxTokens = 300
			var verdict map[string]bool
			if reply, err = m.Chat(t.Context(), req); err != nil || reply.Decode(&verdict) != nil || !verdict["pass"] {
				t.Fatalf("got %q, %v", reply.Text, err)
			}
			if got := server.Prompts()[2]; got.JSON != m.Structured || got.MaxTokens != 300 {
				t.Errorf("sent %+v", got)
			}
		})
	}
}

func TestAnInterruptedConversationMovesBetweenProviders(t *testing.T) {
	for _, from := range []string{"deepseek", "anthropic", "gemini"} {
		req := converse(t, llmtest.Start(t, from, useTools).Model(t, ""))
		req.Messages[1].Calls[0].Args = `{"path": "cut sh`
		req.Messages = append(req.Messages, llm.Message{Text: "Stop."}, llm.Message{Author: "x", Text: " "}, llm.Message{Text: "Go on."})
		for _, to := range []string{"mistral", "openai", "anthropic", "gemini"} {
			reply, err := llmtest.Start(t, to, useTools).Model(t, "").Chat(t.Context(), req)
			if err != nil || reply.Text != "It says: Stop.\n\nGo on." {
				t.Errorf("%s to %s: %q, %v", from, to, reply.Text, err)
			}
		}
	}
}

func serve(t *testing.T, provider, timeout string, handler http.HandlerFunc) llm.Model {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	m, err := llmtest.Sources(provider, config.Provider{BaseURL: server.URL, APIKey: llmtest.Key, Timeout: timeout}).Resolve(provider)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

const wholeAnswer = `{"choices":[{"message":{"content":"fine"},"finish_reason":"stop"}]}`

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	var times []time.Time
	m := serve(t, "openai", "", func(w http.ResponseWriter, _ *http.Request) {
		if times = append(times, time.Now()); len(times) == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, wholeAnswer)
	})
	reply, err := m.Chat(t.Context(), llm.Ask("", "hi"))
	if err != nil || reply.Text != "fine" || len(times) != 2 || times[1].Sub(times[0]) < time.Second {
		t.Fatalf("got %q, %v, after requests at %v", reply.Text, err, times)
	}
}

func TestFailures(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("followed a redirect") }))
	t.Cleanup(elsewhere.Close)
	const stream = "text/event-stream"
	for name, c := range map[string]struct {
		status        int
		header, value string
		body, want    string
		requests      int32
	}{
		"key echoed":   {401, "X", "", `{"error":{"message":"bad key ` + llmtest.Key + `\u001b[2J"}}`, `the key was refused: status 401: bad key [key]\x1b[2J`, 1},
		"overloaded":   {529, "Retry-After-Ms", "1", "", "status 529", 4},
		"long wait":    {429, "Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "", "try again in", 1},
		"wait in body": {429, "X", "", `{"error":{"message":"quota","details":[{"links":[]},{"retryDelay":"300.2s"}]}}`, "try again in 5m0s", 1},
		"wrong path":   {404, "X", "", "404 page not found", "/chat/completions was not found (are base_url", 1},
		"no credit":    {429, "X", "", `{"error":{"code":"insufficient_quota","message":"pay"}}`, "pay", 1},
		"redirect":     {307, "Location", elsewhere.URL, "", "status 307", 1},
		"web page":     {200, "X", "", "<html>", "is base_url right?", 1},
		"cut short":    {200, "Content-Type", stream, `data: {"choices":[{"delta":{"content":"Hal"}}]}` + "\n\n", "broke off", 1},
		"stream error": {200, "Content-Type", stream, `data: {"choices":[{"delta":{"content":"Hal"}}]}` + "\n\ndata: {\"error\":\"oops\"}\n\n", "oops", 1},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			m := serve(t, "openai", "", func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				w.Header().Set(c.header, c.value)
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			req := llm.Ask("", "hi")
			req.OnText = func(string) {}
			_, err := m.Chat(t.Context(), req)
			if err == nil || !strings.Contains(err.Error(), c.want) || requests.Load() != c.requests {
				t.Errorf("got %v after %d requests", err, requests.Load())
			}
		})
	}
}

// sentBy returns the body of the request that follows a first answer.
func sentBy(t *testing.T, provider string, req llm.Request, events ...string) (body string) {
	t.Helper()
	m := serve(t, provider, "", func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body = string(data)
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range append(events, "[DONE]") {
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
	})
	for range 2 {
		reply, err := m.Chat(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		req.Messages = append(req.Messages, reply.Message)
	}
	return body
}

func TestAStreamedThoughtGoesBackWhole(t *testing.T) {
	var events []string
	for _, piece := range []string{
		`{"type":"reasoning.text","index":0,"text":"Two ","signature":""}`, `{"type":"reasoning.text","index":0,"text":"steps."}`,
		`{"type":"reasoning.text","index":0,"signature":"signed"}`, `{"type":"reasoning.encrypted","index":0,"data":"sealed"}`,
	} {
		events = append(events, `{"choices":[{"delta":{"content":".","reasoning_details":[`+piece+`]}}]}`)
	}
	want := `[{"index":0,"signature":"signed","text":"Two steps.","type":"reasoning.text"},{"data":"sealed","index":0,"type":"reasoning.encrypted"}]`
	if body := sentBy(t, "openrouter", llm.Ask("", "hi"), events...); !strings.Contains(body, want) {
		t.Errorf("sent %s", body)
	}
}

func TestASchemasAlternativesBecomeItsProperties(t *testing.T) {
	req := llm.Ask("", "hi")
	req.Tools = []llm.Tool{{Name: "find", Schema: jsontext.Value(`{"properties":{"id":{"type":"string"}},"anyOf":[{"properties":{"id":{"minLength":1}}},{"properties":{"url":{}}}]}`)}}
	if body := sentBy(t, "openai", req); !strings.Contains(body, `"parameters":{"properties":{"id":{"type":"string"},"url":{}},"type":"object"}`) {
		t.Errorf("sent %s", body)
	}
}

func TestThinkingAloudIsNotTheAnswer(t *testing.T) {
	var verdict map[string]bool
	reply := llm.Reply{Text: "\n<think>Is it {\"pass\": false}? No.</think>\n{\"pass\": true}"}
	if err := reply.Decode(&verdict); err != nil || !verdict["pass"] {
		t.Errorf("got %v, %v", verdict, err)
	}
}

func TestSilenceTimesOut(t *testing.T) {
	m := serve(t, "openai", "50ms", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	if _, err := m.Chat(t.Context(), llm.Ask("", "hi")); err == nil || !strings.Contains(err.Error(), "no answer for 50ms") {
		t.Fatal(err)
	}
}

func TestAnswersThatAreNotStreamed(t *testing.T) {
	for provider, body := range map[string]string{
		"openai": `{"choices":[{"message":{"content":[{"type":"text","text":"ok"}],"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{\"n\":1}"}},{"id":"b","function":{"name":"g"}}]},"finish_reason":"length"}]}`,
		"anthropic": `{"type":"message","stop_reason":"max_tokens","content":[{"type":"text","text":"ok"},
			{"type":"tool_use","id":"a","name":"f","input":{"n":1}},{"type":"tool_use","id":"b","name":"g","input":{}}]}`,
		"gemini": `{"candidates":[{"finishReason":"MAX_TOKENS","content":{"parts":[{"text":"ok"},{"functionCall":{"id":"a","name":"f","args":{"n":1}}},{"functionCall":{"id":"b","name":"g"}}]}}]}`,
	} {
		m := serve(t, provider, "", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		reply, err := m.Chat(t.Context(), llm.Ask("", "hi"))
		want := llm.Message{Author: m.String(), Text: "ok", Calls: []llm.ToolCall{{ID: "a", Name: "f", Args: `{"n":1}`}, {ID: "b", Name: "g"}}}
		if diff := cmp.Diff(want, reply.Message); err != nil || diff != "" || !reply.Truncated || reply.Usage.Out == 0 {
			t.Errorf("%s: %v, %+v\n%s", provider, err, reply, diff)
		}
	}
}

func TestBudgetHoldsUnderConcurrentCalls(t *testing.T) {
	// This model always spends all that it may.
	m := serve(t, "anthropic", "", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var limit int
		_, _ = fmt.Sscanf(string(body), `{"max_tokens":%d`, &limit)
		fmt.Fprintf(w, `{"content":[{"type":"text","text":"ok"}],"usage":{"input_tokens":3,"output_tokens":%d}}`, limit)
	})
	budget := llm.NewBudget(1)
	var wg sync.WaitGroup
	var refused atomic.Int32
	for range 16 {
		wg.Go(func() {
			if _, err := budget.Chat(t.Context(), m, llm.Ask("", "hi")); errors.Is(err, llm.ErrBudget) {
				refused.Add(1)
			}
		})
	}
	wg.Wait()
	if spent := budget.Spent(); spent > 1 || spent < 0.99 || refused.Load() == 0 {
		t.Errorf("spent $%v, refused %d", spent, refused.Load())
	}
}
