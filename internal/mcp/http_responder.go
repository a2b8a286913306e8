package mcp

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"memmoat/internal/mcp/wire"
)

const (
	keepAliveEvery = 15 * time.Second
	writeWait      = time.Minute // for a client that has stopped reading
)

// A responder writes the response to one HTTP request: a stream of events,
// or the answer alone for a client that takes no stream or needs a status.
type responder struct {
	w                   http.ResponseWriter
	stateless, canEvent bool

	mu               sync.Mutex
	streaming, ended bool
}

func newResponder(w http.ResponseWriter, r *http.Request, stateless bool) *responder {
	return &responder{w: w, stateless: stateless, canEvent: strings.Contains(strings.Join(r.Header.Values("Accept"), ","), "text/event-stream")}
}

func writeJSON(w http.ResponseWriter, status int, line []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(line) // the client may have gone
}

func (r *responder) send(m *wire.Message) {
	status := http.StatusOK
	if r.stateless {
		switch m.Code() {
		case wire.CodeMethodNotFound:
			status = http.StatusNotFound
		case wire.CodeInvalidParams, wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedVersion:
			status = http.StatusBadRequest
		}
	}
	r.write(m.Line, m.Method == "", status)
}

func (r *responder) write(line []byte, last bool, status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.ended:
	case last && !r.streaming && (!r.canEvent || status != http.StatusOK):
		_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(writeWait))
		writeJSON(r.w, status, line)
		r.ended = true
	default:
		r.event(func() error { return wire.WriteEvent(r.w, line) })
	}
}

func (r *responder) keepAlive() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.event(func() error {
		_, err := r.w.Write([]byte(":\n\n"))
		return err
	})
}

// event needs r.mu.
func (r *responder) event(write func() error) {
	if r.ended || !r.canEvent {
		return
	}
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.w.Header().Set("Cache-Control", "no-store")
		r.w.Header().Set("X-Accel-Buffering", "no")
	}
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeWait)) // not every writer has deadlines
	r.ended = write() != nil || control.Flush() != nil
}

// wait keeps the response open until work returns or ctx ends.
func (r *responder) wait(ctx context.Context, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for tick := time.Tick(keepAliveEvery); !closed(done) && ctx.Err() == nil; {
		select {
		case <-tick:
			r.keepAlive()
		case <-done:
		case <-ctx.Done():
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.ended && !r.streaming {
		r.w.WriteHeader(http.StatusAccepted)
	}
	r.ended = true
}
