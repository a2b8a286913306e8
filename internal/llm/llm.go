// Package llm talks to language models. It holds the table of providers, the
// three wire formats that they speak, and the registry that ranks models and
// gives them roles. It decides nothing about trust: callers do that through the
// firewall before text gets here.
package llm

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
)

// A Message is one turn of a conversation.
type Message struct {
	// Author is the model that wrote the turn, or empty for the user.
	Author string     `json:"author,omitempty"`
	Text   string     `json:"text,omitempty"`
	Calls  []ToolCall `json:"calls,omitempty"`
	// Reasoning and Thoughts are private to Author, which wants them back.
	Reasoning string           `json:"reasoning,omitempty"`
	Thoughts  []jsontext.Value `json:"thoughts,omitempty"`
}

// A ToolCall is a model's wish to use a tool, and later also its outcome.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is what the model wrote, which may not be JSON at all.
	Args      string `json:"args"`
	Signature string `json:"signature,omitempty"`
	Result    string `json:"result,omitempty"`
	Failed    bool   `json:"failed,omitzero"`
}

// Object returns the call's arguments, or false if they are not a JSON object.
func (c ToolCall) Object() (jsontext.Value, bool) {
	args := jsontext.Value(cmp.Or(strings.TrimSpace(c.Args), "{}"))
	if !args.IsValid() || args.Kind() != '{' {
		return jsontext.Value("{}"), false
	}
	return args, true
}

// A Tool is offered to the model. Schema is the JSON Schema of its arguments.
type Tool struct {
	Name        string
	Description string
	Schema      jsontext.Value
}

// A Request asks for the next turn of a conversation.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// Schema, if set, is the JSON Schema of the answer. For every provider to
	// accept it, objects must require all their properties and allow no others.
	Schema jsontext.Value
	// MaxTokens bounds the answer. Zero means the model's MaxOutput.
	MaxTokens int
	// OnText hears the answer as it arrives.
	OnText func(string)
}

// Ask returns a request of one question.
func Ask(system, question string) Request {
	return Request{System: system, Messages: []Message{{Text: question}}}
}

// BytesPerToken is low for prose and about right for code and JSON.
const BytesPerToken = 3

// Tokens estimates the size of the request, erring on the large side.
func (r Request) Tokens() int {
	const perItem = 24
	size := len(r.System) + 2*len(r.Schema)
	for _, tool := range r.Tools {
		size += perItem + len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, m := range r.Messages {
		size += perItem + len(m.Text) + len(m.Reasoning)
		for _, call := range m.Calls {
			size += 2*perItem + len(call.Name) + len(call.Args) + len(call.Result)
		}
	}
	return size/BytesPerToken + 1
}

// Usage counts tokens.
type Usage struct{ In, Out int }

// A Reply is a model's turn.
type Reply struct {
	Message
	Usage Usage
	// Truncated is set if the answer hit its token limit.
	Truncated bool
}

// Decode reads the answer to a request with a Schema into v. Models that cannot
// be held to a schema tend to wrap the object in prose or a code fence, and some
// think aloud before it.
func (r Reply) Decode(v any) error {
	text := strings.TrimSpace(r.Text)
	if strings.HasPrefix(text, "<think>") {
		_, text, _ = strings.Cut(text, "</think>")
	}
	first, last := strings.Index(text, "{"), strings.LastIndex(text, "}")
	if first < 0 || last < first {
		return errors.New("the answer holds no JSON object")
	}
	return json.Unmarshal([]byte(text[first:last+1]), v)
}
