package wire

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"memmoat/internal/jsonstring"
)

// Headers of the streamable HTTP transport.
const (
	HeaderSession = "Mcp-Session-Id"
	HeaderVersion = "Mcp-Protocol-Version"
	headerMethod  = "Mcp-Method"
	headerName    = "Mcp-Name"
	headerParam   = "Mcp-Param-"
)

const base64Open, base64Close = "=?base64?", "?="

// Mirror returns the headers that repeat a stateless request's body. For a
// tool call, schema is the tool's input schema, which may ask for more.
func Mirror(m *Message, schema jsontext.Value) http.Header {
	header := http.Header{}
	for name, value := range mirrored(m, schema) {
		if value != nil {
			header.Set(name, encodeHeader(headerText(value)))
		}
	}
	return header
}

// CheckMirror reports a header that disagrees with a stateless request's body.
func CheckMirror(header http.Header, m *Message, schema jsontext.Value) error {
	for name, value := range mirrored(m, schema) {
		sent := header.Values(name)
		if value == nil && len(sent) == 0 || value != nil && len(sent) == 1 && agrees(sent[0], value) {
			continue
		}
		return fmt.Errorf("the %s header does not match the body", name)
	}
	return nil
}

// mirrored maps each header to its value in the body, nil if there is none.
func mirrored(m *Message, schema jsontext.Value) map[string]jsontext.Value {
	values := map[string]jsontext.Value{HeaderVersion: m.Meta().Get(MetaVersion), headerMethod: Quote(m.Method)}
	switch m.Method {
	case "tools/call", "prompts/get":
		values[headerName] = m.Body.Get("name")
	case "resources/read":
		values[headerName] = m.Body.Get("uri")
	case "tasks/get", "tasks/update", "tasks/cancel":
		values[headerName] = m.Body.Get("taskId")
	}
	mirrorParams(values, Open(schema), m.Body.Get("arguments"), 0)
	return values
}

func mirrorParams(values map[string]jsontext.Value, schema Object, argument jsontext.Value, depth int) {
	if name := schema.Text("x-mcp-header"); httpguts.ValidHeaderFieldName(name) {
		if values[headerParam+name] = argument; argument.Kind() == 'n' {
			values[headerParam+name] = nil
		}
	}
	const maxDepth = 16 // each level parses its schema again
	if properties := schema.Open("properties"); len(properties) > 0 && depth < maxDepth {
		arguments := Open(argument)
		for _, p := range properties {
			mirrorParams(values, Open(p.Value), arguments.Get(p.Name), depth+1)
		}
	}
}

func headerText(value jsontext.Value) string {
	if value.Kind() == '"' {
		return jsonstring.Text(value)
	}
	return string(value)
}

func wrapped(text string) (inner string, ok bool) {
	if inner, ok = strings.CutPrefix(text, base64Open); !ok {
		return "", false
	}
	return strings.CutSuffix(inner, base64Close)
}

func encodeHeader(text string) string {
	_, ambiguous := wrapped(text)
	if ambiguous || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return base64Open + base64.StdEncoding.EncodeToString([]byte(text)) + base64Close
	}
	return text
}

func agrees(sent string, value jsontext.Value) bool {
	if inner, ok := wrapped(sent); ok {
		decoded, err := base64.StdEncoding.DecodeString(inner)
		if err != nil {
			return false
		}
		sent = string(decoded)
	}
	if value.Kind() == '0' {
		a, errA := strconv.ParseFloat(sent, 64)
		b, errB := strconv.ParseFloat(string(value), 64)
		return errA == nil && errB == nil && a == b
	}
	return sent == headerText(value)
}
