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
	"sync"
	"sync/atomic"
	"time"

	"memmoat/internal/mcp/wire"
	"memmoat/internal/pipe"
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
	output pipe.End
	family *family
	exited chan struct{}
	status error // set before exited is closed
}

// Dial starts the server.
func (c Command) Dial(to Receiver) (Link, error) { return listen(c.start, to) }

func listen(start func() (*child, error), to Receiver) (Link, error) {
	p, err := start()
	if err != nil {
		return nil, err
	}
	go p.read(to)
	return p, nil
}

// Ahead starts the server at once, for the dialer's first Dial to take over. If there is none, stop ends it.
func (c Command) Ahead() (_ Dialer, stop func()) {
	a := &ahead{Command: c, first: sync.OnceValues(c.start)}
	go func() { _, _ = a.first() }()
	return a, func() {
		if p, err := a.first(); err == nil && !a.taken.Swap(true) {
			p.family.kill()
		}
	}
}

type ahead struct {
	Command
	first func() (*child, error)
	taken atomic.Bool
}

func (a *ahead) Dial(to Receiver) (Link, error) {
	if a.taken.Swap(true) {
		return a.Command.Dial(to)
	}
	return listen(a.first, to)
}

func (c Command) start() (*child, error) {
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
	p := &child{input: &outbox{pipe: pipe.Of(toChild)}, output: pipe.Of(fromChild), family: family, exited: make(chan struct{})}
	go p.wait(cmd)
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

func (p *child) wait(cmd *exec.Cmd) {
	p.status = cmd.Wait()
	p.family.kill()
	close(p.exited)
}

func (p *child) read(to Receiver) {
	defer p.output.Close()
	go p.closeOutput()
	for lines := wire.NewLineReader(p.output); ; {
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

// closeOutput ends the reading once the server is gone and its last words are
// read: a process that left the family may still hold the pipe open.
func (p *child) closeOutput() {
	<-p.exited
	for range time.Tick(grace) {
		if !p.output.Unread() {
			_ = p.output.Close()
			return
		}
	}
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
