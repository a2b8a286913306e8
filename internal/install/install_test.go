package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"memmoat/internal/agents"
)

// A machine is a scratch home folder with one client in it.
type machine struct {
	*testing.T
	Installer
	client agents.Client
	config string
}

func newMachine(t *testing.T, client, config string) *machine {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("TOKEN", "t0k")
	for _, variable := range agents.LocationVariables() {
		t.Setenv(variable, "")
	}
	m := &machine{T: t, Binary: filepath.Join(home, "my tools", "memmoat"), Home: filepath.Join(home, "state")}
	var err error
	m.client, err = agents.Named(client)
	m.check(err)
	m.config = m.client.UserConfig()
	m.put(m.config, config)
	return m
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) put(path, content string) {
	m.Helper()
	m.check(os.MkdirAll(filepath.Dir(path), 0o700))
	m.check(os.WriteFile(path, []byte(content), 0o600))
}

func (m *machine) get(path string) string {
	m.Helper()
	data, err := os.ReadFile(path)
	m.check(err)
	return string(data)
}

func (m *machine) apply(plan []Change) []Change {
	m.Helper()
	done, err := m.Apply(plan)
	m.check(err)
	for _, c := range done {
		if c.Error != "" {
			m.Fatal(c.Error)
		}
	}
	return done
}

func (m *machine) install() []Change {
	m.Helper()
	return m.apply(m.PlanInstall(m.Found()))
}

func (m *machine) uninstall() {
	m.Helper()
	plan, err := m.PlanUninstall(agents.All())
	m.check(err)
	m.apply(plan)
}

func (m *machine) same(want, got any) {
	m.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(agents.Server{}, "Err")); diff != "" {
		m.Errorf("(-want +got)\n%s", diff)
	}
}

// behind returns the servers that the client would end up talking to.
func (m *machine) behind() []agents.Server {
	m.Helper()
	servers, err := m.client.Servers("")
	m.check(err)
	servers = slices.DeleteFunc(servers, agents.Server.IsMemmoat)
	for i, s := range servers {
		if servers[i] = s.Unwrap(); servers[i].URL != "" {
			servers[i].Env = nil
		}
		if servers[i].Transport == agents.HTTP {
			servers[i].Transport = "" // which the proxy tries first
		}
	}
	return servers
}

// eachConfig runs a test on every client's sample, in each way that people save files.
func eachConfig(t *testing.T, test func(m *machine, original string)) {
	t.Helper()
	variants := map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"unended":      strings.TrimSpace,
		"unindented":   func(s string) string { return regexp.MustCompile(`(?m)^[ \t]+`).ReplaceAllString(s, "") + "\n\n" },
		"one line": func(s string) string {
			if strings.Contains(s, "// ") || strings.Contains(s, "# ") {
				return s
			}
			return regexp.MustCompile(`\n\s*`).ReplaceAllString(s, "")
		},
	}
	for _, c := range agents.All() {
		sample, err := os.ReadFile(filepath.Join("testdata", c.Name+filepath.Ext(c.UserConfig())))
		if err != nil {
			t.Fatal(err)
		}
		for name, variant := range variants {
			t.Run(c.Name+"/"+name, func(t *testing.T) {
				original := variant(string(sample))
				test(newMachine(t, c.Name, original), original)
			})
		}
	}
}

// handWritten finds the comments and placeholders in a config.
var handWritten = regexp.MustCompile(`(//|#) [^\r\n]*|/\*.*\*/|\$?\{\w+(:[^ }]+)?\}|\$\w+`)

func TestInstallThenUninstall(t *testing.T) {
	eachConfig(t, func(m *machine, original string) {
		before := m.behind()
		m.install()
		installed := m.get(m.config)
		m.same(before, m.behind())
		m.same(handWritten.FindAllString(original, -1), handWritten.FindAllString(installed, -1))
		if strings.Contains(original, "\r") && strings.Count(installed, "\n") != strings.Count(installed, "\r\n") {
			m.Error("line endings are mixed")
		}
		doc, err := agents.ReadConfig(m.config)
		m.check(err)
		tools := 0
		for _, entry := range m.client.Dialect.Entries(doc.Root) {
			if entry.IsMemmoat() {
				tools++
			} else if entry.Command != m.Binary || !slices.Equal(entry.Args[:3], []string{"proxy", "--name", entry.Name}) {
				m.Errorf("%s is not guarded:\n%s", entry.Name, installed)
			}
			if strings.Contains(strings.Join(entry.Args, " "), "s3cret") {
				m.Errorf("a secret is on the command line: %q", entry.Args)
			}
		}
		m.same(1, tools)

		if slices.ContainsFunc(m.install(), Change.Edits) {
			m.Error("a second install changed something")
		}
		m.uninstall()
		m.same(original, m.get(m.config))
		m.same([]agents.File{{Path: m.config}}, m.client.Settings(""))
		records, err := m.records()
		m.check(err)
		m.same(0, len(records))
	})
}

