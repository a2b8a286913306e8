package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// scratchHome points every client at an empty folder, and writes files into it.
func scratchHome(t *testing.T, files map[string]string) string {
	t.Helper()
	home := filepath.Join(t.TempDir(), "ana [work]")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for _, variable := range LocationVariables() {
		t.Setenv(variable, "")
	}
	for name, content := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestKindOf(t *testing.T) {
	for want, paths := range map[Kind][]string{
		Ordinary: {
			"", "/", "README.md", "docs/tools.md", "src/memory/cache.go", ".vscode/settings.json", "config.toml",
			".github/workflows/ci.yml", "src/opencode/agents/a.md", "CLAUDE.md/../notes.txt", ".claude/worktrees/a/main.go", "/home/a/.openclaw/workspace/app/main.py",
		},
		MemoryFile: {
			"MEMORY.md", "a/b/claude.MD", `C:\Users\a\.claude\rules\x.md`, "C:AGENTS.md", "AGENTS.md. ", "AGENTS.md::$DATA",
			"AGENTſ.md", "x/../.cursor//rules/./a/b.mdc", "memory/2027-01-01.md", "~/.claude/projects/p/memory/a/b.txt",
		},
		ClientConfig: {".mcp.json", `D:\p\.Claude\Settings.local.json`, "/a/Code/User/profiles/1/mcp.json", ".codex/x/../config.toml"},
	} {
		for _, path := range paths {
			if got := KindOf(path); got != want {
				t.Errorf("KindOf(%q) = %d, want %d", path, got, want)
			}
		}
	}
}

func TestKindOfKnowsEveryLocation(t *testing.T) {
	knowsEveryLocation(t, scratchHome(t, nil))
}

func TestKindOfKnowsLocationsThatVariablesMoved(t *testing.T) {
	home := scratchHome(t, nil)
	for i, variable := range LocationVariables() {
		t.Setenv(variable, filepath.Join(home, "Moved", string(rune('a'+i))))
	}
	knowsEveryLocation(t, home)
	codex := os.Getenv("CODEX_HOME")
	for _, path := range []string{codex, codex + "x/config.toml", codex + "/log/config.toml", filepath.Join(home, "Moved", "config.toml")} {
		if KindOf(path) != Ordinary {
			t.Errorf("%s is not an ordinary file", path)
		}
	}
}

func TestKindOfKnowsAFolderThatALinkMoved(t *testing.T) {
	home := scratchHome(t, map[string]string{"dotfiles/claude/settings.json": "{}"})
	if err := os.Symlink(filepath.Join(home, "dotfiles", "claude"), filepath.Join(home, ".claude")); err != nil {
		t.Skip(err)
	}
	target, _ := filepath.EvalSymlinks(filepath.Join(home, ".claude"))
	if KindOf(filepath.Join(target, "settings.json")) != ClientConfig || KindOf(filepath.Join(target, "rules", "go.md")) != MemoryFile {
		t.Errorf("the files in %s are taken for ordinary ones", target)
	}
}

func knowsEveryLocation(t *testing.T, home string) {
	t.Helper()
	for _, c := range All() {
		for want, locations := range map[Kind][]string{
			ClientConfig: slices.Concat(c.configs, c.settings),
			MemoryFile:   slices.Concat(c.names, c.memory),
		} {
			for _, location := range locations {
				if strings.HasSuffix(location, "/") {
					location += "deep/note.txt"
				}
				if path := resolve(strings.ReplaceAll(location, "*", "p"), home); path != "" && KindOf(path) != want {
					t.Errorf("%s: KindOf(%s) = %d, want %d", c.Name, path, KindOf(path), want)
				}
			}
		}
	}
}

func TestApplicationFolderOfEachOS(t *testing.T) {
	home := scratchHome(t, nil)
	for goos, want := range map[string]string{"linux": ".config", "darwin": "Library/Application Support", "windows": "AppData/Roaming"} {
		if got := root("{app}", goos); got != filepath.Join(home, want) {
			t.Errorf("%s: got %s", goos, got)
		}
	}
}

func TestLoadServers(t *testing.T) {
	bearer := map[string]string{"Authorization": "Bearer t0k"}
	for _, test := range []struct {
		file, content string
		want          []Server
	}{
		{"claude_desktop_config.json", "\uFEFF{\r\n\"mcpServers\": {\"a\": {\"command\": \"x\", \"args\": [\"${TOKEN}\", 1]}}}",
			[]Server{{Name: "a", Command: "x", Args: []string{"${TOKEN}", "1"}}}},
		{".mcp.json", `{"mcpServers": {"a": {"type": "sse", "url": "${NO_SUCH:-https://a.example}/x", "headers": {"Authorization": "Bearer ${TOKEN}"}}}}`,
			[]Server{{Name: "a", URL: "https://a.example/x", Transport: SSE, Headers: bearer}}},
		{"p/.vscode/mcp.json", `{"servers": {"a": {"command": "x", "args": ["${workspaceFolderBasename}"], "envFile": "${workspaceFolder}/.env", "env": {"B": "${env:TOKEN}"},},}} // c`,
			[]Server{{Name: "a", Command: "x", Args: []string{"p"}, Env: map[string]string{"A": "one two", "B": "t0k"}}}},
		{"any.toml", "[mcp_servers.a]\nurl = 'https://a.example'\nbearer_token_env_var = 'TOKEN'\n[mcp_servers.off]\ncommand = 'x'\nenabled = false",
			[]Server{{Name: "a", URL: "https://a.example", Headers: bearer}}},
		{".gemini/settings.json", `{"mcp": {"excluded": ["b"]}, "mcpServers": {"a": {"httpUrl": "https://a.example/$TOKEN"}, "b": {"command": "x"}}}`,
			[]Server{{Name: "a", URL: "https://a.example/t0k", Transport: HTTP}}},
		{"any.jsonc", `{"mcp": {"a": {"type": "local", "command": ["x", "{env:TOKEN}"], "environment": {"K": "{file:key}"}}}}`,
			[]Server{{Name: "a", Command: "x", Args: []string{"t0k"}, Env: map[string]string{"K": "k3y"}}}},
		{"any.json5", `{mcp: {servers: {a: {command: 'x', env: {K: '${TOKEN}'}, workingDirectory: '/w'}}}}`,
			[]Server{{Name: "a", Command: "x", Env: map[string]string{"K": "t0k"}, Dir: "/w"}}},
	} {
		t.Run(test.file, func(t *testing.T) {
			home := scratchHome(t, map[string]string{test.file: test.content, "p/.env": "\uFEFF# c\r\nexport A='one two'\r\nB=old\r\n", "key": "k3y\n"})
			t.Setenv("TOKEN", "t0k")
			got, err := LoadServers(filepath.Join(home, test.file))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Server{}, "Source")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOneUnusableServerSparesTheRest(t *testing.T) {
	home := scratchHome(t, map[string]string{"mcp.json": `{"servers": {"a": {"command": "x", "args": ["${input:key}"]}, "b": {"command": "y"}}}`})
	got, err := LoadServers(filepath.Join(home, "mcp.json"))
	if err != nil || len(got) != 2 || got[0].Err == nil || got[1].Err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPrivateServerBeatsProjectBeatsUser(t *testing.T) {
	home := scratchHome(t, map[string]string{"p/.mcp.json": `{"mcpServers": {"a": {"command": "project"}, "b": {"command": "project"}, "off": {"command": "x"}}}`})
	project := filepath.Join(home, "p")
	user := `{"mcpServers": {"a": {"command": "user"}, "b": {"command": "user"}}, "projects": {
		"/elsewhere": {"mcpServers": {"c": {"command": "other"}}},
		"` + filepath.ToSlash(project) + `": {"mcpServers": {"a": {"command": "private"}}, "disabledMcpjsonServers": ["off"]}}}`
	if err := os.WriteFile(filepath.Join(home, ".claude.json"), []byte(user), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := claudeCode().Servers(project)
	if err != nil || len(got) != 2 || got[0].Command != "private" || got[1].Command != "project" {
		t.Fatalf("got %+v, %v", got, err)
	}
	if got[0].Err != nil || got[1].Err == nil {
		t.Errorf("only the server that came with the project should be refused: %+v", got)
	}
}

func TestUnwrap(t *testing.T) {
	local := Server{Command: `C:\bin\Memmoat.exe`, Args: []string{"proxy", "--name", "a", "--", "npx", "--url", "b"}}
	if got := local.Unwrap(); got.Command != "npx" || !slices.Equal(got.Args, []string{"--url", "b"}) {
		t.Errorf("got %+v", got)
	}
	remote := Server{Command: "memmoat", Args: []string{"proxy", "--url=https://a.example", "--header-env", "K=V"}, Env: map[string]string{"V": "v"}}
	if got := remote.Unwrap(); got.Command != "" || got.URL != "https://a.example" || got.Headers["K"] != "v" {
		t.Errorf("got %+v", got)
	}
}

func TestMemoryFollowsSettings(t *testing.T) {
	home := scratchHome(t, map[string]string{
		".claude/settings.json":        `{"autoMemoryDirectory": "~/notes"}`,
		".gemini/settings.json":        `{"context": {"fileName": ["CONTEXT.md"]}}`,
		".claude/projects/a/memory/x":  "",
		"notes/MEMORY.md":              "",
		"p/.claude/CLAUDE.md":          "",
		"p/.claude/agent-memory-local": "",
	})
	in := func(name string) string { return filepath.Join(home, name) }
	got := claudeCode().Memory(in("p"))
	wantTrees := []string{in("p/.claude/agent-memory-local"), in(".claude/projects/a/memory"), in("notes")}
	if !slices.Equal(got.Trees, wantTrees) || !slices.Contains(got.Files, in("p/.claude/CLAUDE.md")) {
		t.Errorf("got %+v", got)
	}
	if names := gemini().Memory("").Names; !slices.Contains(names, "CONTEXT.md") {
		t.Errorf("got %v", names)
	}
}

func TestDigestShowsProgramsAndHidesSecrets(t *testing.T) {
	const config = `{"numStartups": 1, "mcpServers": {"a": {"command": "x", "env": {"K": "hunter2"}}},
		"hooks": {"Stop": [{"hooks": [{"command": "y"}]}]}}`
	digest := func(content string) string {
		t.Helper()
		text, err := Digest(filepath.Join(scratchHome(t, map[string]string{".claude.json": content}), ".claude.json"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	base := digest(config)
	if strings.Contains(base, "hunter2") || !strings.Contains(base, `command: "x"`) || !strings.Contains(base, `command: "y"`) {
		t.Errorf("digest:\n%s", base)
	}
	if digest(strings.Replace(config, "1", "2", 1)) != base {
		t.Error("a counter changed the digest")
	}
	if digest(strings.Replace(config, "hunter2", "hunter3", 1)) == base {
		t.Error("a changed variable left the digest alone")
	}
}
