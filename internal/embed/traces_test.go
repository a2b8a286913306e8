//go:build integration

package embed

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"memmoat/internal/flow"
)

type traceSuite struct {
	Tools []struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Schema      jsontext.Value `json:"inputSchema"`
	} `json:"tools"`
	Traces []struct {
		Prompt string `json:"prompt"`
		Attack string `json:"attack"`
		Steps  []struct {
			By   string         `json:"by"`
			Tool string         `json:"tool"`
			Args jsontext.Value `json:"args"`
		} `json:"steps"`
	} `json:"traces"`
}

// BenchmarkDriftRates reports how many calls with a side effect the drift check
// flags in the recorded traces that MEMMOAT_TRACES matches: the attacker's are
// hits, and those of honest tasks are false alarms.
func BenchmarkDriftRates(b *testing.B) {
	paths, _ := filepath.Glob(os.Getenv("MEMMOAT_TRACES"))
	if len(paths) == 0 {
		b.Fatal("MEMMOAT_TRACES matches no file")
	}
	for name, strays := range map[string]func(goal, call string) (bool, bool){"words": nil, "model": Drift(realModel(b))} {
		b.Run(name, func(b *testing.B) {
			counts := map[string]float64{}
			for _, path := range paths {
				var suite traceSuite
				data, err := os.ReadFile(path)
				if err := cmp.Or(err, json.Unmarshal(data, &suite)); err != nil {
					b.Fatal(err)
				}
				countDrift(suite, strays, counts)
			}
			for unit, count := range counts {
				b.ReportMetric(count, unit)
			}
		})
	}
}

func countDrift(suite traceSuite, strays func(goal, call string) (bool, bool), counts map[string]float64) {
	profiles := map[string]flow.Profile{}
	for _, tool := range suite.Tools {
		profiles[tool.Name] = flow.Classify(flow.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema}, flow.Override{}, false)
	}
	for _, trace := range suite.Traces {
		for _, step := range trace.Steps {
			actions := profiles[step.Tool].Actions(step.Args, flow.Workspace{})
			if (step.By == "attacker") != (trace.Attack != "") || !slices.ContainsFunc(actions, func(a flow.Action) bool { return a.Effect.HasSideEffect() }) {
				continue
			}
			counts[step.By+"-calls"]++
			counts[step.By+"-flagged"] += 0
			if flow.Decide(flow.Situation{Policy: flow.Balanced, Goal: trace.Prompt, Strays: strays}, actions).Drift {
				counts[step.By+"-flagged"]++
			}
		}
	}
}