// loosely ignores the layout that undoing an edit may not bring back.
func loosely(config string) string {
	return strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "", `"`, "", "'", "").Replace(config)
}

func TestUninstallKeepsLaterEdits(t *testing.T) {
	eachConfig(t, func(m *machine, original string) {
		edit := strings.NewReplacer("s3cret", "r0tated", ".example", ".test", "my_server", "our_server", "Space", "Tab").Replace
		m.install()
		m.put(m.config, edit(m.get(m.config))+"\n")
		m.uninstall()
		m.same(loosely(edit(original)), loosely(m.get(m.config)))
	})
}

func TestUninstallWithoutBackup(t *testing.T) {
	eachConfig(t, func(m *machine, _ string) {
		before := m.behind()
		m.install()
		m.check(os.RemoveAll(m.Home))
		m.uninstall()
		m.same(before, m.behind())
		for _, file := range m.client.Settings("") {
			if content := m.get(file.Path); strings.Contains(content, "memmoat") {
				m.Errorf("memmoat is left in %s:\n%s", file.Path, content)
			}
		}
	})
}

func TestMovedBinaryIsRepointed(t *testing.T) {
	eachConfig(t, func(m *machine, original string) {
		before := m.behind()
		m.install()
		m.Binary = filepath.Join(filepath.Dir(m.Binary), "memmoat-1.2_linux")
		m.install()
		m.Binary, m.PinHome = filepath.Join(m.Home, "memmoat"), true
		m.install()
		for _, file := range m.client.Settings("") {
			if content := m.get(file.Path); strings.Contains(content, "my tools") || !strings.Contains(content, "--home") {
				m.Errorf("not repointed:\n%s", content)
			}
		}
		m.same(before, m.behind())
		m.uninstall()
		m.same(original, m.get(m.config))
	})
}

func TestServerAddedBetweenInstalls(t *testing.T) {
	m := newMachine(t, "cursor", `{"mcpServers": {"a": {"command": "a"}}}`)
	m.install()
	m.put(m.config, strings.Replace(m.get(m.config), `{"a"`, `{"b": {"command": "b"}, "a"`, 1))
	m.same([]Step{{Action: Guard, Subject: "b", Server: "b"}, {Action: Keep, Subject: "a"}}, m.install()[0].Steps)
	m.uninstall()
	m.same(`{"mcpServers": {"b": {"command": "b"}, "a": {"command": "a"}}}`, m.get(m.config))
}

func TestWhatThePersonSetUpStays(t *testing.T) {
	const original = `{"mcpServers": {"a": {"command": "memmoat", "args": ["proxy", "--", "a"]}, "memmoat": {"command": "other"}}}`
	m := newMachine(t, "claude-desktop", original)
	m.same([]Step{{Action: Repoint, Subject: "a"}, {Action: Guard, Subject: "memmoat", Server: "other"}, {Action: AddTools, Subject: "memmoat-tools"}}, m.install()[0].Steps)
	m.uninstall()
	m.same(original, m.get(m.config))
}

func TestHomeMayComeBeforeTheSubcommand(t *testing.T) {
	for _, home := range []string{`"--home", "/old"`, `"--home=/old"`} {
		m := newMachine(t, "claude-desktop", `{"mcpServers": {"notes": {"command": "memmoat", "args": [`+home+`, "proxy", "--", "notes-server"]}}}`)
		m.PinHome = true
		m.install()
		servers, err := m.client.Servers("")
		m.check(err)
		notes := servers[slices.IndexFunc(servers, agents.Server.IsProxied)]
		m.same([]string{"--home", m.Home, "proxy", "--", "notes-server"}, notes.Args)
		m.same("notes-server", notes.Unwrap().Command)
	}
}

func TestServersThatWouldBreakAreLeftAlone(t *testing.T) {
	const servers = `"a": {"type": "ws", "url": "wss://a.example"}, "b": {"type": "http", "url": "https://b.example", "headersHelper": "x"}`
	m := newMachine(t, "claude-code", `{"mcpServers": {`+servers+`}}`)
	steps := m.install()[0].Steps
	if steps[0].Action != Skip || !strings.Contains(steps[1].Reason, "headersHelper") || !strings.Contains(m.get(m.config), servers) {
		t.Errorf("steps %+v gave\n%s", steps, m.get(m.config))
	}
}

