// Package mcp puts the firewall between an MCP client and its servers.
//
// It decides nothing. Whatever a server says goes through the core's Read
// before the client gets it (screen.go), each tool definition through Tools
// (catalog.go), and each call through Call before the server gets it
// (call.go). If the core cannot answer, nothing passes.
//
// An endpoint serves one client. A transparent one relays to a single server
// and leaves clean messages as they are. Any other merges many servers and
// memmoat's own tools (merge.go). [Serve], [NewHandler] and [Connect] offer an
// endpoint on stdio, over HTTP and in process.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/approval"
	"memmoat/internal/fence"
	"memmoat/internal/mcp/tools"
	"memmoat/internal/mcp/wire"
	"memmoat/internal/secret"
)

// Options say what an endpoint offers.
type Options struct {
	Servers []Server
	// Transparent makes the endpoint its one server, with no tools of memmoat's.
	Transparent bool
	// Dir is the agent's working folder, if it is on this machine.
	Dir string
	// HoldWait is how long a held call waits for the person.
	HoldWait time.Duration
	// Person carries what the person answers in a dialog to the core. If it is
	// nil, there are no dialogs.
	Person api.Conn
	// Ask, if set, asks the person when the client has no dialog of its own.
	Ask     approval.Asker
	Version string
	Log     io.Writer
}

// maxUnanswered bounds what a server that never answers can cost.
const maxUnanswered = 10_000

// An endpoint is what one client talks to.
type endpoint struct {
	Options
	core      api.Conn
	own       []tools.Tool
	upstreams []*upstream
	unasked   func(*wire.Message) // sends what belongs to no request

	ctx    context.Context // the life of the endpoint
	cancel context.CancelFunc

	hello       atomic.Pointer[wire.Message] // the client's initialize
	initialized chan struct{}                // closed once the client has said so
	initialize  sync.Once
	listeners   sync.Map // *request to *listener
	held        heldCalls
	joining     sync.WaitGroup // until the core knows which servers these are
	unanswered  atomic.Int32

	mu        sync.Mutex
	requests  map[string]*request
	questions map[string]*question
	routes    map[string]map[string]route // by list method, then by name
}

