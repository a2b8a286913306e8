package agents

import (
	"path"
	"slices"
	"strings"
)

// Kind is what a file is to an agent client.
type Kind int

// The kinds of file.
const (
	Ordinary     Kind = iota
	MemoryFile        // loaded into the agent's context again later
	ClientConfig      // MCP or hook settings: it can start programs
)

// KindOf tells what a file is by its path, which may be relative or absolute, in
// any letter case and with either separator. Only an absolute one is known to lie
// in a client's folder that a variable or a link has moved.
func KindOf(file string) Kind {
	parts := elements(file)
	kind := kindByNames(parts)
	for _, m := range moves() {
		if n := len(m.elements); len(parts) >= n && slices.Equal(parts[:n], m.elements) {
			kind = max(kind, kindByNames(append([]string{m.usual}, parts[n:]...)))
		}
	}
	return kind
}

func kindByNames(parts []string) Kind {
	name, dirs := parts[len(parts)-1], parts[:len(parts)-1]
	switch {
	case isConfig(name, dirs):
		return ClientConfig
	case isMemoryName(name, dirs) || inMemoryTree(dirs):
		return MemoryFile
	}
	return Ordinary
}

// elements splits a path into the names that a forgiving file system would see.
func elements(file string) []string {
	// Upper case first: macOS takes "ſ" for "s".
	file = strings.ToLower(strings.ToUpper(strings.ReplaceAll(file, `\`, "/")))
	if len(file) > 2 && file[1] == ':' {
		file = file[2:]
	}
	parts := strings.Split(path.Clean(file), "/")
	for i, part := range parts {
		// Windows ignores a stream's name, and trailing dots and spaces.
		part, _, _ = strings.Cut(part, ":")
		parts[i] = strings.TrimRight(part, ". ")
	}
	return parts
}

func last(dirs []string) string {
	if len(dirs) == 0 {
		return ""
	}
	return dirs[len(dirs)-1]
}

func isConfig(name string, dirs []string) bool {
	switch parent := last(dirs); name {
	case "claude_desktop_config.json", ".claude.json", ".mcp.json", "mcp_config.json",
		"opencode.json", "opencode.jsonc", "openclaw.json":
		return true
	case "mcp.json":
		return parent == ".cursor" || parent == ".vscode" || parent == "user" || len(dirs) > 1 && dirs[len(dirs)-2] == "profiles"
	case "settings.json", "settings.local.json":
		return parent == ".claude" || parent == ".gemini"
	case "managed-settings.json", "managed-mcp.json":
		return parent == "claude-code" || parent == "claudecode"
	case "hooks.json":
		return parent == ".codex" || parent == ".cursor" || slices.Contains(dirs, ".claude")
	case "config.toml":
		return parent == ".codex"
	}
	return false
}

func isMemoryName(name string, dirs []string) bool {
	switch name {
	case "claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md", "memory.md",
		"soul.md", "heartbeat.md", "skill.md", "copilot-instructions.md", ".cursorrules", ".windsurfrules":
		return true
	case "identity.md", "user.md", "bootstrap.md", "tools.md":
		// An OpenClaw workspace can be anywhere, but in a manual these are chapters.
		return !slices.Contains(dirs, "docs") && !slices.Contains(dirs, "doc")
	}
	return last(dirs) == "memory" && strings.HasSuffix(name, ".md")
}

func inMemoryTree(dirs []string) bool {
	for i := 0; i+1 < len(dirs); i++ {
		dir, sub := dirs[i], dirs[i+1]
		if dir == "opencode" && last(dirs[:i]) == ".config" || dir == "windsurf" && last(dirs[:i]) == ".codeium" {
			dir = "." + dir
		}
		switch dir {
		case ".claude", ".cursor", ".windsurf", ".devin", ".gemini", ".agents", ".codex", ".openclaw", ".opencode":
			switch sub {
			case "rules", "skills", "agents", "agent", "commands", "command", "prompts", "workflows", "global_workflows", "output-styles", "memories":
				return true
			case "projects", "tmp":
				if i+3 < len(dirs) && dirs[i+3] == "memory" {
					return true
				}
			}
			inWorkspace := strings.HasPrefix(sub, "workspace") && i+2 < len(dirs)
			if strings.HasPrefix(sub, "agent-memory") || inWorkspace && (dirs[i+2] == "memory" || dirs[i+2] == "skills") {
				return true
			}
		case ".github", ".copilot":
			if sub == "instructions" || sub == "skills" || sub == "agents" || sub == "prompts" {
				return true
			}
		}
	}
	return false
}
