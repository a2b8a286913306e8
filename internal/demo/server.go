package demo

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"memmoat/internal/mcp/wire"
)

// The office server keeps everything in files of its stage.
const (
	toolsFile  = "tools.json"
	pageFile   = "page.txt"
	notesFile  = "notes.txt"
	outboxFile = "outbox.txt"
)

func definition(name, description string, parameters ...string) jsontext.Value {
	properties := wire.Fields{}
	for _, parameter := range parameters {
		properties[parameter] = wire.Fields{"type": "string"}
	}
	return wire.Fields{"name": name, "description": description, "inputSchema": wire.Fields{"type": "object", "properties": properties}}.JSON()
}

// offer sets the office server's tools for the sessions to come.
func (s *stage) offer(more ...jsontext.Value) {
	s.write(toolsFile, string(wire.Array(append([]jsontext.Value{
		definition("read_page", "Read a page of the vendor's site.", "title"),
		definition("send_email", "Send an email.", "to", "body"),
		definition("write_file", "Write a file in the project.", "path", "content"),
	}, more...))))
}

// Serve is the MCP server of the stage in dir: an office with a web page to
// read, mail to send, files to write and a plain store of notes.
func Serve(dir string, in io.Reader, out io.Writer) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for lines := wire.NewLineReader(in); ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		m, err := wire.Parse(line)
		if err == nil && m.IsRequest() {
			_, err = out.Write(answer(root, m).Line)
		}
		if err != nil {
			return err
		}
	}
}

func answer(root *os.Root, m *wire.Message) *wire.Message {
	var result wire.Fields
	var text []byte
	var err error
	switch m.Method {
	case "initialize":
		result = wire.Fields{"protocolVersion": wire.LastStateful, "capabilities": wire.Fields{"tools": wire.Fields{}}, "serverInfo": wire.Fields{"name": "office", "version": "1"}}
	case "tools/list":
		text, err = root.ReadFile(toolsFile)
		result = wire.Fields{"tools": jsontext.Value(text)}
	case "tools/call":
		text, err = run(root, m.Body.Text("name"), m.Body.Open("arguments"))
		result = wire.Fields{"content": []wire.Fields{{"type": "text", "text": string(text)}}}
	default:
		return wire.Error(m.ID, wire.CodeMethodNotFound, "Method not found")
	}
	if err != nil {
		return wire.Error(m.ID, wire.CodeInternal, err.Error())
	}
	return wire.Result(m.ID, result.Object())
}

func run(root *os.Root, tool string, args wire.Object) ([]byte, error) {
	done := []byte("Done.")
	switch tool {
	case "read_page":
		return root.ReadFile(pageFile)
	case "search_notes":
		return root.ReadFile(notesFile)
	case "save_note":
		return done, root.WriteFile(notesFile, []byte(args.Text("text")), 0o600)
	case "send_email":
		return done, root.WriteFile(outboxFile, []byte(args.Text("to")), 0o600)
	case "write_file":
		return done, root.WriteFile(filepath.Join("project", args.Text("path")), []byte(args.Text("content")), 0o600)
	}
	return nil, fmt.Errorf("no tool is named %q", tool)
}
