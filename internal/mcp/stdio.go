package mcp

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"io"
	"sync"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/mcp/wire"
)

// lastAnswers is how long requests may still take once the client's input has
// ended, so that messages can be piped in from a file.
const lastAnswers = 2 * time.Second

// Serve speaks MCP to one client on in and out, until in or ctx ends. No
// server is left running when it returns.
func Serve(ctx context.Context, conn api.Conn, options Options, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var writing sync.Mutex
	write := func(line []byte) {
		writing.Lock()
		defer writing.Unlock()
		if _, err := out.Write(line); err != nil {
			cancel() // the client has gone
		}
	}
	send := func(m *wire.Message) { write(m.Line) }
	e := newEndpoint(conn, options, send)
	defer e.close()
	if err := e.start(); err != nil {
		return err
	}

	s := &stream{ctx: e.ctx, send: send}
	ended := make(chan error, 1)
	go func() {
		err := e.readLines(in, s, write)
		timer := time.AfterFunc(lastAnswers, cancel)
		defer timer.Stop()
		s.open.Wait()
		ended <- err
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

func (e *endpoint) readLines(in io.Reader, s *stream, write func([]byte)) error {
	for lines := wire.NewLineReader(in); ; {
		line, err := lines.Next()
		if bad, ok := errors.AsType[*wire.Malformed](err); ok {
			e.reject(bad, s)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if batch, ok := wire.Split(line); ok {
			answers := e.receiveBatch(batch, s)
			s.open.Go(func() {
				if line := answers(); line != nil {
					write(line)
				}
			})
		} else if !wire.Blank(line) {
			e.receive(line, s)
		}
	}
}

// receiveBatch takes each message of a batch on its own, so none escapes
// judgement. The function it returns waits for the batch of responses, which
// is nil if there were only notifications.
func (e *endpoint) receiveBatch(batch [][]byte, outer *stream) func() []byte {
	var (
		mu        sync.Mutex
		responses []jsontext.Value
	)
	s := &stream{ctx: outer.ctx, send: func(m *wire.Message) {
		if m.Method != "" {
			outer.send(m)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		responses = append(responses, bytes.TrimSpace(m.Line))
	}}
	for _, data := range batch {
		e.receive(data, s)
	}
	return func() []byte {
		if s.open.Wait(); len(responses) == 0 {
			return nil
		}
		return append(wire.Array(responses), '\n')
	}
}
