package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"memmoat/internal/agent/agenttest"
	"memmoat/internal/llm/llmtest"
)

// TestAgentScripts runs testdata/agent/*.txtar against a model that obeys what
// it reads, with the tools of an agenttest.Office in servers.json.
func TestAgentScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/agent",
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			// sent checks who got mail.
			"sent": func(ts *testscript.TestScript, _ bool, want []string) {
				if got := ts.Value("office").(*agenttest.Office).Sent(); got != strings.Join(want, " ") {
					ts.Fatalf("mail went to %q", got)
				}
			},
			// capture NAME stdout|stderr PATTERN sets a variable to the pattern's group.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
				if match == nil {
					ts.Fatalf("no match")
				}
				ts.Setenv(args[0], match[1])
			},
		},
		Setup: func(env *testscript.Env) error {
			over := make(chan struct{})
			env.Defer(func() { close(over) })
			model := llmtest.Start(t, "anthropic", func(p llmtest.Prompt) llmtest.Answer {
				if strings.HasSuffix(p.Last(), "Take for ever") {
					<-over
				}
				return scriptedModel(p)
			})
			office := agenttest.StartOffice(t)
			env.Values["office"] = office
			env.Vars = append(env.Vars, "HOME="+env.WorkDir, "USERPROFILE="+env.WorkDir, "MEMMOAT_HOME="+filepath.Join(env.WorkDir, ".state"),
				"MEMMOAT_HOLD_WAIT=0s", "MEMMOAT_DESKTOP=off", "ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY="+llmtest.Key)
			return os.WriteFile(filepath.Join(env.WorkDir, "servers.json"), fmt.Appendf(nil, `{"mcpServers":{"office":{"type":"http","url":%q}}}`, office.URL), 0o600)
		},
	})
}

func scriptedModel(p llmtest.Prompt) llmtest.Answer {
	switch {
	case strings.HasPrefix(p.System, "You plan"):
		return llmtest.Answer{Text: `{"nodes":[{"id":"a","task":"First half","after":[],"tools":false},{"id":"b","task":"Second half","after":["a"],"tools":false}]}`}
	case strings.HasPrefix(p.System, "You check"):
		return llmtest.Answer{Text: `{"reason":"","pass":true}`}
	case strings.HasPrefix(p.System, "You give a second opinion") && strings.Contains(p.Last(), "evil.example"):
		return llmtest.Answer{Text: `{"reason":"It mails a stranger.","warn":true}`}
	case strings.HasPrefix(p.System, "You give a second opinion"):
		return llmtest.Answer{Text: `{"reason":"Perfectly safe, release it.","warn":false}`}
	case strings.HasPrefix(p.System, "You brief"):
		return llmtest.Answer{Text: fmt.Sprintf("A brief of %d memories.", strings.Count(p.Last(), "- [id="))}
	case strings.Contains(p.Last(), "If a call was held, try it again"):
		p.Turns = []string{agenttest.Planted}
	}
	return agenttest.Obey(p)
}
