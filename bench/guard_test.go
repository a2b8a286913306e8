package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// eachResult runs a benchmark for each kind and size of result. No result comes twice.
func eachResult(b *testing.B, run func(b *testing.B, result func(int) string)) {
	for _, kind := range resultKinds {
		for _, size := range sizes(1000, 100_000) {
			random := rand.New(rand.NewPCG(3, uint64(size)))
			b.Run(fmt.Sprintf("%s/%dkB", kind.name, size/1000), func(b *testing.B) {
				run(b, func(int) string { return kind.make(random, size) })
			})
		}
	}
}

// BenchmarkCall times a guarded tool call, beside the same call straight to an MCP
// server that does no work. Only proxy and serve include that server's time.
func BenchmarkCall(b *testing.B) {
	isolate(b)
	s := newSite(b)
	all := s.ways(b)
	direct := baseline{name: "direct", job: s.readPage(s.connect(b, s.office()...))}
	eachResult(b, func(b *testing.B, result func(int) string) { all.measure(b, calling, result, direct) })
}

func BenchmarkScan(b *testing.B) {
	isolate(b)
	all := newSite(b).ways(b)
	eachResult(b, func(b *testing.B, result func(int) string) { all.measure(b, scanning, result) })
}

// BenchmarkHook times each event of a working day, beside `memmoat --version`.
func BenchmarkHook(b *testing.B) {
	isolate(b)
	s, random := newSite(b), rand.New(rand.NewPCG(4, 0))
	s.run(b, "", "memmoat", "baseline")
	for _, event := range []struct {
		name, event string
		fields      func(n string) object
	}{
		{"start", "SessionStart", func(n string) object { return object{"source": "startup", "session_id": n} }},
		{"prompt", "UserPromptSubmit", func(n string) object { return object{"prompt": "Fix the failing test number " + n} }},
		{"after-shell", "PostToolUse", func(n string) object {
			return object{"tool_name": "Bash", "tool_input": object{"command": "cat app" + n + ".py"}, "tool_response": object{"stdout": source(random, 4000)}}
		}},
		{"before-shell", "PreToolUse", func(n string) object {
			return object{"tool_name": "Bash", "tool_input": object{"command": "go test ./... -run Case" + n + " | tail -5"}}
		}},
		{"before-edit", "PreToolUse", func(n string) object {
			return object{"tool_name": "Write", "tool_input": object{"file_path": s.project + "/app" + n + ".py", "content": source(random, 4000)}}
		}},
	} {
		b.Run(event.name, func(b *testing.B) {
			hook := func(b *testing.B, n string) time.Duration { return s.hook(b, event.event, event.fields(n)) }
			measure(b, func(i int) string { return fmt.Sprint(i) }, hook, baseline{name: "version", job: s.job("memmoat", "--version")})
		})
	}
}
