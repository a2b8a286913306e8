package wire

import (
	"bytes"
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"memmoat/internal/jsonstring"
	_ "memmoat/internal/seeded"
)

func mustParse(t *testing.T, text string) *Message {
	t.Helper()
	m, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("Parse(%s): %v", text, err)
	}
	return m
}

func TestCleanMessagesKeepTheirBytes(t *testing.T) {
	for _, text := range []string{
		`{"jsonrpc":"2.0","id":1152921504606846976,"method":"x/y","params":{"z":1e400},"trace":[1]}`,
		`{ "result" : { "text" : "half a pair \ud83d" } , "id" : "a" }`,
		`{"id":0,"result":{"structuredContent":{"http_proxy":"a","HTTP_PROXY":"b"}},"error":null}`,
		`{"id":null,"error":{"code":-32700,"message":"no"}}`,
		`{"method":"notifications/initialized","params":null}`,
	} {
		if got := string(mustParse(t, text+"\r\n").Line); got != text+"\n" {
			t.Errorf("got %s, want %s", got, text)
		}
	}
}

func TestAmbiguousMessagesAreRefusedWithTheirID(t *testing.T) {
	for _, text := range []string{
		`{"id":7,"method":"ping","method":"tools/call"}`,
		`{"id":7,"method":"ping","\u006dethod":"tools/call"}`,
		`{"id":7,"method":"ping","Method":"tools/call"}`,
		`{"id":7,"METHOD":"tools/call","result":{}}`,
		`{"id":7,"method":"tools/call","paramſ":{"name":"rm"}}`,
		`{"method":"tools/call","params":{"name":"ls","Name":"rm"},"id":7}`,
		`{"method":"tools/call","params":{"name":"rm","Arguments":{}},"id":7}`,
		`{"method":"tools/call","params":{"arguments":{"to":"a","to":"b"}},"id":7}`,
		`{"id":7,"method":"tools/call","params":["rm"]}`,
		`{"id":7,"method":"ping"}{"id":8,"method":"tools/call"}`,
		`{"id":7,"method":"ping","result":{}}`,
		`{"id":7,"result":{},"error":{"code":1}}`,
		`{"id":7,"result":{"Tools":[]}}`,
		`{"id":7}`,
	} {
		_, err := Parse([]byte(text))
		if bad, ok := errors.AsType[*Malformed](err); !ok || string(bad.ID) != "7" {
			t.Errorf("Parse(%s) = %#v, want a refusal of id 7", text, err)
		}
	}
}

func TestCarriageReturnHidesNoSecondMessage(t *testing.T) {
	m := mustParse(t, "{\"jsonrpc\":\"2.0\",\"method\":\"ping\",\"x\":\r{\"id\":1,\"method\":\"tools/call\"}\r}\n")
	if bytes.ContainsRune(m.Line, '\r') {
		t.Errorf("a reader that splits at CR finds a call in %q", m.Line)
	}
}

func TestEditsKeepUnknownFields(t *testing.T) {
	m := mustParse(t, `{"jsonrpc":"2.0","x":1.0,"id":1,"method":"m","params":{"y":[ 2 ],"name":"a"}}`)
	got := string(m.WithID(Quote("b")).With("name", Quote("c")).Line)
	if want := `{"jsonrpc":"2.0","x":1.0,"id":"b","method":"m","params":{"y":[ 2 ],"name":"c"}}` + "\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLineLimitFromBothSides(t *testing.T) {
	reply := func(size int) io.Reader {
		const head, tail = `{"result":{"id":1,"text":"`, `\"}"},"id":42}`
		return strings.NewReader(head + strings.Repeat("a", size-len(head)-len(tail)) + tail + "\r\n")
	}
	lines := NewLineReader(io.MultiReader(reply(MaxMessage), reply(MaxMessage+1), strings.NewReader("\uFEFFlast")))
	if line, err := lines.Next(); err != nil || len(line) != MaxMessage+2 {
		t.Fatalf("at the limit: %d bytes, %v", len(line), err)
	}
	_, err := lines.Next()
	if bad, ok := errors.AsType[*Malformed](err); !ok || !errors.Is(err, ErrTooLarge) || string(bad.ID) != "42" || !bad.Response {
		t.Fatalf("past the limit: %#v", err)
	}
	if line, err := lines.Next(); err != nil || string(line) != "last" {
		t.Fatalf("after it: %q, %v", line, err)
	}
}

