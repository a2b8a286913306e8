package hook

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/jsonstring"
	"memmoat/internal/safefile"
)

// maxPayload is far above the largest result that a client hands to its model.
const maxPayload = 128 << 20

type kind int

const (
	ignored kind = iota
	sessionStart
	prompt
	beforeTool
	afterTool
	beforeCompaction
)

// payload is the union of what the clients send.
type payload struct {
	Event         string   `json:"hook_event_name"`
	Session       string   `json:"session_id"`
	Conversation  string   `json:"conversation_id"`
	Subagent      string   `json:"agent_id"`
	Dir           string   `json:"cwd"`
	Roots         []string `json:"workspace_roots"`
	CursorVersion string   `json:"cursor_version"`
	Source        string   `json:"source"`
	Prompt        string   `json:"prompt"`

	Tool      string         `json:"tool_name"`
	Input     jsontext.Value `json:"tool_input"`
	Command   string         `json:"command"`
	Server    string         `json:"mcp_server_name"`
	Response  jsontext.Value `json:"tool_response"`
	Output    jsontext.Value `json:"tool_output"`
	Error     jsontext.Value `json:"error"`
	ErrorText jsontext.Value `json:"error_message"`
	MCP       struct {
		Server string `json:"server_name"`
		Tool   string `json:"tool_name"`
	} `json:"mcp_context"`
}

// An Event is one thing that a client reports.
type Event struct {
	Dir string // the agent's working folder, if the client says

	dialect      *dialect
	name         string
	kind         kind
	conversation string
	source       string
	text         string // the prompt
	fromSubagent bool
	tool         api.ToolRef
	input        jsontext.Value
	output       jsontext.Value
}

// Parse reads the event that the named client sent.
func Parse(client string, in io.Reader) (*Event, error) {
	d, err := dialectOf(client)
	if err != nil {
		return nil, err
	}
	raw, err := io.ReadAll(io.LimitReader(in, maxPayload+1))
	if len(raw) > maxPayload {
		return nil, errors.New("the hook's input is larger than 128 MiB")
	}
	var text string
	if err == nil {
		text, err = safefile.Text(raw)
	}
	var p payload
	if err == nil {
		err = json.Unmarshal([]byte(text), &p, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		return nil, fmt.Errorf("the hook's input is not the JSON object that %s sends: %w", d.title, err)
	}
	return p.event(d)
}

func (p *payload) event(d *dialect) (*Event, error) {
	borrowed := p.CursorVersion != "" && d != &cursor
	if borrowed {
		d = &cursor
	}
	e := &Event{
		Dir: cmp.Or(append([]string{p.Dir}, p.Roots...)...), dialect: d, name: p.Event, kind: d.events[p.Event],
		source: p.Source, text: p.Prompt, fromSubagent: p.Subagent != "", tool: p.tool(), input: p.Input,
	}
	if id := cmp.Or(p.Conversation, p.Session); id != "" {
		e.conversation = d.client + ":" + id
	}
	for _, output := range []jsontext.Value{p.ErrorText, p.Error, p.Output, p.Response} {
		if len(output) > 0 && output.Kind() != 'n' {
			e.output = output
		}
	}
	if d == &cursor {
		e.input, e.output = unquoted(e.input), unquoted(e.output)
	}
	if p.Event == "beforeShellExecution" {
		e.tool.Tool = "Shell"
		e.input, _ = json.Marshal(map[string]string{"command": p.Command}, jsontext.AllowInvalidUTF8(true)) // a string always encodes
	}
	switch {
	case p.Event == "":
		return nil, errors.New("the hook's input has no hook_event_name")
	case borrowed && cursorHasItsOwnHook():
		e.kind = ignored
	case e.kind == ignored && knownElsewhere(p.Event):
		return nil, fmt.Errorf("%.40q is not an event of %s: run `memmoat install` to mend this hook", p.Event, d.title)
	case e.kind == beforeTool && e.tool.Tool == "":
		return nil, errors.New("the hook's input names no tool")
	}
	return e, nil
}

// tool undoes each client's way of naming an MCP server's tool.
func (p *payload) tool() api.ToolRef {
	if p.MCP.Server != "" {
		return api.ToolRef{Server: p.MCP.Server, Tool: cmp.Or(p.MCP.Tool, p.Tool)}
	}
	if rest, ok := strings.CutPrefix(p.Tool, "mcp__"); ok {
		if server, tool, ok := strings.Cut(rest, "__"); ok && server != "" {
			return api.ToolRef{Server: server, Tool: tool}
		}
	}
	if tool, ok := strings.CutPrefix(p.Tool, "MCP:"); ok || p.Event == "beforeMCPExecution" {
		return api.ToolRef{Server: cmp.Or(p.Server, api.UnnamedServer), Tool: tool}
	}
	return api.ToolRef{Tool: p.Tool}
}

// unquoted opens JSON that Cursor has put in a string.
func unquoted(value jsontext.Value) jsontext.Value {
	if value.Kind() != '"' {
		return value
	}
	inner, _ := jsonstring.Append(nil, value)
	if opened := jsontext.Value(inner); opened.Kind() == '{' && opened.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return opened
	}
	return value
}