func newEndpoint(core api.Conn, options Options, unasked func(*wire.Message)) *endpoint {
	e := &endpoint{
		Options: options, core: core, unasked: unasked, initialized: make(chan struct{}),
		requests: map[string]*request{}, questions: map[string]*question{}, routes: map[string]map[string]route{},
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	for _, server := range options.Servers {
		e.upstreams = append(e.upstreams, &upstream{Server: server, endpoint: e})
	}
	if !e.Transparent {
		e.own = tools.All(e.Dir)
	}
	return e
}

// start starts the servers while the client is still composing its first
// message. Only a transparent endpoint is of no use without its server.
func (e *endpoint) start() error {
	var names []string
	for _, u := range e.upstreams {
		names = append(names, u.Name)
		if !e.Transparent {
			go func() { _, _ = u.dial(e.ctx, 0) }() // the first request reports a failure
		} else if _, err := u.connect(e.ctx, nil); err != nil {
			return err
		}
	}
	hello := api.BeginRequest{Servers: names}
	if !e.Transparent {
		hello = api.BeginRequest{Servers: []string{"memmoat"}, Merged: names} // as the client's hooks know this endpoint
	}
	e.joining.Go(func() {
		if _, err := api.Begin.Do(context.WithoutCancel(e.ctx), e.core, hello); err != nil {
			e.logf("%v", err) // calls are held until the core answers
		}
	})
	return nil
}

func (e *endpoint) close() {
	e.cancel()
	var stopping sync.WaitGroup
	for _, u := range e.upstreams {
		stopping.Go(u.hangUp)
	}
	stopping.Wait()
	e.joining.Wait()
}

func (e *endpoint) logf(format string, args ...any) {
	if e.Log != nil && e.ctx.Err() == nil {
		text, _ := secret.Redact(strings.TrimSpace(fmt.Sprintf(format, args...)))
		fmt.Fprintln(e.Log, "memmoat:", fence.Line(text))
	}
}

// receive takes one message from the client. It waits for no server.
func (e *endpoint) receive(data []byte, s *stream) {
	m, err := wire.Parse(data)
	if bad, ok := errors.AsType[*wire.Malformed](err); ok {
		e.reject(bad, s)
		return
	}
	e.dispatch(m, s)
}

func (e *endpoint) reject(bad *wire.Malformed, s *stream) {
	if bad.ID == nil || !bad.Response {
		s.send(refusal(bad))
	} else if q := e.claimQuestion(wire.Key(bad.ID)); q != nil {
		q.answer <- refusal(bad)
	}
}

func refusal(bad *wire.Malformed) *wire.Message {
	code := wire.CodeInvalidRequest
	if bad.ID == nil {
		code = wire.CodeParse
	}
	return wire.Error(bad.ID, code, "memmoat refused the message: "+bad.Error())
}

func (e *endpoint) dispatch(m *wire.Message, s *stream) {
	switch {
	case m.Method == "":
		if q := e.claimQuestion(wire.Key(m.ID)); q != nil {
			q.answer <- m
		}
	case !m.IsRequest():
		e.notification(m)
	default:
		e.request(e.begin(m, s))
	}
}

func (e *endpoint) begin(m *wire.Message, s *stream) *request {
	req, key := &request{Message: m, stream: s, version: m.Version()}, wire.Key(m.ID)
	req.ctx, req.cancel = context.WithCancelCause(s.ctx)
	s.open.Add(1)
	e.unanswered.Add(1)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.requests[key] = req
	stop := context.AfterFunc(req.ctx, func() { req.reply(nil) })
	req.finish = func() {
		e.mu.Lock()
		if e.requests[key] == req {
			delete(e.requests, key)
		}
		e.mu.Unlock()
		stop()
		req.cancel(nil)
		e.unanswered.Add(-1)
		s.open.Done()
	}
	return req
}

// judged names the methods that must not get past memmoat under another
// spelling, or as a notification.
func judged(method string) (canonical string, ok bool) {
	for _, name := range []string{"tools/call", "tools/list", "resources/read", "resources/subscribe"} {
		if strings.EqualFold(strings.TrimSpace(method), name) {
			return name, true
		}
	}
	return "", false
}

func (e *endpoint) request(req *request) {
	if name, ok := judged(req.Method); ok && name != req.Method {
		req.refuse(wire.CodeMethodNotFound, "the method must be written "+name)
		return
	}
	switch {
	case e.unanswered.Load() > maxUnanswered:
		req.refuse(wire.CodeInternal, fmt.Sprintf("%d requests are open already", maxUnanswered))
	case !e.Transparent && !e.admit(req):
	case !e.Transparent && req.Method == "initialize":
		e.takeInitialize(req)
	case req.Method == "tools/call":
		e.callTool(req)
	case !e.Transparent:
		go e.merge(req)
	case opensResource(req.Method):
		go e.readResource(req, e.upstreams)
	default:
		e.relay(req)
	}
}

// relay passes a request to the one server of a transparent endpoint.
func (e *endpoint) relay(req *request) {
	forward := func(c *connection) {
		listings := c.listingCount()
		c.send(req.ctx, req, req.Message, nil, func(response *wire.Message, err error) {
			if err == nil && !response.IsError() {
				if c.standing.keep(req.Message); req.Method == "initialize" {
					e.hello.Store(req.Message)
				}
			}
			if err == nil {
				response, err = c.screen(req.ctx, req.Message, response, listings)
			}
			req.answer(response, err)
		})
	}
	if c := e.upstreams[0].current(); c.ready() {
		forward(c)
		return
	}
	go func() {
		if c, err := e.upstreams[0].connect(req.ctx, req); err != nil {
			req.fail(err)
		} else {
			forward(c)
		}
	}()
}

func (e *endpoint) notification(m *wire.Message) {
	if _, ok := judged(m.Method); ok {
		e.logf("dropped %.40q, which came without an id and so could not be held", m.Method)
		return
	}
	switch {
	case m.Method == "notifications/cancelled":
		e.mu.Lock()
		req := e.requests[wire.Key(m.Body.Get("requestId"))]
		e.mu.Unlock()
		if req != nil {
			req.cancel(cancellation{m})
		}
	case !e.Transparent && m.Method == "notifications/initialized":
		e.initialize.Do(func() { close(e.initialized) })
	case !e.Transparent && m.Method == "notifications/progress":
		if c := e.askerOf(m); c != nil {
			c.notify(m)
		}
	default:
		for _, u := range e.upstreams {
			if c := u.current(); c.ready() {
				c.notify(m)
			}
		}
	}
}
