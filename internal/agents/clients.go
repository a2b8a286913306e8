// Package agents knows what each agent client keeps where: its MCP servers,
// its hook settings and the memory files that it loads again at every start.
// It only reads; package install does the writing.
package agents

import (
	"fmt"
	"strings"
)

// A Client is a program that runs an agent.
type Client struct {
	Name  string // on the command line, such as "claude-code"
	Title string // as its makers write it

	// Dialect is how its config spells an MCP server.
	Dialect Dialect
	// Hooks is how memmoat sees its built-in tools; nil if it has no way to.
	Hooks *Hooks
	// ImportDepth is how many hops of "@path" imports it follows in a memory file.
	ImportDepth int
	// Unseen names its tools that neither a proxy nor a hook can see.
	Unseen string

	// Locations are slash-separated. They start with "~" or a {root} (see root),
	// or else are relative to the project. Any may hold a "*".
	marks    []string // one of these exists where the client is installed
	configs  []string // weakest first; the first user one is made when none exists
	settings []string // further files that can start programs or move memory
	names    []string // memory files read in the project, above it and below it
	memory   []string // other memory files; a trailing slash means all below that folder
	moved    []movedMemory
}

// Hooks says how a client calls memmoat around its prompts and tools.
type Hooks struct {
	Agent  string   // the argument of "memmoat hook"
	Events []string // session start, prompt, before tool, after tool, before compaction
	Gate   string   // the event that can stop a tool
	file   string
}

const builtIns = "built-in tools (shell, edits, web)"

// All returns every known client.
func All() []Client {
	return []Client{
		claudeDesktop(), claudeCode(), cursor(), vscode(), windsurf(),
		codex(), gemini(), opencode(), openclaw(),
	}
}

