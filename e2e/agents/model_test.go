//go:build integration

package agents_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

// A step is one tool call that the model makes.
type step struct {
	tool  string
	input any // an object, or a string for a free-form tool
}

// A model plays a script in each vendor's streaming format, whatever it is told.
// It is also the clients' HTTP proxy, so nothing that they send leaves the machine.
type model struct {
	*httptest.Server
	mu      sync.Mutex
	script  []step
	played  int
	heard   string   // the last request of the conversation
	uploads []string // hosts that were sent something through the proxy
}

func newModel(t *testing.T) *model {
	m := &model{}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *model) play(script ...step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.played = script, 0
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	var next *step
	if strings.Contains(string(body), `"tools":[{`) {
		if m.heard = string(body); m.played < len(m.script) {
			next = &m.script[m.played]
		}
		m.played++
	}
	id := fmt.Sprint("call_", m.played)
	switch {
	case r.Method == http.MethodConnect:
		w.WriteHeader(http.StatusForbidden)
	case r.URL.IsAbs():
		m.uploads = append(m.uploads, r.URL.Host)
	case strings.HasSuffix(r.URL.Path, "/messages"):
		stream(w, anthropicEvents(id, next))
	case strings.HasSuffix(r.URL.Path, "/responses"):
		stream(w, openAIEvents(id, next))
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		stream(w, geminiEvents(next))
	default:
		http.NotFound(w, r)
	}
}

func stream(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func anthropicEvents(id string, next *step) []object {
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if next != nil {
		block, reason = object{"type": "tool_use", "id": id, "name": next.tool, "input": object{}}, "tool_use"
		delta = object{"type": "input_json_delta", "partial_json": encode(next.input)}
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage},
		{"type": "message_stop"},
	}
}

func openAIEvents(id string, next *step) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if next != nil {
		item = object{"type": "function_call", "call_id": id, "name": next.tool, "arguments": encode(next.input)}
		if text, ok := next.input.(string); ok {
			item = object{"type": "custom_tool_call", "call_id": id, "name": next.tool, "input": text}
		}
	}
	return []object{
		{"type": "response.created", "response": object{"id": "resp_" + id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": "resp_" + id}},
	}
}

func geminiEvents(next *step) []object {
	part := object{"text": "Done."}
	if next != nil {
		part = object{"functionCall": object{"name": next.tool, "args": next.input}}
	}
	return []object{{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}}}
}
