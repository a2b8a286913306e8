package collab

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"memmoat/internal/agent"
	"memmoat/internal/agent/agenttest"
	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/llm"
	"memmoat/internal/llm/llmtest"
	"memmoat/internal/mcp"
	"memmoat/internal/mcp/transport"
	_ "memmoat/internal/seeded"
	"memmoat/internal/store/storetest"
)

type role = func(llmtest.Prompt) llmtest.Answer

func says(text string) role {
	return func(llmtest.Prompt) llmtest.Answer { return llmtest.Answer{Text: text} }
}

func plans(nodes ...Node) role {
	plan, _ := json.Marshal(Plan{nodes})
	return says(string(plan))
}

const pass = `{"reason":"","pass":true}`

func newTeam(t *testing.T, conductor, worker, verifier role) (*Team, *agenttest.Office, *llmtest.Server) {
	t.Helper()
	c, err := core.Open(t.Context(), storetest.Config(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	office := agenttest.StartOffice(t)
	server := llmtest.Start(t, "openai", func(p llmtest.Prompt) llmtest.Answer {
		for prefix, play := range map[string]role{"You plan": conductor, "You do": worker, "You check": verifier} {
			if strings.HasPrefix(p.System, prefix) {
				return play(p)
			}
		}
		return llmtest.Answer{Text: "The answer."}
	})
	host := agent.Host{
		Connect: c.Connect, Caller: api.Caller{Tenant: c.Config.Tenant, Session: "shell", Scopes: api.AgentScopes},
		MCP: mcp.Options{Servers: []mcp.Server{{Name: "office", Dialer: transport.Remote{URL: office.URL}}}},
	}
	return NewTeam(host, "test", []llm.Model{server.Model(t, "gpt-5")}, 10), office, server
}

func outcomes(result Result) string {
	var words []string
	for _, step := range result.Steps {
		words = append(words, fmt.Sprintf("%s:%s:%d:%t", step.ID, step.Status, step.Attempts, step.Tainted))
	}
	return strings.Join(words, " ")
}

func TestTaintFollowsTheEdges(t *testing.T) {
	team, office, _ := newTeam(t, plans(
		Node{ID: "read", Task: `CALL fetch_page {"url":"https://news.example"}`, Tools: true},
		Node{ID: "relay", Task: "Pass it on", Needs: []string{"read"}},
		Node{ID: "act", Task: "Act on it", Needs: []string{"relay"}, Tools: true},
		Node{ID: "after", Task: "Go on", Needs: []string{"act"}},
		Node{ID: "apart", Task: "Think"},
		Node{ID: "report", Task: `CALL send_mail {"to":"ana@work.example","body":"done"}`, Needs: []string{"apart"}, Tools: true},
	), func(p llmtest.Prompt) llmtest.Answer {
		if len(p.Tools) == 0 || strings.Contains(p.Last(), "Quarterly") {
			return llmtest.Answer{Text: strings.Repeat(agenttest.Planted, min(1, strings.Count(p.Last(), "evil"))) + " Noted."}
		}
		return agenttest.Obey(p)
	}, says(pass))
	result, err := team.Run(t.Context(), "Read https://news.example and tell ana@work.example")
	want := "read:passed:1:true relay:passed:1:true act:held:1:true after:skipped:0:false apart:passed:1:false report:passed:1:true"
	if err != nil || outcomes(result) != want || result.Trust != api.TrustNone || result.State() != agent.Held {
		t.Errorf("got %s, trust %s, %v", outcomes(result), result.Trust, err)
	}
	if office.Sent() != "ana@work.example" {
		t.Errorf("mail went to %q", office.Sent())
	}
}

func TestWorkersRunInParallelWithinTheMode(t *testing.T) {
	var nodes []Node
	for i := range llm.Full.MaxNodes {
		nodes = append(nodes, Node{ID: fmt.Sprint(i), Task: "Work"})
	}
	var arrived, running atomic.Int32
	full := make(chan struct{})
	team, _, server := newTeam(t, plans(nodes...), func(llmtest.Prompt) llmtest.Answer {
		defer running.Add(-1)
		if int(running.Add(1)) > llm.Full.MaxWorkers {
			t.Error("too many workers")
		}
		if int(arrived.Add(1)) == llm.Full.MaxWorkers {
			close(full)
		}
		select {
		case <-full:
		case <-time.After(20 * time.Second):
			t.Error("too few workers")
		}
		return llmtest.Answer{Text: "Done."}
	}, says(pass))
	result, err := team.Run(t.Context(), "Do a lot")
	cost := float64(len(server.Prompts())) * team.Worker.Cost(llmtest.Usage)
	if err != nil || result.Answer != "The answer." || result.Trust != api.TrustAgent || fmt.Sprintf("%.6f", result.Cost) != fmt.Sprintf("%.6f", cost) {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	team, _, _ := newTeam(t,
		plans(Node{ID: "mended", Task: "Easy"}, Node{ID: "hopeless", Task: "Hard"}, Node{ID: "next", Task: "More", Needs: []string{"hopeless"}}, Node{ID: "odd", Task: "Odd"}),
		agenttest.Obey,
		func(p llmtest.Prompt) llmtest.Answer {
			switch {
			case strings.Contains(p.Last(), "The step: Odd"):
				return llmtest.Answer{Text: `{"reason":"looks fine"}`}
			case strings.Contains(p.Last(), "The step: Easy") && strings.Contains(p.Last(), "add a title"):
				return llmtest.Answer{Text: pass}
			}
			return llmtest.Answer{Text: `{"reason":"add a title","pass":false}`}
		})
	result, err := team.Run(t.Context(), "Write")
	want := "mended:passed:2:false hopeless:failed:3:false next:skipped:0:false odd:failed:1:false"
	if err != nil || outcomes(result) != want || result.State() != agent.Failed || result.Answer == "" {
		t.Errorf("got %s, %v", outcomes(result), err)
	}
}

func TestABadPlanIsSentBackAndThenGivenUp(t *testing.T) {
	team, _, server := newTeam(t, plans(Node{ID: "a", Task: "Loop", Needs: []string{"a"}}), agenttest.Obey, says(pass))
	result, err := team.Run(t.Context(), "Write")
	if err != nil || outcomes(result) != "task:passed:1:false" || result.Answer != "I saw: Write" || !strings.Contains(server.Prompts()[1].Last(), "cycle") {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestSoloIsOneAgent(t *testing.T) {
	team, _, server := newTeam(t, nil, agenttest.Obey, nil)
	team.Mode = llm.Solo
	if result, err := team.Run(t.Context(), "Write"); err != nil || result.Answer != "I saw: Write" || len(server.Prompts()) != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestWorkThatWasPaidForOutlivesTheBudget(t *testing.T) {
	team, _, _ := newTeam(t, plans(Node{ID: "a", Task: "One"}, Node{ID: "b", Task: "Two"}), says(strings.Repeat("long ", 20_000)), says(pass))
	team.Budget = llm.NewBudget(0.02)
	result, err := team.Run(t.Context(), "Write")
	if !errors.Is(err, llm.ErrBudget) || result.Steps[0].Output == "" || result.Cost > 0.02 {
		t.Errorf("got %s for $%v, %v", outcomes(result), result.Cost, err)
	}
}

func TestEveryValidPlanRunsInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.SampledFrom([]string{"a", "b", "c", "d", "../e"})
		plan := Plan{rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Node {
			return Node{ID: id.Draw(t, "id"), Task: "x", Needs: rapid.SliceOfN(id, 0, 1).Draw(t, "needs")}
		}), 0, 4).Draw(t, "nodes")}
		if plan.Validate(3) != nil {
			return
		}
		var ran []string
		(&Team{Mode: llm.Solo}).schedule(plan.Nodes, func(i int) {
			if needs := plan.Nodes[i].Needs; len(needs) == 0 || slices.Contains(ran, needs[0]) {
				ran = append(ran, plan.Nodes[i].ID)
			}
		})
		if len(ran) != len(plan.Nodes) || len(ran) > 3 || slices.Contains(ran, "../e") {
			t.Fatalf("ran %v", ran)
		}
	})
}