// Named returns the client with that name or title, in any letter case.
func Named(name string) (Client, error) {
	var names []string
	for _, c := range All() {
		if strings.EqualFold(name, c.Name) || strings.EqualFold(strings.ReplaceAll(name, "-", " "), c.Title) {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return Client{}, fmt.Errorf("unknown client %q; choose one of %s", name, strings.Join(names, ", "))
}

func claudeDesktop() Client {
	// The Microsoft Store build keeps a private copy of the roaming folder.
	const store = "{localapp}/Packages/Claude_*/LocalCache/Roaming/Claude"
	return Client{
		Name: "claude-desktop", Title: "Claude Desktop",
		Dialect: commonDialect(), Unseen: "connectors, extensions and web search",
		marks:   []string{"{app}/Claude", store},
		configs: []string{store + "/claude_desktop_config.json", "{app}/Claude/claude_desktop_config.json"},
	}
}

func claudeCode() Client {
	d := commonDialect()
	d.LocalType, d.RemoteTypes = "stdio", RemoteTypes{HTTP: "http", SSE: "sse"}
	d.variables = braced
	return Client{
		Name: "claude-code", Title: "Claude Code", Dialect: d, ImportDepth: 4,
		Hooks: &Hooks{
			Agent: "claude", Gate: "PreToolUse", file: "{claude}/settings.json",
			Events: []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PreCompact"},
		},
		marks:    []string{"{claude}", "{claudejson}/.claude.json"},
		configs:  []string{"{claudejson}/.claude.json", ".mcp.json"},
		settings: []string{"{claude}/settings.json", ".claude/settings.json", ".claude/settings.local.json"},
		names:    []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"},
		memory: append(
			inEach([]string{".claude", "{claude}"}, "CLAUDE.md", "rules/", "skills/", "agents/", "commands/", "output-styles/", "agent-memory*/"),
			"{claude}/projects/*/memory/", "{managed}/CLAUDE.md",
		),
		moved: []movedMemory{{key: "autoMemoryDirectory", places: []string{"/"}}},
	}
}

func cursor() Client {
	d := commonDialect()
	d.SplitsCommand, d.variables = true, editor
	return Client{
		Name: "cursor", Title: "Cursor", Dialect: d,
		Hooks: &Hooks{
			Agent: "cursor", Gate: "preToolUse", file: "~/.cursor/hooks.json",
			Events: []string{"sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "postToolUseFailure", "preCompact"},
		},
		marks:    []string{"~/.cursor"},
		configs:  []string{"~/.cursor/mcp.json", ".cursor/mcp.json"},
		settings: []string{"~/.cursor/hooks.json", ".cursor/hooks.json"},
		names:    []string{"AGENTS.md", "CLAUDE.md"},
		memory:   append(inEach([]string{".cursor", "~/.cursor"}, "skills/", "agents/", "commands/"), ".cursorrules", ".cursor/rules/"),
	}
}

func vscode() Client {
	d := commonDialect()
	d.Tables = [][]string{{"servers"}}
	d.LocalType, d.RemoteTypes = "stdio", RemoteTypes{HTTP: "http", SSE: "sse"}
	d.variables = editor
	return Client{
		Name: "vscode", Title: "VS Code", Dialect: d, Unseen: builtIns,
		marks: []string{"{app}/Code/User", "{app}/Code - Insiders/User"},
		configs: []string{
			"{app}/Code/User/mcp.json", "{app}/Code - Insiders/User/mcp.json", "{app}/Code*/User/profiles/*/mcp.json", ".vscode/mcp.json",
		},
		names: []string{"AGENTS.md", "CLAUDE.md"},
		memory: append(
			inEach([]string{".github", "~/.copilot"}, "copilot-instructions.md", "instructions/", "skills/", "agents/"),
			".github/prompts/", ".claude/rules/",
		),
	}
}

func windsurf() Client {
	d := commonDialect()
	d.URL = "serverUrl"
	d.variables = editor
	return Client{
		Name: "windsurf", Title: "Windsurf", Dialect: d, Unseen: builtIns,
		marks:   []string{"~/.codeium/windsurf", "{devin}"},
		configs: []string{"~/.codeium/windsurf/mcp_config.json", "{devin}/mcp_config.json"},
		names:   []string{"AGENTS.md"},
		memory: []string{
			".windsurfrules", ".windsurf/rules/", ".windsurf/skills/", ".windsurf/workflows/", ".devin/rules/",
			"~/.codeium/windsurf/memories/", "~/.codeium/windsurf/skills/", "~/.codeium/windsurf/global_workflows/",
		},
	}
}

func codex() Client {
	d := commonDialect()
	d.Tables, d.Headers = [][]string{{"mcp_servers"}}, "http_headers"
	return Client{
		Name: "codex", Title: "Codex", Dialect: d, Unseen: "hosted web search",
		Hooks: &Hooks{
			Agent: "codex", Gate: "PreToolUse", file: "{codex}/hooks.json",
			Events: []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact"},
		},
		marks:    []string{"{codex}"},
		configs:  []string{"{codex}/config.toml", ".codex/config.toml"},
		settings: []string{"{codex}/hooks.json", ".codex/hooks.json"},
		names:    []string{"AGENTS.override.md", "AGENTS.md"},
		memory: []string{
			"{codex}/AGENTS.override.md", "{codex}/AGENTS.md", "{codex}/memories/", "{codex}/skills/", "{codex}/prompts/",
			".agents/skills/", "~/.agents/skills/",
		},
		moved: []movedMemory{{key: "project_doc_fallback_filenames"}},
	}
}

func gemini() Client {
	d := commonDialect()
	d.URL, d.SSEURL, d.RemoteTypes.SSE = "httpUrl", "url", "sse"
	d.variables = bare
	return Client{
		Name: "gemini", Title: "Gemini CLI", Dialect: d, ImportDepth: 5,
		Hooks: &Hooks{
			Agent: "gemini", Gate: "BeforeTool", file: "{gemini}/.gemini/settings.json",
			Events: []string{"SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "PreCompress"},
		},
		marks:   []string{"{gemini}/.gemini"},
		configs: []string{"{gemini}/.gemini/settings.json", ".gemini/settings.json"},
		names:   []string{"GEMINI.md"},
		memory: []string{
			"{gemini}/.gemini/GEMINI.md", "{gemini}/.gemini/tmp/*/memory/", "{gemini}/.gemini/skills/", "{gemini}/.gemini/agents/",
			".gemini/skills/", ".gemini/agents/", ".agents/skills/", "~/.agents/skills/",
		},
		moved: []movedMemory{{key: "context.fileName"}},
	}
}

func opencode() Client {
	d := commonDialect()
	d.Tables, d.Env, d.CommandIsList = [][]string{{"mcp", "servers"}, {"mcp"}}, "environment", true
	d.LocalType, d.RemoteTypes = "local", RemoteTypes{HTTP: "remote", SSE: "remote"}
	d.variables = tagged
	return Client{
		Name: "opencode", Title: "OpenCode", Dialect: d, Unseen: builtIns,
		marks: []string{"{xdg}/opencode"},
		configs: []string{
			"{xdg}/opencode/opencode.json", "{xdg}/opencode/opencode.jsonc", "{OPENCODE_CONFIG}",
			"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc",
		},
		names:  []string{"AGENTS.md", "CLAUDE.md"},
		memory: append(inEach([]string{".opencode", "{xdg}/opencode"}, "skills/", "agents/", "agent/", "commands/", "command/"), "{xdg}/opencode/AGENTS.md"),
		moved:  []movedMemory{{key: "instructions", places: []string{""}}},
	}
}

func openclaw() Client {
	d := commonDialect()
	d.Tables, d.Type = [][]string{{"mcp", "servers"}}, "transport"
	d.RemoteTypes, d.DefaultsToSSE = RemoteTypes{HTTP: "streamable-http", SSE: "sse"}, true
	d.variables = braced
	workspace := []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md", "TOOLS.md", "HEARTBEAT.md", "memory/", "skills/"}
	return Client{
		Name: "openclaw", Title: "OpenClaw", Dialect: d, Unseen: builtIns,
		marks:   []string{"{openclaw}"},
		configs: []string{"{openclaw}/openclaw.json", "{OPENCLAW_CONFIG_PATH}"},
		memory:  append(inEach([]string{"{openclaw}/workspace*"}, workspace...), "{openclaw}/skills/"),
		moved:   []movedMemory{{key: "agents.defaults.workspace", places: inEach([]string{""}, workspace...)}},
	}
}

// inEach returns the location of every name in every folder.
func inEach(folders []string, names ...string) (locations []string) {
	for _, folder := range folders {
		for _, name := range names {
			locations = append(locations, folder+"/"+name)
		}
	}
	return locations
}
