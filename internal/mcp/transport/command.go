package transport

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"memmoat/internal/mcp/wire"
)

// A Command is a server that runs as a child process and speaks on stdio.
type Command struct {
	Argv   []string
	Env    []string // KEY=value, added to memmoat's own environment
	Dir    string
	Stderr io.Writer
}

// grace is how long a server gets to exit, first after its input is closed
// and then after it is asked to stop.
const grace = time.Second

type child struct {
	input  *outbox
	family *family
	exited chan struct{}
	status error // set before exited is closed
}

// Dial starts the server.
func (c Command) Dial(to Receiver) (Link, error) {
	stdin, toChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	fromChild, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, toChild.Close())
	}
	defer stdout.Close()

	cmd := exec.Command(c.program(), c.Argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, stdin, stdout, c.Stderr, grace
	cmd.Env = append(cmd.Environ(), c.Env...)
	family, err := startFamily(cmd)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start it: %w", err), toChild.Close(), fromChild.Close())
	}
	p := &child{input: &outbox{pipe: toChild}, family: family, exited: make(chan struct{})}
	go p.wait(cmd, fromChild)
	go p.read(fromChild, to)
	return p, nil
}

// program looks the command up in the server's own PATH, as clients do.
func (c Command) program() string {
	name := c.Argv[0]
	for _, setting := range c.Env {
		if path, ok := strings.CutPrefix(setting, "PATH="); ok && filepath.Base(name) == name {
			for _, dir := range filepath.SplitList(path) {
				if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(found) {
					return found
				}
			}
		}
	}
	return name
}

func (p *child) wait(cmd *exec.Cmd, output *os.File) {
	p.status = cmd.Wait()
	p.family.kill()
	close(p.exited)
	// A process that left the family may still hold the pipe open.
	time.AfterFunc(grace, func() { _ = output.Close() })
}

func (p *child) read(output io.Reader, to Receiver) {
	for lines := wire.NewLineReader(output); ; {
		line, err := lines.Next()
		if bad, ok := errors.AsType[*wire.Malformed](err); ok {
			to.Reject(bad, nil)
		} else if err != nil {
			break
		} else if !wire.Blank(line) {
			deliver(to, line, nil)
		}
	}
	cause := errors.New("it closed its output")
	if p.exitsWithin(grace / 10) {
		if cause = errors.New("it exited"); p.status != nil {
			cause = fmt.Errorf("it exited (%w)", p.status)
		}
	}
	to.Closed(cause)
	p.Close()
}

func (p *child) Send(m *wire.Message, _ jsontext.Value) error { return p.input.write(m.Line) }

func (p *child) Close() {
	p.input.close()
	if p.exitsWithin(grace) {
		return
	}
	if p.family.stop(); !p.exitsWithin(grace) {
		p.family.kill()
		<-p.exited
	}
}

func (p *child) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}
