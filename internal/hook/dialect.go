package hook

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"strings"

	"memmoat/internal/agents"
)

// A dialect is how one client names its events and wants them answered.
type dialect struct {
	agent, client, title string // as `memmoat hook`, package agents and people name it
	events               map[string]kind
	// asks lists the events at which the client enforces a question to the person.
	asks []string
	// fresh lists the sources of a session start that mean an empty context.
	fresh  []string
	render func(e *Event, o outcome) object
}

type object = map[string]any

var claude = dialect{
	agent: "claude", client: "claude-code", title: "Claude Code",
	events: map[string]kind{
		"SessionStart": sessionStart, "UserPromptSubmit": prompt, "PreToolUse": beforeTool,
		"PostToolUse": afterTool, "PostToolUseFailure": afterTool, "PreCompact": beforeCompaction,
	},
	asks: []string{"PreToolUse"}, fresh: []string{"startup", "clear"}, render: renderClaude,
}

// Codex speaks Claude Code's dialect, but lets a call run when it is told to ask.
var codex = dialect{agent: "codex", client: "codex", title: "Codex", events: claude.events, fresh: claude.fresh, render: renderClaude}

var gemini = dialect{
	agent: "gemini", client: "gemini-cli", title: "Gemini CLI",
	events: map[string]kind{
		"SessionStart": sessionStart, "BeforeAgent": prompt, "BeforeTool": beforeTool, "AfterTool": afterTool, "PreCompress": beforeCompaction,
	},
	fresh: claude.fresh, render: renderGemini,
}

// One Cursor process holds many conversations, so none makes its session fresh.
var cursor = dialect{
	agent: "cursor", client: "cursor", title: "Cursor",
	events: map[string]kind{
		"sessionStart": sessionStart, "beforeSubmitPrompt": prompt,
		"preToolUse": beforeTool, "beforeShellExecution": beforeTool, "beforeMCPExecution": beforeTool,
		"postToolUse": afterTool, "postToolUseFailure": afterTool, "preCompact": beforeCompaction,
	},
	asks: []string{"beforeShellExecution", "beforeMCPExecution"}, render: renderCursor,
}

var dialects = []*dialect{&claude, &codex, &gemini, &cursor}

func dialectOf(name string) (*dialect, error) {
	for _, d := range dialects {
		if strings.EqualFold(name, d.agent) || strings.EqualFold(name, d.client) {
			return d, nil
		}
	}
	return nil, fmt.Errorf("there is no hook for %q: use claude, codex, gemini or cursor", name)
}

// knownElsewhere tells a hook that was set up for the wrong client, which would
// guard nothing, from an event that memmoat has no use for.
func knownElsewhere(event string) bool {
	return slices.ContainsFunc(dialects, func(d *dialect) bool { return d.events[event] != ignored })
}

// cursorHasItsOwnHook is asked when Cursor runs a hook from Claude Code's settings.
func cursorHasItsOwnHook() bool {
	client, err := agents.Named(cursor.client)
	if err != nil {
		return false
	}
	settings, _ := os.ReadFile(client.Hooks.File())
	return strings.Contains(string(settings), "hook cursor")
}

func (e *Event) canAsk() bool { return slices.Contains(e.dialect.asks, e.name) }

func (d *dialect) reply(e *Event, o outcome) []byte {
	reply := d.render(e, o)
	if len(reply) == 0 && d != &cursor { // Cursor takes empty output for a failure
		return nil
	}
	text, _ := json.Marshal(reply, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)) // strings and maps always encode
	return append(text, '\n')
}

// with returns the pairs whose value is not empty.
func with(pairs ...string) object {
	o := object{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			o[pair[0]] = pair[1]
		}
	}
	return o
}

func withSpecific(e *Event, reply, specific object) object {
	if len(specific) > 0 {
		specific["hookEventName"] = e.name
		reply["hookSpecificOutput"] = specific
	}
	return reply
}

func (o outcome) permission() string {
	if o.ask {
		return "ask"
	}
	return "deny"
}

func renderClaude(e *Event, o outcome) object {
	reply, specific := with("systemMessage", o.notice), with("additionalContext", o.context)
	switch {
	case o.refusal == "":
	case e.kind == beforeTool:
		specific = with("permissionDecision", o.permission(), "permissionDecisionReason", o.refusal)
	default:
		reply["decision"], reply["reason"] = "block", o.refusal
		if e.dialect.agent == "claude" && e.name == "PostToolUse" { // where a block alone hides nothing
			specific["updatedToolOutput"] = o.refusal
			if e.tool.Server == "" {
				specific["updatedToolOutput"] = withheld(e.output)
			}
		}
	}
	return withSpecific(e, reply, specific)
}

func renderGemini(e *Event, o outcome) object {
	reply := with("systemMessage", o.notice, "reason", o.refusal)
	if o.refusal != "" {
		reply["decision"] = "deny"
	}
	return withSpecific(e, reply, with("additionalContext", o.context))
}

func renderCursor(e *Event, o outcome) object {
	switch {
	case e.kind == prompt:
		reply := with("user_message", o.refusal+o.notice)
		reply["continue"] = o.refusal == ""
		return reply
	case e.kind == beforeTool && o.refusal != "":
		return with("permission", o.permission(), "user_message", o.refusal, "agent_message", o.refusal)
	case e.kind == afterTool && o.refusal != "":
		reply := with("additional_context", o.refusal)
		reply["updated_mcp_tool_output"] = object{"content": []object{with("type", "text", "text", o.refusal)}}
		return reply
	default:
		return with("additional_context", o.context)
	}
}