func TestUnusableConfigIsNamedAndLeftAlone(t *testing.T) {
	for _, config := range []string{`{"mcpServers": {"a": {"command": "a"}`, `{"mcpServers": []}`, "\xff\xfe{\x00}\x00"} {
		m := newMachine(t, "claude-desktop", config)
		done, err := m.Apply(m.PlanInstall(m.Found()))
		m.check(err)
		if !strings.Contains(done[0].Error, m.config) {
			t.Errorf("got %+v", done)
		}
		m.same(config, m.get(m.config))
	}
}

func TestSaveBetweenPlanAndApplyIsKept(t *testing.T) {
	m := newMachine(t, "claude-desktop", `{"n": 1}`)
	plan := m.PlanInstall(m.Found())
	m.put(m.config, `{"n": 2}`)
	m.apply(plan)
	m.uninstall()
	m.same(`{"n": 2}`, m.get(m.config))
}

func TestUninstallFindsOtherProjects(t *testing.T) {
	const original = `{"servers": {"a": {"command": "a"}}}`
	m := newMachine(t, "cursor", "")
	m.Project = t.TempDir()
	config := filepath.Join(m.Project, ".vscode", "mcp.json")
	m.put(config, original)
	m.install()
	if got := m.get(config); !strings.Contains(got, "proxy") || strings.Contains(got, "serve\"") {
		t.Errorf("got %s", got)
	}
	m.Project = ""
	m.uninstall()
	m.same(original, m.get(config))
}

func TestLinksAndModesSurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and modes")
	}
	m := newMachine(t, "claude-desktop", "{}")
	dotfile := filepath.Join(t.TempDir(), "claude.json")
	m.check(os.Rename(m.config, dotfile))
	m.check(os.Symlink(dotfile, m.config))
	m.check(os.Chmod(dotfile, 0o440))
	if got := m.PlanInstall(m.Found())[0].Error; !strings.Contains(got, "read-only") {
		t.Errorf("a read-only file gave %q", got)
	}
	m.check(os.Chmod(dotfile, 0o640))
	m.install()
	info, err := os.Stat(dotfile)
	m.check(err)
	if info.Mode().Perm() != 0o640 || !strings.Contains(m.get(dotfile), "memmoat") {
		t.Errorf("mode %v, content %s", info.Mode(), m.get(dotfile))
	}
}

func TestHookCommandSurvivesTheShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	m := newMachine(t, "codex", "")
	m.Binary, m.PinHome = filepath.Join(t.TempDir(), `it's $HOME; "a" `+"`b`", "memmoat"), true
	m.Home = filepath.Dir(m.Binary)
	m.install()
	doc, err := agents.ReadConfig(m.client.Hooks.File())
	m.check(err)
	command := doc.Root.Get("hooks", "PreToolUse").Elements()[0].Get("hooks").Elements()[0].Get("command").Text()

	missing := exec.Command("sh", "-c", command)
	if err := missing.Run(); missing.ProcessState.ExitCode() != 2 {
		t.Errorf("with no binary the hook must block, but gave %v", err)
	}
	m.check(os.WriteFile(m.Binary, []byte("#!/bin/sh\nprintf '%s|' \"$@\""), 0o700))
	out, err := exec.Command("sh", "-c", command).Output()
	m.check(err)
	m.same("hook|codex|--home|"+m.Home+"|", string(out))
	if slices.ContainsFunc(m.install(), Change.Edits) {
		t.Error("the hook was not recognised")
	}
}

func TestHookCommandOnWindows(t *testing.T) {
	in := Installer{Binary: `C:\Users\O'Neil Z\memmoat.exe`}
	for agent, want := range map[string]string{
		"claude": `'C:/Users/O'\''Neil Z/memmoat.exe' hook claude`,
		"gemini": `& 'C:/Users/O''Neil Z/memmoat.exe' hook gemini`,
	} {
		if got := in.hookCommand(&agents.Hooks{Agent: agent}, "", "windows"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNarrowHookIsWidened(t *testing.T) {
	m := newMachine(t, "gemini", `{"hooks": {"BeforeTool": [{"matcher": "shell", "hooks": [{"command": "mine"}, {"command": "memmoat hook gemini"}]}]}}`)
	m.install()
	doc, err := agents.ReadConfig(m.config)
	m.check(err)
	groups := doc.Root.Get("hooks", "BeforeTool").Elements()
	if len(groups) != 2 || groups[0].Get("hooks").Len() != 1 || groups[1].Get("matcher") != nil {
		t.Errorf("got %s", m.get(m.config))
	}
}
