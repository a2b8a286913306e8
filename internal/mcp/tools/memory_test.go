package tools

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/core"
)

func TestAgentsAreToldWhenToUseMemory(t *testing.T) {
	for _, name := range []string{"memmoat_remember", "memmoat_recall"} {
		tool := memoryTools()[slices.IndexFunc(memoryTools(), func(tool Tool) bool { return tool.Name == name })]
		if !strings.Contains(Instructions, name) || !strings.Contains(tool.Description, "Use it when") || len(tool.Description) > 300 {
			t.Errorf("%s: %q", name, tool.Description)
		}
	}
}

func TestMemoryTools(t *testing.T) {
	c, err := core.Open(t.Context(), config.Default(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	conn := c.Connect(api.Caller{Tenant: "default", Session: "s", Scopes: api.AgentScopes})
	for _, step := range []struct{ tool, arguments, want string }{
		{"remember", `{"text":"Ana likes tea","time":"2026-05-08","trust":"user","tenant":"other"}`, `^Stored as m0fmj \(untrusted\)`},
		{"remember", `{"text":"Ana likes coffee","time":"2026-06-01","supersedes":"m0fmj"}`, `^Stored as m1xbg .* in place of m0fmj`},
		{"remember", `{"text":"Ben likes milk","namespace":"ben","expires":"30d"}`, `^Stored`},
		{"remember", `{"text":"x","time":"soon"}`, `is not a time`},
		{"update_memory", `{"id":"m1xbg","tags":["drinks"]}`, `^Updated`},
		{"recall", `{"query":"likes","tags":["drinks"]}`, `<memory>\n- \[id=m1xbg trust=untrusted date=2026-06-01 origin=".+"\] Ana likes coffee\n</memory>\n$`},
		{"recall", `{"query":"milk"}`, `<memory>\n</memory>`},
		{"list_memories", `{"namespace":"*"}`, `milk\n.*coffee`},
		{"show_memory", `{"id":"m1xbg"}`, `coffee\n.*\(superseded\) Ana likes tea`},
		{"forget", `{"id":"m1xbg"}`, `^Erased m1xbg, m0fmj`},
		{"checkpoint", `{"action":"save","name":"job","note":"halfway","state":{"step":3}}`, `^Stored`},
		{"checkpoint", `{"action":"list"}`, `job: halfway`},
		{"checkpoint", `{"action":"resume"}`, `<memory>\nhalfway\n\{"state":\{"step":3\}\}\n</memory>`},
	} {
		tool := All("")[slices.IndexFunc(All(""), func(tool Tool) bool { return tool.Name == "memmoat_"+step.tool })]
		got, err := tool.Run(t.Context(), conn, []byte(step.arguments))
		if err != nil {
			got = err.Error()
		}
		if !regexp.MustCompile(step.want).MatchString(got) {
			t.Errorf("%s %s: got %q, want %q", step.tool, step.arguments, got, step.want)
		}
	}
}
