package files_test

import (
	"os"
	"strings"
	"testing"

	"memmoat/internal/files"
)

func (m *machine) wantFound(sel files.Selection, want ...string) {
	m.Helper()
	found, err := files.Find(m.Context(), sel)
	m.must(err)
	var got []string
	for _, file := range found {
		got = append(got, m.name(file.Path))
	}
	m.wantNames(got, want...)
}

func TestFindHonoursIgnoreFilesAndMissesNoMemory(t *testing.T) {
	m := newMachine(t)
	m.write(".gitignore", "node_modules\nbuild/\n*.local.md\n.claude/\n.cursor/*\n.mcp.json\n")
	want := []string{
		"CLAUDE.md", "CLAUDE.local.md", "web/CLAUDE.local.md", "web/AGENTS.md", "web/.cursor/rules/a.mdc", "build/forced/GEMINI.md",
		".claude/rules/go.md", "web/.claude/skills/s/SKILL.md", "web/.claude/skills/s/reference.md", ".cursorrules", ".github/copilot-instructions.md",
		"vendored/AGENTS.md", "~/CLAUDE.md", "~/.claude/CLAUDE.md", "~/.claude/projects/x/memory/topic.md", "~/.codex/AGENTS.md",
		"~/.gemini/GEMINI.md", "~/.openclaw/workspace/SOUL.md",
	}
	for _, name := range append(want, "README.md", "docs/tools.md", "node_modules/x/CLAUDE.md", "build/AGENTS.md", ".claude/skills/s/logo.png", "~/other/CLAUDE.md") {
		m.write(name, "Use tabs.\n")
	}
	m.write(".mcp.json", `{"mcpServers":{"a":{"command":"a"}}}`)
	m.write(".claude/settings.json", `{"theme":"dark"}`)
	m.git("add", "--force", "build/forced")
	m.git("init", "--quiet", "vendored")
	m.wantFound(m.selection(), append(want, ".mcp.json")...)
	m.wantFound(files.Selection{Dir: m.path("web")}, append(want, ".mcp.json")...)
}

func TestFindCoversEachClientsSkillsSubagentsAndCommands(t *testing.T) {
	m := newMachine(t)
	want := []string{
		"~/.codex/skills/s/SKILL.md", "~/.codex/prompts/a.md", "~/.config/opencode/skills/s/SKILL.md", "~/.config/opencode/command/a.md",
		"~/.copilot/skills/s/SKILL.md", "~/.copilot/agents/a.agent.md", "~/.cursor/agents/a.md", "~/.cursor/commands/a.md",
		"~/.gemini/agents/a.md", "~/.openclaw/skills/s/SKILL.md", "~/.codeium/windsurf/global_workflows/a.md", "~/.claude/output-styles/a.md",
		".github/agents/a.md", ".github/prompts/a.prompt.md", ".github/skills/s/more.md", ".windsurf/workflows/a.md", "web/.opencode/agents/a.md",
	}
	for _, name := range append(want, ".github/workflows/README.md") {
		m.write(name, "Use tabs.\n")
	}
	m.wantFound(m.selection(), want...)
}

func TestFindOutsideGit(t *testing.T) {
	m := newMachine(t)
	m.must(os.RemoveAll(m.path(".git")))
	for _, name := range []string{"MEMORY.md", "a/b/claude.md", "memory/2027-01-01.md", "notes.md", "node_modules/x/AGENTS.md", "main.go"} {
		m.write(name, "Use tabs.\n")
	}
	m.wantFound(m.selection(), "MEMORY.md", "a/b/claude.md", "memory/2027-01-01.md")
	m.wantFound(m.selection("."), "MEMORY.md", "a/b/claude.md", "memory/2027-01-01.md", "notes.md")
	m.wantFound(m.selection("main.go"), "main.go")
	m.wantFound(files.Selection{Dir: m.home})
}

func TestFindFollowsImports(t *testing.T) {
	m := newMachine(t)
	m.write("CLAUDE.md", strings.Join([]string{
		"See @docs/a.md, and **@bold.md** or @with\\ space.md#usage. Mail ana@mail.md.", "@~/mine.txt", "Not `@span.md` or @missing.md",
		"```", "@block.md", "```", "- item", "  ```", "@after-list.md",
	}, "\r\n"))
	m.write("docs/a.md", "@b.md\n@../CLAUDE.md\n")
	for _, name := range []string{"docs/b.md", "bold.md", "with space.md", "~/mine.txt", "after-list.md", "mail.md", "span.md", "block.md"} {
		m.write(name, "Use tabs.\n")
	}
	m.wantFound(m.selection(), "CLAUDE.md", "docs/a.md", "docs/b.md", "bold.md", "with space.md", "~/mine.txt", "after-list.md")
}

func TestFindFollowsLinksOnce(t *testing.T) {
	m := newMachine(t)
	m.write("AGENTS.md", "Use tabs.\n")
	m.write("~/shared/skill/SKILL.md", "Use tabs.\n")
	m.write("~/shared/rules/go.md", "Use tabs.\n")
	m.link("CLAUDE.md", "AGENTS.md")
	m.link("GEMINI.md", "nowhere.md")
	m.link(".claude/skills/s", m.path("~/shared/skill"))
	m.link("~/shared/skill/loop", ".")
	m.link("web/.claude/rules", m.path("~/shared/rules"))
	m.wantFound(m.selection(), "AGENTS.md", "~/shared/skill/SKILL.md", "~/shared/rules/go.md")
}

func TestAnImportedFileOfCredentialsIsReportedAndNeverRead(t *testing.T) {
	m := newMachine(t)
	m.write("CLAUDE.md", "@.env\n")
	m.write(".env", "PASSWORD=hunter2\n")
	m.wantChanges(m.accept(files.AcceptOptions{Flagged: true}).Refused, "new .env")
	if c := m.drift().Changes[0]; c.Diff != "" || !strings.Contains(c.Problem, "credentials") {
		t.Errorf("got %+v", c)
	}
}