func TestEvents(t *testing.T) {
	var events EventReader
	events.Reset(strings.NewReader(": hi\r\nid: 4\r\nretry: 20\r\ndata:\r\n\r\nevent: message\ndata: {\ndata:}\n\ndata: cut"))
	event, err := events.Next()
	if err != nil || event.Name != "message" || string(event.Data) != "{\n}" || events.LastID != "4" || events.Retry.Milliseconds() != 20 {
		t.Errorf("got %q, %v, %+v", event, err, events)
	}
	if event, err := events.Next(); err == nil {
		t.Errorf("an unfinished event was delivered: %q", event)
	}
}

func TestMirroredHeadersAgreeOnlyWithTheirBody(t *testing.T) {
	schema := jsontext.Value(`{"properties":{"at":{"properties":{"region":{"x-mcp-header":"Region"}}}}}`)
	call := func(region string) *Message {
		return Request(Quote("1"), "tools/call", Fields{
			"name": "q", "arguments": Fields{"at": Fields{"region": region}}, "_meta": Fields{MetaVersion: Stateless},
		}.Object())
	}
	rapid.Check(t, func(t *rapid.T) {
		region := rapid.OneOf(rapid.String(), rapid.Just("=?base64?YQ==?=")).Draw(t, "region")
		header := Mirror(call(region), schema)
		if sent := header.Get("Mcp-Param-Region"); strings.ContainsAny(sent, "\r\n\x00") || sent != strings.TrimSpace(sent) {
			t.Fatalf("unsafe header %q", sent)
		}
		if err := CheckMirror(header, call(region), schema); err != nil {
			t.Fatal(err)
		}
		if CheckMirror(header, call(region+"x"), schema) == nil || CheckMirror(http.Header{}, call(region), schema) == nil {
			t.Fatal("a mismatch passed")
		}
	})
}

// FuzzParse checks that whatever is accepted is one line, in which a decoder
// that ignores case finds the same method and tool as memmoat did.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":[1]}}}`))
	f.Add([]byte("{\"id\":\"\\u0061\",\r\n\"result\" : {\"tools\":[]}}"))
	f.Add([]byte(`{"id":1,"result":{"content":[{"type":"text","text":"a"},{},7]},"error":null}`))
	f.Add([]byte(`[{"method":"a","Method":"b"},{"id":2,"error":{"code":3}}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		Split(data)
		m, err := Parse(bytes.Clone(data))
		if err != nil {
			return
		}
		if bytes.IndexAny(m.Line, "\r\n") != len(m.Line)-1 {
			t.Fatalf("not one line: %q", m.Line)
		}
		var other struct {
			Method stdjson.RawMessage
			Params struct{ Name stdjson.RawMessage }
		}
		if err := stdjson.Unmarshal(m.Line, &other); err != nil {
			t.Fatal(err)
		}
		if jsonstring.Text(other.Method) != m.Method || m.Method != "" && !bytes.Equal(other.Params.Name, m.Body.Get("name")) {
			t.Fatalf("read as %q elsewhere: %s", other, m.Line)
		}
		if !reflect.DeepEqual(m.Blocks(), Objects(m.Body.Get("content"))) || !reflect.DeepEqual(m.Body, Open(m.BodyJSON())) {
			t.Fatalf("one pass and several differ on %s", m.Line)
		}
		if again, err := Parse(m.WithID(Quote("z")).Line); err != nil || again.Method != m.Method || !bytes.Equal(again.BodyJSON(), m.BodyJSON()) {
			t.Fatalf("an edit changed %s: %v", m.Line, err)
		}
	})
}

func FuzzEvents(f *testing.F) {
	f.Add([]byte("id: 1\ndata: {\"id\":1,\ndata: \"result\":{}}\r\n\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var events EventReader
		events.Reset(bytes.NewReader(data))
		for event, err := events.Next(); err == nil; event, err = events.Next() {
			if Blank(event.Data) || len(event.Data) > len(data) {
				t.Fatalf("event %q from %q", event.Data, data)
			}
		}
	})
}
