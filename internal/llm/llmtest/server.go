// Package llmtest serves a scripted model on loopback, in the wire format of a
// given provider. It refuses what that provider is documented to refuse.
package llmtest

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"memmoat/internal/config"
	"memmoat/internal/llm"
)

// Key is the only key that a Server accepts.
const Key = "test-key-7f3a"

// A Prompt is a request, whatever format it came in.
type Prompt struct {
	System string
	// Turns holds the text of each message and tool result, in order.
	Turns []string
	Tools []string
	// JSON is set if the format's means of forcing JSON was used.
	JSON      bool
	MaxTokens int
}

// Last returns the latest turn.
func (p Prompt) Last() string { return p.Turns[len(p.Turns)-1] }

// All returns every word that the model was given.
func (p Prompt) All() string { return p.System + "\n" + strings.Join(p.Turns, "\n") }

// An Answer is what the scripted model says. Every answer reports Usage.
type Answer struct {
	Text  string
	Calls []Call
}

// A Call is a tool's name and its arguments as JSON.
type Call struct{ Name, Args string }

// Usage is what a Server reports for every answer.
var Usage = llm.Usage{In: 100, Out: 20}

// A Server plays one provider.
type Server struct {
	Provider string
	URL      string

	mu      sync.Mutex
	prompts []Prompt
}

// Start serves the script until the test ends.
func Start(tb testing.TB, provider string, script func(Prompt) Answer) *Server {
	tb.Helper()
	s := &Server{Provider: provider}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		read, write := readOpenAI, writeOpenAI
		switch provider {
		case "anthropic", "minimax":
			read, write = readAnthropic, writeAnthropic
		case "gemini":
			read, write = readGemini, writeGemini
		}
		body, _ := io.ReadAll(r.Body)
		c := &checker{provider: provider, request: r, body: body}
		prompt := read(c)
		for _, name := range prompt.Tools {
			c.need(matches(`[a-zA-Z_][a-zA-Z0-9_-]{0,63}`, name), "bad tool name "+name)
		}
		if len(c.faults) > 0 {
			http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, strings.Join(c.faults, "; ")), http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		s.prompts = append(s.prompts, prompt)
		s.mu.Unlock()
		answer := script(prompt)
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		write(c, answer, func(event any) {
			data, _ := json.Marshal(event)
			if text, ok := event.(string); ok {
				data = []byte(text)
			}
			fmt.Fprintf(w, ": keep-alive\r\ndata: %s\r\n\r\n", data)
		})
	}))
	tb.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Prompts returns the requests that were accepted so far.
func (s *Server) Prompts() []Prompt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.prompts)
}

// Model returns the server's model of that name, or the provider's default.
func (s *Server) Model(tb testing.TB, name string) llm.Model {
	tb.Helper()
	m, err := Sources(s.Provider, config.Provider{Model: name, BaseURL: s.URL, APIKey: Key}).Resolve(s.Provider)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

// Sources has one provider's settings, an empty environment and an empty vault.
func Sources(provider string, settings config.Provider) llm.Sources {
	return llm.Sources{
		Config: config.Models{Model: map[string]config.Provider{provider: settings}},
		Env:    func(string) string { return "" },
		Vault:  func(string) (string, error) { return "", nil },
	}
}

type object = map[string]any

// A checker collects the rules that a request breaks.
type checker struct {
	provider string
	request  *http.Request
	body     []byte
	faults   []string
}

func (c *checker) need(ok bool, fault string) {
	if !ok {
		c.faults = append(c.faults, fault)
	}
}

func (c *checker) decode(v any) {
	err := json.Unmarshal(c.body, v, json.RejectUnknownMembers(true))
	c.need(err == nil, fmt.Sprint(err))
}

func (c *checker) needObjectSchema(schema object) {
	c.need(schema["type"] == "object" && schema["properties"] != nil, "a tool's schema must be an object with properties")
	c.need(schema["oneOf"] == nil && schema["anyOf"] == nil && schema["allOf"] == nil, "a tool's schema cannot have oneOf, anyOf or allOf at the top level")
}

// needStrict applies the rules that OpenAI and Anthropic set for answer schemas.
func (c *checker) needStrict(schema object) {
	if items, ok := schema["items"].(object); ok {
		c.needStrict(items)
	}
	if schema["type"] != "object" {
		return
	}
	properties, _ := schema["properties"].(object)
	required, _ := schema["required"].([]any)
	c.need(schema["additionalProperties"] == false && len(required) == len(properties), "the schema is not strict")
	for _, property := range properties {
		member, _ := property.(object)
		c.needStrict(member)
	}
}

func matches(pattern, s string) bool { return regexp.MustCompile("^(" + pattern + ")$").MatchString(s) }

// pieces splits text as a stream would.
func pieces(text string) []string {
	var out []string
	for piece := range slices.Chunk([]rune(text), 7) {
		out = append(out, string(piece))
	}
	return out
}
