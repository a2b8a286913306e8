package transport

import (
	"errors"
	"sync"

	"memmoat/internal/mcp/wire"
	"memmoat/internal/pipe"
)

// An outbox writes to a pipe in order and never blocks, so a server that has
// stopped reading cannot stall the others. What the pipe takes at once costs
// no goroutine.
type outbox struct {
	pipe pipe.End

	mu      sync.Mutex
	backlog [][]byte // the first is being written
	size    int
}

var errNotReading = errors.New("it is not reading its input")

func (o *outbox) write(line []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size+len(line) > 2*wire.MaxMessage {
		return errNotReading
	}
	if len(o.backlog) == 0 {
		if line = line[o.pipe.WriteNow(line):]; len(line) == 0 {
			return nil
		}
		go o.drain(line)
	}
	o.backlog, o.size = append(o.backlog, line), o.size+len(line)
	return nil
}

func (o *outbox) drain(line []byte) {
	for line != nil {
		_, _ = o.pipe.Write(line) // a server's end is noticed by the reader
		o.mu.Lock()
		o.size -= len(line)
		o.backlog[0], line = nil, nil
		if o.backlog = o.backlog[1:]; len(o.backlog) > 0 {
			line = o.backlog[0]
		}
		o.mu.Unlock()
	}
}

func (o *outbox) close() { _ = o.pipe.Close() }
