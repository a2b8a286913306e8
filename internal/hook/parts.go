package hook

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"

	"memmoat/internal/api"
)

// partsOf returns the text in a tool's result, in whatever shape the client gives
// it. Only an MCP text block or structured content can be a record; every other
// string is the client's own wrapping, and counts as prose.
func partsOf(output jsontext.Value) (parts []api.Part) {
	var prose strings.Builder
	decoder := jsontext.NewDecoder(bytes.NewBuffer(output), jsontext.AllowInvalidUTF8(true))
	key := ""
	for {
		if key == "structuredContent" || key == "returnDisplay" {
			value, _ := decoder.ReadValue() // an error shows again below
			if key == "structuredContent" {
				parts = append(parts, api.Part{Place: api.StructuredPlace, Text: string(value)})
			}
			key = ""
		}
		token, err := decoder.ReadToken()
		if err != nil {
			return append(parts, api.Part{Text: prose.String(), Prose: true})
		}
		depth := decoder.StackDepth()
		container, n := decoder.StackIndex(depth)
		name := key
		switch key = ""; {
		case token.Kind() != '"':
		case container == '{' && n%2 == 1:
			key = token.String()
			if depth > 1 && key != "text" {
				key = ""
			}
		case name == "text" || name == "llmContent" || depth == 0:
			parts = append(parts, api.Part{Text: token.String()})
		default:
			prose.WriteString(token.String())
			prose.WriteByte('\n')
		}
	}
}
