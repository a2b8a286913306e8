package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"memmoat/internal/mcp/transport"
	"memmoat/internal/mcp/wire"
)

// A connection is one life of a server. It pairs responses with requests.
type connection struct {
	*upstream
	link    transport.Link
	started time.Time
	handshake

	mu       sync.Mutex
	ended    error
	pending  map[string]*pending
	asking   map[string]context.CancelCauseFunc // the server's own open requests
	tools    map[string]*tool                   // as last judged
	listings int                                // counts changes of the tool list

	large chan struct{} // the responses that are being judged or sent beside the reader

	tasks      recent[*call] // by task id
	rechecking sync.Once
}

// A pending is a request that the server has yet to answer.
type pending struct {
	req  *request // on whose behalf it was sent, if anyone's
	done func(*wire.Message, error)
	stop func() bool
}

// inline is the size up to which a response is judged on the goroutine that
// read it. A larger one would keep the replies behind it waiting.
const inline = 128 << 10

// maxLarge makes a server wait for a client that has stopped reading.
const maxLarge = 8

func newConnection(u *upstream) *connection {
	c := &connection{
		upstream: u, started: time.Now(),
		pending: map[string]*pending{}, asking: map[string]context.CancelCauseFunc{},
		tools: map[string]*tool{}, large: make(chan struct{}, maxLarge),
	}
	c.opened, c.probed = make(chan struct{}), make(chan struct{})
	return c
}

// freshID is an id that no other party can have used or can guess.
func freshID() jsontext.Value { return wire.Quote("memmoat-" + rand.Text()) }

// portable reports whether every server will send id back as it is.
// JavaScript rounds large numbers.
func portable(id jsontext.Value) bool {
	if id.Kind() == '"' {
		return true
	}
	n, err := strconv.ParseInt(string(id), 10, 54)
	return err == nil && strconv.FormatInt(n, 10) == string(id)
}

// send sends a request, under its own id if it can, and calls done once
// unless ctx ends first.
func (c *connection) send(ctx context.Context, req *request, m *wire.Message, schema jsontext.Value, done func(*wire.Message, error)) {
	c.mu.Lock()
	err := c.ended
	if err != nil || ctx.Err() != nil {
		c.mu.Unlock()
		if err != nil {
			done(nil, err)
		}
		return
	}
	if !portable(m.ID) || c.pending[wire.Key(m.ID)] != nil {
		m = m.WithID(freshID())
	}
	id := m.ID
	c.pending[wire.Key(id)] = &pending{req: req, done: done, stop: context.AfterFunc(ctx, func() {
		if c.claim(id) != nil {
			c.notify(cancelNotice(ctx, id))
		}
	})}
	c.mu.Unlock()
	if err := c.link.Send(m, schema); err != nil && c.claim(id) != nil {
		done(nil, c.blame(err))
	}
}

// ask sends a request and waits for its response, which nobody has judged.
func (c *connection) ask(ctx context.Context, req *request, m *wire.Message, schema jsontext.Value) (*wire.Message, error) {
	var (
		response *wire.Message
		err      error
		arrived  = make(chan struct{})
	)
	c.send(ctx, req, m, schema, func(m *wire.Message, failure error) {
		response, err = m, failure
		close(arrived)
	})
	select {
	case <-arrived:
		return response, err
	case <-ctx.Done():
		return nil, c.blame(errNoAnswer)
	}
}

// notify sends a message that has no answer.
func (c *connection) notify(m *wire.Message) {
	c.mu.Lock()
	link := c.link
	c.mu.Unlock()
	if err := link.Send(m, nil); err != nil {
		c.endpoint.logf("%v", c.blame(err))
	}
}

// claim takes a request off the pending ones. Only the first caller gets it.
func (c *connection) claim(id jsontext.Value) *pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := wire.Key(id)
	p := c.pending[key]
	if p != nil {
		delete(c.pending, key)
		p.stop()
	}
	return p
}

// Receive implements [transport.Receiver].
func (c *connection) Receive(m *wire.Message, during jsontext.Value) {
	if m.Method != "" {
		c.relayToClient(m, c.related(m, during))
		return
	}
	switch p := c.claim(m.ID); {
	case p == nil: // cancelled, or never asked of this server
	case len(m.Line) > inline:
		c.large <- struct{}{}
		go func() {
			defer func() { <-c.large }()
			p.done(m, nil)
		}()
	default:
		p.done(m, nil)
	}
}

// related finds the client's request on whose stream a server's request or
// notification belongs. On stdio only its content can tell.
func (c *connection) related(m *wire.Message, during jsontext.Value) *request {
	if id := m.Meta().Get(wire.MetaSubscription); id != nil {
		during = id
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if during != nil {
		if p := c.pending[wire.Key(during)]; p != nil {
			return p.req
		}
		return nil
	}
	if isChangeNotice(m) {
		return nil
	}
	token := m.Body.Get("progressToken")
	for _, p := range c.pending {
		switch req := p.req; {
		case req == nil || req.Method == "subscriptions/listen":
		case token != nil:
			if wire.Key(req.Meta().Get("progressToken")) == wire.Key(token) {
				return req
			}
		case req.version == "" || req.Meta().Get(wire.MetaLogLevel) != nil:
			return req
		}
	}
	return nil
}

func isChangeNotice(m *wire.Message) bool {
	return strings.HasSuffix(m.Method, "/list_changed") || m.Method == "notifications/resources/updated"
}

// Reject implements [transport.Receiver].
func (c *connection) Reject(bad *wire.Malformed, data []byte) {
	switch {
	case bad.ID == nil && data != nil, errors.Is(bad, wire.ErrNotRPC):
		c.endpoint.logf("server %q printed: %.300s", c.Name, data)
	case bad.ID == nil:
		c.endpoint.logf("%v", c.blame(bad))
	case !bad.Response:
		c.endpoint.logf("server %q printed: %.300s", c.Name, data)
		c.notify(wire.Error(bad.ID, wire.CodeInvalidRequest, "memmoat: "+bad.Error()))
	default:
		err := c.blame(bad)
		if data != nil { // the parser's error quotes the server, so only the log gets it
			c.endpoint.logf("%v", err)
			err = c.blame(errMalformed)
		}
		if p := c.claim(bad.ID); p != nil {
			p.done(nil, err)
		}
	}
}

// Closed implements [transport.Receiver].
func (c *connection) Closed(cause error) {
	cause = c.blame(cause)
	c.lost(c, cause)
	c.mu.Lock()
	open, asking := c.pending, maps.Clone(c.asking)
	c.ended, c.pending = cause, nil
	c.mu.Unlock()
	for _, cancel := range asking {
		cancel(cause)
	}
	for _, p := range open {
		p.stop()
		p.done(nil, cause)
	}
}
