// Package wire reads and writes MCP's JSON-RPC messages without changing them.
//
// A [Message] keeps the bytes it arrived in and is parsed once, two levels
// deep. Anything that two parsers could read differently is refused, so that
// what memmoat judges is what the other side acts on.
package wire

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"memmoat/internal/jsonstring"
)

// MaxMessage is the size of the largest message, in bytes.
const MaxMessage = 64 << 20

// ErrTooLarge reports a message past [MaxMessage].
var ErrTooLarge = errors.New("the message is larger than memmoat's limit of 64 MiB")

// ErrNotRPC reports an object such as a line of a JSON log, which may well have a method or an id.
var ErrNotRPC = errors.New(`it lacks "jsonrpc", and has keys that JSON-RPC does not define`)

// JSON-RPC and MCP error codes.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

// A Message is a request, a notification or a response. It is never changed:
// the With methods return copies.
type Message struct {
	Line   []byte         // the whole message, on one line that ends in a newline
	ID     jsontext.Value // nil in a notification
	Method string         // "" in a response
	Body   Object         // the members of params, result or error

	envelope Object
	bodyName string
	blocks   []Object
}

// A Malformed is the error for data that is not an acceptable message. It
// says as much as could be made out, so that the right party gets an error.
type Malformed struct {
	Err      error
	ID       jsontext.Value
	Response bool
}

func (e *Malformed) Error() string { return e.Err.Error() }
func (e *Malformed) Unwrap() error { return e.Err }

// Parse reads one message and keeps data. Its error is a [*Malformed].
func Parse(data []byte) (*Message, error) {
	m, err := parse(data)
	if err != nil {
		var shape outline
		shape.add(data)
		return nil, shape.malformed(err)
	}
	return m, nil
}

func parse(data []byte) (*Message, error) {
	m := new(Message)
	s := scan(data)
	defer s.release()
	var err error
	m.envelope, err = s.object(func(name string) (jsontext.Value, error) {
		if name != "params" && name != "result" && name != "error" || s.PeekKind() != '{' {
			return s.value()
		}
		return s.span(func() error { return m.parseBody(s) })
	})
	if err != nil {
		return nil, err
	}
	if _, err := s.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the message")
	}
	m.Line = oneLine(data)
	return m, m.classify()
}

func (m *Message) parseBody(s *scanner) (err error) {
	m.Body, err = s.object(func(name string) (jsontext.Value, error) {
		if name != "content" || s.PeekKind() != '[' {
			return s.value()
		}
		return s.span(func() (err error) {
			m.blocks, err = s.objects()
			return err
		})
	})
	return err
}

// Blocks returns the objects in the body's content, which is most of the bytes
// of most messages and so is not parsed twice.
func (m *Message) Blocks() []Object {
	if m.blocks != nil {
		return m.blocks
	}
	return Objects(m.Body.Get("content"))
}

// oneLine blanks line breaks, which in valid JSON are only white space. A
// reader that ends lines at a bare CR would otherwise find a second message
// inside this one.
func oneLine(data []byte) []byte {
	text := bytes.TrimRight(data, "\r\n")
	for _, lineBreak := range []byte("\r\n") {
		for rest := text; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i:]
		}
	}
	return append(text, '\n')
}

