package confdoc

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// BenchmarkParse reads a config as large as Claude Code's grows, beside encoding/json.
func BenchmarkParse(b *testing.B) {
	projects := map[string]any{}
	for i := range 2000 {
		projects[fmt.Sprint("/home/ana/src/project-", i)] = map[string]any{
			"allowedTools": []string{}, "mcpServers": map[string]any{}, "hasTrustDialogAccepted": true,
			"lastCost": 0.25 * float64(i), "lastDuration": 1000 * i, "lastSessionId": "0b6f3c1e-52aa-4c0d-9d57-3f1f7b8e2a10",
			"history": []any{map[string]any{"display": strings.Repeat("fix the \"failing\" test in the parser\n", 8)}},
		}
	}
	data, _ := json.MarshalIndent(map[string]any{"projects": projects}, "", "  ")
	for name, parse := range map[string]func() error{
		"confdoc":       func() error { _, err := Parse("a.json", data); return err },
		"encoding-json": func() error { return json.Unmarshal(data, new(any)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if err := parse(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
