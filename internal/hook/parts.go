package hook

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
	"unicode"

	"memmoat/internal/api"
	"memmoat/internal/flow"
)

// shown returns the text that a tool's result brings to the agent.
func (e *Event) shown() []api.Part {
	switch {
	case e.builtIn() != flow.Edit:
		return e.partsOf(e.output)
	case e.dialect == &gemini:
		return e.aroundEdit()
	default: // the client tells the hook all about an edit, and its agent only that it was made
		return nil
	}
}

// aroundEdit returns the lines that Gemini CLI shows around an edit, but for the agent's own.
func (e *Event) aroundEdit() []api.Part {
	written := map[string]bool{"": true}
	for line := range strings.Lines(joined(e.partsOf(e.input))) {
		written[strings.TrimSpace(line)] = true
	}
	_, excerpt, _ := strings.Cut(joined(e.partsOf(e.output)), "\n") // the first line says that it was made
	others := slices.DeleteFunc(slices.Collect(strings.Lines(excerpt)), func(line string) bool { return written[strings.TrimSpace(line)] })
	return prose(strings.Join(others, ""))
}

// discovered returns the memory files of a folder, which Gemini CLI adds to the first result from there.
func discovered(parts []api.Part) []api.Part {
	_, files, _ := strings.Cut(joined(parts), "--- Newly Discovered Project Context ---")
	return prose(files)
}

func joined(parts []api.Part) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	return strings.Join(texts, "\n")
}

func prose(text string) []api.Part {
	if text == "" {
		return nil
	}
	return []api.Part{{Text: text, Prose: true}}
}

// partsOf returns the text in a tool's result, in whatever shape the client gives
// it. Only an MCP text block or structured content can be a record; every other
// string is the client's own wrapping, and counts as prose.
func (e *Event) partsOf(output jsontext.Value) (parts []api.Part) {
	var rest strings.Builder
	decoder := jsontext.NewDecoder(bytes.NewBuffer(output), jsontext.AllowInvalidUTF8(true))
	key := ""
	for {
		if key == "structuredContent" || key == "returnDisplay" && e.dialect == &gemini { // the latter is for the person
			value, _ := decoder.ReadValue() // an error shows again below
			if key == "structuredContent" {
				parts = append(parts, api.Part{Place: api.StructuredPlace, Text: string(value)})
			}
			key = ""
		}
		token, err := decoder.ReadToken()
		if err != nil {
			return append(parts, api.Part{Text: rest.String(), Prose: true})
		}
		depth := decoder.StackDepth()
		container, n := decoder.StackIndex(depth)
		name, isKey := key, container == '{' && n%2 == 1
		switch key = ""; {
		case token.Kind() != '"':
		case isKey && isName(token.String()):
			key = token.String()
			if depth > 1 && key != "text" {
				key = ""
			}
		case name == "text" || name == "llmContent" || depth == 0:
			parts = append(parts, api.Part{Text: token.String()})
		default:
			rest.WriteString(token.String())
			rest.WriteByte('\n')
		}
	}
}

// isName tells the keys and tags that give a result its shape from text that could say something.
func isName(text string) bool {
	const longest = 32
	return len(text) <= longest && !strings.ContainsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// withheld returns a built-in tool's result without its text. Claude Code ignores a replacement of another shape.
func withheld(output jsontext.Value) (shape any) {
	_ = json.Unmarshal(output, &shape, jsontext.AllowInvalidUTF8(true)) // it was read as part of the event
	return withoutText(shape)
}

func withoutText(value any) any {
	switch value := value.(type) {
	case string:
		if !isName(value) {
			return "[withheld]"
		}
	case []any:
		for i, item := range value {
			value[i] = withoutText(item)
		}
	case object:
		for key, member := range value {
			if value[key] = withoutText(member); !isName(key) {
				delete(value, key)
			}
		}
	}
	return value
}