func (m *Message) classify() error {
	if m.envelope.Get("jsonrpc") == nil && len(m.Extra()) > 0 {
		return ErrNotRPC
	}
	if err := m.envelope.Check("jsonrpc", "id", "method", "params", "result", "error"); err != nil {
		return err
	}
	m.ID, m.Method = m.envelope.Get("id"), m.envelope.Text("method")
	result, failure := m.envelope.Get("result"), m.envelope.Get("error")
	// Some servers write the unused one of result and error as null.
	failed := failure != nil && failure.Kind() != 'n'
	succeeded := result != nil && (result.Kind() != 'n' || !failed)
	switch kind := m.ID.Kind(); {
	case m.ID != nil && kind != '"' && kind != '0' && kind != 'n':
		return errors.New("the id is neither a string nor a number")
	case m.Method != "" && result == nil && failure == nil:
		m.bodyName = "params"
		if k := m.BodyJSON().Kind(); m.BodyJSON() != nil && k != '{' && k != 'n' {
			return errors.New("params is not an object")
		}
		return m.Body.Check("name", "arguments", "uri", "_meta", "requestState", "inputResponses")
	case m.envelope.Get("method") != nil || m.envelope.Get("params") != nil || failed == succeeded:
		return errors.New("neither a request nor a response")
	case failed:
		m.bodyName = "error"
		if failure.Kind() != '{' {
			return errors.New("error is not an object")
		}
		return m.Body.Check()
	default:
		m.bodyName = "result"
		return m.Body.Check("tools", "instructions", "content", "structuredContent", "inputRequests", "requestState")
	}
}

// IsRequest reports whether m expects a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsError reports whether m is an error response.
func (m *Message) IsError() bool { return m.bodyName == "error" }

// Code returns an error response's code, or 0.
func (m *Message) Code() int {
	var code int
	if m.IsError() {
		_, _ = fmt.Sscan(string(m.Body.Get("code")), &code) // a missing code is 0
	}
	return code
}

// BodyJSON returns params, result or error as it was written.
func (m *Message) BodyJSON() jsontext.Value { return m.envelope.Get(m.bodyName) }

// Extra returns the members of the envelope that JSON-RPC does not define.
func (m *Message) Extra() Object {
	return m.envelope.Without("jsonrpc", "id", "method", "params", "result", "error")
}

// WithID returns m under another id.
func (m *Message) WithID(id jsontext.Value) *Message {
	if bytes.Equal(m.ID, id) {
		return m
	}
	return assemble(m.envelope.With("id", id), m.bodyName, m.Body)
}

// WithBody returns m with other params, or another result or error.
func (m *Message) WithBody(body Object) *Message {
	return assemble(m.envelope.With(m.bodyName, body.JSON()), m.bodyName, body)
}

// With returns m with one member of its body set.
func (m *Message) With(name string, value jsontext.Value) *Message {
	return m.WithBody(m.Body.With(name, value))
}

func assemble(envelope Object, bodyName string, body Object) *Message {
	return &Message{
		Line: oneLine(envelope.JSON()), ID: envelope.Get("id"), Method: envelope.Text("method"),
		Body: body, envelope: envelope, bodyName: bodyName,
	}
}

func build(id jsontext.Value, method, bodyName string, body Object) *Message {
	envelope := Object{{"jsonrpc", jsontext.Value(`"2.0"`)}}
	if id != nil {
		envelope = append(envelope, Member{"id", id})
	}
	if method != "" {
		envelope = append(envelope, Member{"method", Quote(method)})
	}
	return assemble(append(envelope, Member{bodyName, body.JSON()}), bodyName, body)
}

// Object opens the fields, for use as a message's body.
func (f Fields) Object() Object { return Open(f.JSON()) }

// Request makes a request, or a notification if id is nil.
func Request(id jsontext.Value, method string, params Object) *Message {
	return build(id, method, "params", params)
}

// Result makes a successful response.
func Result(id jsontext.Value, result Object) *Message { return build(id, "", "result", result) }

// Error makes an error response.
func Error(id jsontext.Value, code int, text string) *Message {
	if id == nil {
		id = jsontext.Value("null")
	}
	return build(id, "", "error", Fields{"code": code, "message": text}.Object())
}

// Key returns an id in a form that does not depend on how it was escaped.
func Key(id jsontext.Value) string {
	if id.Kind() == '"' {
		return `"` + jsonstring.Text(id)
	}
	return string(id)
}

// Split returns the messages of a batch, and false for anything else.
func Split(data []byte) ([][]byte, bool) {
	items := Items(data)
	messages := make([][]byte, len(items))
	for i, item := range items {
		messages[i] = item
	}
	return messages, len(items) > 0
}
