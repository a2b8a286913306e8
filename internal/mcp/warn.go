package mcp

import (
	"encoding/json/jsontext"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/mcp/wire"
)

const warningKey = "memmoat_warning"

func textBlock(text string) jsontext.Value {
	return wire.Object{{Name: "type", Value: []byte(`"text"`)}, {Name: "text", Value: wire.Quote(text)}}.JSON()
}

func textResult(text string, failed bool) wire.Object {
	result := wire.Object{{Name: "content", Value: wire.Array([]jsontext.Value{textBlock(text)})}}
	if failed {
		return result.With("isError", []byte("true"))
	}
	return result
}

func prepend(body wire.Object, name string, first jsontext.Value) wire.Object {
	return body.With(name, wire.Array(slices.Insert(wire.Items(body.Get(name)), 0, first)))
}

func prefix(body wire.Object, name, warning string) wire.Object {
	return body.With(name, wire.Quote(warning+"\n\n"+body.Text(name)))
}

// warn puts the core's warning where the reader of a flagged message will
// see it, or in place of the message if the person has chosen that.
func warn(method string, m *wire.Message, result api.ReadResult) *wire.Message {
	body, warning := m.Body, result.Warning
	switch {
	case result.Withhold:
		return wire.Error(m.ID, wire.CodeInternal, warning)
	case body.Get("message").Kind() == '"': // an error, an elicitation or progress
		body = prefix(body, "message", warning)
	case method == "sampling/createMessage":
		body = prefix(body, "systemPrompt", warning)
	case method == "resources/read" && body.Get("contents") != nil:
		body = prepend(body, "contents", wire.Fields{"uri": "memmoat://warning", "mimeType": "text/plain", "text": warning}.JSON())
	case method == "prompts/get" && body.Get("messages") != nil:
		body = prepend(body, "messages", wire.Fields{"role": "user", "content": textBlock(warning)}.JSON())
	default:
		body = body.With("_meta", m.Meta().With(warningKey, wire.Quote(warning)).JSON())
	}
	return m.WithBody(body)
}

// warnResult adds a warning to a tool's result and takes nothing away. Some
// clients show only structuredContent when there is any, and others refuse it
// unless it fits the tool's schema, so the warning must go there and fit.
func warnResult(body wire.Object, schema jsontext.Value, warning string) wire.Object {
	body = prepend(body, "content", textBlock(warning))
	structured := body.Get("structuredContent")
	if structured == nil || structured.Kind() == 'n' {
		return body
	}
	rules, record := wire.Open(schema), wire.Open(structured)
	if record != nil && record.Get(warningKey) == nil && takesAnyKey(rules) {
		return body.With("structuredContent", append(wire.Object{{Name: warningKey, Value: wire.Quote(warning)}}, record...).JSON())
	}
	for _, m := range record {
		if m.Value.Kind() == '"' && len(record) == 1 && takesAnyText(rules.Open("properties").Open(m.Name)) {
			return body.With("structuredContent", prefix(record, m.Name, warning).JSON())
		}
	}
	// Only a failed result may lack the structuredContent that a schema promises.
	outcome := "succeeded"
	if body.Get("isError").Kind() == 't' {
		outcome = "failed"
	}
	blocks := append(wire.Items(body.Get("content")), textBlock("The call "+outcome+". Its structured content:\n"+string(structured)))
	body = body.Without("structuredContent").With("content", wire.Array(blocks))
	if schema != nil {
		return body.With("isError", []byte("true"))
	}
	return body
}

func takesAnyKey(schema wire.Object) bool {
	if extra := string(schema.Get("additionalProperties")); extra == "true" || extra == "{}" {
		schema = schema.Without("additionalProperties")
	}
	return len(schema.Without("type", "properties", "required", "title", "description", "$schema", "$id", "$defs", "definitions")) == 0
}

func takesAnyText(schema wire.Object) bool {
	return schema.Text("type") == "string" && len(schema.Without("type", "title", "description")) == 0
}
