package install

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/fence"
	"memmoat/internal/flow"
	"memmoat/internal/secret"
)

// State says how well one client is guarded.
type State struct {
	Client   string    `json:"client"`
	Title    string    `json:"title"`
	Guarded  []string  `json:"guarded"` // servers behind the proxy
	Hooks    bool      `json:"hooks"`   // memmoat sees the client's built-in tools
	Findings []Finding `json:"findings"`
}

// A Finding is a gap, with what closes it.
type Finding struct {
	// Problem is false for a limit that the person should know of, but need not act on.
	Problem bool   `json:"problem"`
	What    string `json:"what"`
	Fix     string `json:"fix"`
}

// Problems returns the findings that call for action.
func Problems(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Problem })
}

// Check says what is guarded in a client and what is not. A gap is whatever install would still do.
func (in Installer) Check(c agents.Client) State {
	s := State{Client: c.Name, Title: c.Title}
	install := "memmoat install " + c.Name
	var skipped []Step
	for _, change := range in.PlanInstall([]agents.Client{c}) {
		if change.Error != "" {
			s.add(true, "mend the file, then run: "+install, "%s", change.Error)
		}
		if change.target.hooks {
			s.Hooks = change.Error == ""
		}
		for _, step := range change.Steps {
			switch step.Action {
			case Keep:
				s.Guarded = append(s.Guarded, step.Subject)
			case Skip:
				skipped = append(skipped, step)
			case Guard:
				s.add(true, install, "server %q in %s is not guarded", step.Subject, change.Path)
			case AddTools:
				s.add(true, install, "memmoat's own tools are missing from %s", change.Path)
			case AddHooks:
				s.Hooks = false
				s.add(true, install, "hooks are missing from %s: %s", change.Path, step.Subject)
			case Repoint:
				s.add(true, install, "server %q in %s names another memmoat binary or state folder", step.Subject, change.Path)
			case MendHooks:
				s.Hooks = false
				s.add(true, install, "hooks in %s name another memmoat, or do not fail closed: %s", change.Path, step.Subject)
			default:
			}
		}
	}
	s.checkSettings(c, in.Project)
	for _, step := range skipped {
		// Hooks see that server's calls and results, though not its tool list.
		s.add(!s.Hooks, "remove the server, or give it a token in a header", "server %q cannot go behind the proxy: %s", step.Subject, step.Reason)
	}
	if c.Unseen != "" {
		s.add(false, "keep the client's own approval prompts on", "memmoat cannot see its %s", c.Unseen)
	}
	return s
}

func (s *State) add(problem bool, fix, format string, args ...any) {
	s.Findings = append(s.Findings, Finding{problem, fmt.Sprintf(format, args...), fix})
}

// checkSettings looks for switches that turn hooks off, and for loose permissions.
func (s *State) checkSettings(c agents.Client, project string) {
	for _, file := range c.Settings(project) {
		doc, err := agents.ReadConfig(file.Path)
		if err != nil {
			continue
		}
		s.Findings = append(s.Findings, loose(file.Path, func() bool { return len(secret.Find(string(doc.Bytes()))) > 0 })...)
		for _, off := range [][2]string{
			{"disableAllHooks", "true"}, {"hooksConfig.enabled", "false"}, {"features.hooks", "false"}, {"features.codex_hooks", "false"},
		} {
			if c.Hooks != nil && doc.Root.Get(strings.Split(off[0], ".")...).Text() == off[1] {
				s.Hooks = false
				s.add(true, "remove that setting", "%s in %s turns hooks off", off[0], file.Path)
			}
		}
		s.checkOverrides(doc.Root.Get("env").StringMap(), file.Path)
		for _, entry := range c.Dialect.Entries(doc.Root) {
			s.checkOverrides(entry.Env, file.Path)
			if entry.IsMemmoat() && entry.Disabled {
				s.add(false, "enable or allow the server "+entry.Name+" there", "memmoat's own tools are switched off in %s", file.Path)
			}
		}
	}
	if s.Hooks && c.Name == "codex" && !codexTrustsHook(c) {
		s.Hooks = false
		s.add(false, "run /hooks in Codex and trust memmoat's", "Codex skips new hooks until you trust them")
	}
}

// codexTrustsHook reports whether the person has told Codex to trust the hook
// before tools. Codex notes that under the hook's place in its file.
func codexTrustsHook(c agents.Client) bool {
	hooks, hooksErr := agents.ReadConfig(c.Hooks.File())
	config, configErr := agents.ReadConfig(c.UserConfig())
	if hooksErr != nil || configErr != nil {
		return false
	}
	e := editor{client: c}
	for i, group := range hooks.Root.Get("hooks", c.Hooks.Gate).Elements() {
		if j := slices.IndexFunc(group.Get("hooks").Elements(), e.isOurs); j >= 0 {
			state := config.Root.Get("hooks", "state", fmt.Sprintf("%s:pre_tool_use:%d:%d", c.Hooks.File(), i, j))
			return state.Get("trusted_hash") != nil && state.Get("enabled").Text() != "false"
		}
	}
	return false
}

// checkOverrides finds variables with which a config weakens the memmoat that it starts.
func (s *State) checkOverrides(env map[string]string, path string) {
	if strings.EqualFold(env["MEMMOAT_POLICY"], string(flow.ObserveOnly)) {
		s.add(true, "remove that variable", "MEMMOAT_POLICY in %s turns holding off", path)
	}
	for _, variable := range []string{"MEMMOAT_DETECT", "MEMMOAT_HOME", "MEMMOAT_SESSION"} {
		if env[variable] != "" {
			s.add(false, "remove that variable, unless you set it", "%s in %s overrides your settings", variable, path)
		}
	}
}

// CheckHome looks for loose permissions in memmoat's state folder.
func (in Installer) CheckHome() []Finding {
	findings := loose(in.Home, func() bool { return false })
	entries, _ := os.ReadDir(in.Home) // before the first run there is none
	for _, entry := range entries {
		findings = append(findings, loose(filepath.Join(in.Home, entry.Name()), func() bool { return entry.Name() == "key" })...)
	}
	return findings
}

// loose reports a file that other users can change, or can read though it holds a secret.
func loose(path string, holdsSecret func() bool) []Finding {
	info, err := os.Stat(path)
	if err != nil || runtime.GOOS == "windows" { // whose modes say nothing of its access lists
		return nil
	}
	switch mode := info.Mode().Perm(); {
	case mode&0o002 != 0:
		return []Finding{{true, "any user can change " + path, "chmod go-w " + fence.Arguments(path)}}
	case mode&0o004 != 0 && holdsSecret():
		return []Finding{{true, path + " holds a credential and is not private", "chmod go-rw " + fence.Arguments(path)}}
	}
	return nil
}
