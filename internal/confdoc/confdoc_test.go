package confdoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
)

func mustParse(t *testing.T, name, text string) *Doc {
	t.Helper()
	doc, err := Parse(name, []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return doc
}

func TestEdits(t *testing.T) {
	server := Fields{{"command", "m"}, {"args", []string{"a", "b"}}}
	for _, test := range []struct {
		name, before string
		edit         func(root *Node)
		after        string
	}{
		{"empty.json", "", func(r *Node) { r.Set("s", server) },
			"{\n  \"s\": {\n    \"command\": \"m\",\n    \"args\": [\"a\", \"b\"]\n  }\n}\n"},
		{"comma before comment.json", "{\r\n\t\"a\": 1 // why\r\n}", func(r *Node) { r.Set("b", true) },
			"{\r\n\t\"a\": 1, // why\r\n\t\"b\": true\r\n}"},
		{"one line.json", `{"a": ["x"]}`, func(r *Node) { r.Get("a").Insert(0, "p", "q"); r.Set("s", server) },
			`{"a": ["p", "q", "x"], "s": { "command": "m", "args": ["a", "b"] }}`},
		{"bare keys.json5", "{\n  a: 'x', // why\n  z: 0x1F,\n}", func(r *Node) { r.Rename("a", "b"); r.SetAfter("b", "c-d", 1) },
			"{\n  b: 'x', // why\n  \"c-d\": 1,\n  z: 0x1F,\n}"},
		{"delete keeps comments.json", "{\n  // about a\n  \"a\": 1,\n  \"b\": 2\n}", func(r *Node) { r.Delete("a") },
			"{\n  // about a\n  \"b\": 2\n}"},
		{"new table.toml", "[s.a]\nx = 1\n\n# next\n[other]\n", func(r *Node) { r.Get("s").Set("b c", server) },
			"[s.a]\nx = 1\n\n[s.\"b c\"]\ncommand = \"m\"\nargs = [\"a\", \"b\"]\n\n# next\n[other]\n"},
		{"renamed table.toml", "[s.h] # why\n'X-A' = '1'", func(r *Node) { r.Get("s").Rename("h", "env"); r.Get("s", "env").Rename("X-A", "A") },
			"[s.env] # why\nA = '1'"},
		{"dotted.toml", "s.a.url = 'u' # why\nz = 1\n", func(r *Node) { r.Get("s", "a").Set("args", []string{"x"}) },
			"s.a.url = 'u' # why\ns.a.args = [\"x\"]\nz = 1\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			doc := mustParse(t, test.name, test.before)
			test.edit(doc.Root)
			if diff := cmp.Diff(test.after, string(doc.Bytes())); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestErrorsGiveThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"a\": 1\n  \"b\": 2\n}":              "line 3, column 3: expected a comma or }",
		`{"a": "C:\Users"}`:                         `write a backslash as \\`,
		`{"a": [` + strings.Repeat("0,", maxValues): "values in a file",
		`{"a": “b”}`:                                "line 1, column 7: expected a value",
		"\xff\xfe{\x00}\x00":                        "save it as UTF-8",
		`{"a":` + strings.Repeat("[", 1e6):          "levels of nesting",
	} {
		if _, err := Parse("a.json", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

// plain is the meaning of a node, in the types that decoders use.
func plain(n *Node) any {
	switch n.Kind() {
	case Object:
		m := map[string]any{}
		for key, value := range n.Members() {
			m[key] = plain(value)
			if unwritten(value) {
				delete(m, key)
			}
		}
		return m
	case Array:
		s := []any{}
		for _, element := range n.Elements() {
			s = append(s, plain(element))
		}
		return s
	case String:
		return n.Text()
	}
	return nil
}

// unwritten reports whether n is a TOML table that only its members implied, and they are gone.
func unwritten(n *Node) bool {
	implied := n.kind == Object && (n.list == nil || n.dotted != "")
	return implied && !slices.ContainsFunc(n.members, func(m member) bool { return !unwritten(m.value) })
}

// stringsOnly blanks the scalars in a decoded value, as plain does.
func stringsOnly(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for key := range v {
			v[key] = stringsOnly(v[key])
		}
	case []any:
		for i := range v {
			v[i] = stringsOnly(v[i])
		}
	case string:
	default:
		return nil
	}
	return v
}

// reference decodes text with another parser, if one takes it.
func reference(isTOML bool, text []byte) (any, bool) {
	decode := json.Unmarshal
	if isTOML {
		decode = toml.Unmarshal
	}
	v := map[string]any{}
	err := decode(bytes.TrimPrefix(text, []byte("\uFEFF")), &v)
	return stringsOnly(v), err == nil && utf8.Valid(text)
}

func editAtRandom(r *rand.Rand, n *Node) {
	for r.IntN(4) > 0 && n.Len() > 0 {
		next := n.members[r.IntN(n.Len())].value
		// Arrays of TOML tables are only read.
		if next.kind != Object && (next.kind != Array || next.list == nil) {
			break
		}
		n = next
	}
	values := []any{"a\"\\\n\x7fé", true, []string{"x", "y"}, Fields{{"k", 1}, {"a.b", Fields{{"c", "d"}}}}, []any{Fields{{"k", "v"}}}}
	value := values[r.IntN(len(values))]
	if n.kind == Array {
		if r.IntN(2) == 0 && n.Len() > 0 {
			n.Remove(r.IntN(n.Len()))
		} else {
			n.Insert(r.IntN(n.Len()+1), value)
		}
		return
	}
	keys := append(slices.Sorted(maps.Keys(n.StringMap())), "new", "", "two words")
	key, other := keys[r.IntN(len(keys))], keys[r.IntN(len(keys))]
	switch r.IntN(4) {
	case 0:
		n.Set(key, value)
	case 1:
		n.SetAfter(other, key, value)
	case 2:
		n.Rename(key, other)
	default:
		n.Delete(key)
	}
}

// FuzzEdit checks that a parsed file is written back unchanged, that it means
// what other parsers take it to mean, and that both hold on through any edits.
func FuzzEdit(f *testing.F) {
	for seed := range uint64(300) {
		f.Add(false, seed, `{"a": {"b": [1, "\ud83d\ude00\u00e9\/"], "c": {}}, "a2": [], "d": null}`)
		f.Add(false, seed, "\uFEFF// top\r\n{\r\n\ta: {b: 'x', /* c */ d: [+1, .5, // e\r\n2,],\r\n}, // f\r\n\tg: [/* h */], i: { // j\r\n} /* k */ }")
		f.Add(true, seed, "# top\nx.y.z = 1\nx.w = '''a'''''\n\n[s.a] # c\nargs = [\n  'a', # d\n  \"\"\"b\\\"\"\"\",\n]\nenv = { A.B = '1', C = 1979-05-27 07:32:00 }\n[[t]]\nk = 1\n[t.u]\n[[t]]\n[ s . 'a' . \"h\" ]\nK = 'v'\n[s]\nq = 1 # end")
	}
	f.Fuzz(func(t *testing.T, isTOML bool, seed uint64, text string) {
		name := map[bool]string{false: "a.json", true: "a.toml"}[isTOML]
		doc, err := Parse(name, []byte(text))
		_, standard := reference(isTOML, []byte(text))
		if err != nil {
			if standard && !strings.Contains(err.Error(), "nesting") && !strings.Contains(text, "null") {
				t.Fatal(err)
			}
			return
		}
		if got := string(doc.Bytes()); got != text {
			t.Fatalf("written back as %q", got)
		}
		r := rand.New(rand.NewPCG(seed, 0))
		for step := range 6 {
			written := doc.Bytes()
			place := fmt.Sprintf("after %d edits:\n%s\n", step, written)
			if diff := cmp.Diff(plain(doc.Root), plain(mustParse(t, name, string(written)).Root)); diff != "" {
				t.Fatal(place, diff)
			}
			if want, ok := reference(isTOML, written); standard && (!ok || !cmp.Equal(want, plain(doc.Root))) {
				t.Fatal(place, "another parser reads ", want)
			}
			editAtRandom(r, doc.Root)
		}
	})
}
