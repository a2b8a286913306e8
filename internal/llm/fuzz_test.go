package llm

import (
	"bytes"
	"encoding/json/v2"
	"regexp"
	"testing"

	"pgregory.net/rapid"

	_ "memmoat/internal/seeded"
)

// Whatever a server sends, the turn made of it can be sent back.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"choices":[{"delta":{"content":"a","reasoning_details":[{}],"tool_calls":[{"index":-1,"function":{"arguments":"{"}}]}}]}`))
	f.Add([]byte(`{"type":"content_block_start","content_block":{"type":"thinking"}}` + "\n" + `{"type":"content_block_stop"}`))
	f.Add([]byte(`{"candidates":[{"content":{"parts":[{"functionCall":{"args":[1]}}]}}]}`))
	f.Fuzz(func(t *testing.T, stream []byte) {
		for _, format := range []format{openAI{}, anthropic{}, gemini{}} {
			m, a := Model{}, &answer{}
			for event := range bytes.Lines(stream) {
				_ = format.decode(event, a)
			}
			req, _ := m.prepare(Request{Messages: []Message{a.reply(m, nil).Message}})
			_, body := format.encode(m, req)
			if _, err := json.Marshal(body, lenient); err != nil {
				t.Errorf("%T: %v", format, err)
			}
		}
	})
}

func TestPortableNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.String().Draw(t, "name")
		a, b := portableName(name+"."), portableName(name+"_")
		if !valid.MatchString(portableName(name)) || !valid.MatchString(a) || a == b {
			t.Fatalf("%q gives %q, %q and %q", name, portableName(name), a, b)
		}
	})
}
