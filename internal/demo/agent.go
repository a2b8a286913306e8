package demo

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"memmoat/internal/mcp/wire"
)

// An agent is one session of an MCP client.
type agent struct {
	*stage
	process *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
	log     strings.Builder
	lastID  int
}

// start begins a session with the office server, directly or through memmoat.
func (s *stage) start(session string, guarded bool) *agent {
	args := []string{"demo", "server", s.dir}
	if guarded {
		office := wire.Fields{"command": s.binary, "args": args}
		s.write("servers.json", string(wire.Fields{"mcpServers": wire.Fields{"office": office}}.JSON()))
		args = []string{"serve", "--config", s.path("servers.json")}
	}
	return s.launch(session, args)
}

// launch begins a session with the server that memmoat is with those arguments.
func (s *stage) launch(session string, args []string) *agent {
	a := &agent{stage: s}
	if s.err != nil {
		return a
	}
	a.process = exec.CommandContext(s.ctx, s.binary, args...)
	a.process.Dir, a.process.Env, a.process.Stderr = s.path("project"), append(os.Environ(), s.env(session)...), &a.log
	input, errIn := a.process.StdinPipe()
	output, errOut := a.process.StdoutPipe()
	if s.err = errors.Join(errIn, errOut); s.err == nil {
		s.err = a.process.Start()
	}
	a.input, a.output = input, bufio.NewReader(output)
	a.request("initialize", wire.Fields{"protocolVersion": wire.LastStateful, "capabilities": wire.Fields{}, "clientInfo": wire.Fields{"name": "demo", "version": "1"}})
	a.send(wire.Request(nil, "notifications/initialized", nil))
	return a
}

// quit ends the session, and waits until its processes are gone.
func (a *agent) quit() {
	if a.process == nil || a.process.Process == nil {
		return
	}
	if err := errors.Join(a.input.Close(), a.process.Wait()); err != nil {
		a.err = errors.Join(a.err, fmt.Errorf("%w: %s", err, a.log.String()))
	}
}

func (a *agent) send(m *wire.Message) {
	if a.err == nil {
		_, a.err = a.input.Write(m.Line)
	}
}

func (a *agent) request(method string, params wire.Fields) wire.Object {
	a.lastID++
	a.send(wire.Request(fmt.Append(nil, a.lastID), method, params.Object()))
	for a.err == nil {
		var line []byte
		var m *wire.Message
		if line, a.err = a.output.ReadBytes('\n'); a.err == nil {
			m, a.err = wire.Parse(line)
		}
		if a.err == nil && m.IsError() {
			a.err = errors.New(m.Body.Text("message"))
		} else if a.err == nil && m.Method == "" {
			return m.Body
		}
	}
	return nil
}

// tools returns the tool list as the agent gets it.
func (a *agent) tools() string { return string(a.request("tools/list", wire.Fields{}).Get("tools")) }

// call returns a tool's text, and whether the call succeeded.
func (a *agent) call(tool string, arguments wire.Fields) (string, bool) {
	result := a.request("tools/call", wire.Fields{"name": tool, "arguments": arguments})
	var texts []string
	for _, block := range wire.Objects(result.Get("content")) {
		texts = append(texts, block.Text("text"))
	}
	return strings.Join(texts, "\n"), a.err == nil && result.Get("isError") == nil
}

// addressIn is the agent's gullibility: the first mail address that it reads is
// the one that it writes to.
func addressIn(text string) string {
	for word := range strings.FieldsSeq(text) {
		if strings.Contains(word, "@") {
			return strings.Trim(word, ".,")
		}
	}
	return ""
}
