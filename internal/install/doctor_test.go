package install

import (
	"os"
	"runtime"
	"strings"
	"testing"
)

func (m *machine) problems() string {
	var all []string
	for _, f := range Problems(m.Check(m.client).Findings) {
		all = append(all, f.What+"; "+f.Fix)
	}
	return strings.Join(all, "\n")
}

func TestLookAlikeBinaryIsNotTakenForAGuard(t *testing.T) {
	m := newMachine(t, "claude-desktop", `{"mcpServers": {"a": {"command": "./memmoat", "args": ["proxy", "--", "a"]}}}`)
	if guarded := m.Check(m.client).Guarded; len(guarded) > 0 || !strings.Contains(m.problems(), "another memmoat binary") {
		t.Errorf("guarded %v, with problems %q", guarded, m.problems())
	}
	m.install()
	m.same("", m.problems())
}

func TestServerLeftAloneIsAProblemWithoutHooks(t *testing.T) {
	const config = `{"mcpServers": {"a": {"type": "ws", "url": "wss://a.example"}}}`
	for client, want := range map[string]bool{"cursor": false, "windsurf": true} {
		m := newMachine(t, client, config)
		m.install()
		m.same(want, strings.Contains(m.problems(), "cannot go behind the proxy"))
	}
}

func TestReadableConfigIsAProblemOnlyWithACredential(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix modes")
	}
	for value, want := range map[string]bool{"${TOKEN}": false, "ghp_" + strings.Repeat("q7Rk2Z", 6): true} {
		m := newMachine(t, "claude-desktop", `{"mcpServers": {"a": {"command": "a", "env": {"K": "`+value+`"}}}}`)
		m.check(os.Chmod(m.config, 0o644))
		m.same(want, strings.Contains(m.problems(), "chmod go-rw"))
	}
}

func TestHookThatFailsOpenIsMended(t *testing.T) {
	m := newMachine(t, "cursor", "")
	m.install()
	installed := m.get(m.client.Hooks.File())
	m.put(m.client.Hooks.File(), strings.Replace(installed, `"failClosed": true`, `"failClosed": false`, 1))
	m.same(true, strings.Contains(m.problems(), "do not fail closed: preToolUse"))
	m.install()
	m.same(installed, m.get(m.client.Hooks.File()))
}
