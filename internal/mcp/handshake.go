package mcp

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"memmoat/internal/jsonstring"
	"memmoat/internal/mcp/wire"
)

var (
	errNoAnswer  = errors.New("it did not answer in time")
	errMalformed = errors.New("its answer was refused, as it is not valid JSON-RPC or has duplicate or case-variant keys")
	errHandshake = errors.New("it refused both initialize and server/discover")
)

// A handshake is what memmoat and a server have agreed on one connection.
// Each group of fields is set before its channel is closed.
type handshake struct {
	opening      sync.Once
	opened       chan struct{}
	openErr      error
	greeting     *wire.Message // the server's answer, when memmoat asked
	stateless    bool
	capabilities wire.Object

	probing   sync.Once
	probed    chan struct{}
	discovery *wire.Message // nil if the server is not stateless

	committed atomic.Bool // it would not take the client's initialize any more
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// ready reports whether requests can be sent at once.
func (c *connection) ready() bool { return c != nil && closed(c.opened) && c.openErr == nil }

// open makes the handshake, once, and waits for it as long as ctx allows. A
// transparent endpoint leaves the first one to the client.
func (c *connection) open(ctx context.Context, req *request) error {
	c.opening.Do(func() {
		if c.endpoint.Transparent && c.endpoint.hello.Load() == nil {
			close(c.opened)
			return
		}
		go func() {
			c.openErr = c.greet(req)
			close(c.opened)
			if c.openErr == nil && c.setMissed(false) {
				c.endpoint.announceChanges()
			}
		}()
	})
	select {
	case <-c.opened:
		return c.openErr
	case <-ctx.Done():
		return c.blame(errNoAnswer)
	}
}

// greet speaks to the server as the client does, or else as the server can.
func (c *connection) greet(req *request) error {
	ctx, hello := c.endpoint.ctx, c.endpoint.hello.Load()
	c.committed.Store(hello == nil)
	if hello == nil && c.probe(ctx, req) {
		c.agree(c.discovery, true)
		return nil
	}
	if hello == nil {
		hello = wire.Request(freshID(), "initialize", wire.Fields{
			"protocolVersion": wire.LastStateful, "capabilities": wire.Fields{}, "clientInfo": c.endpoint.identity(),
		}.Object())
	}
	answer, err := c.ask(ctx, nil, hello.WithID(freshID()), nil)
	switch {
	case err != nil:
		c.lost(c, err) // so that it is tried again
		go c.link.Close()
		return err
	case !answer.IsError():
		c.notify(wire.Request(nil, "notifications/initialized", nil))
		c.agree(answer, false)
		c.renew()
	case !c.endpoint.Transparent && c.probe(ctx, nil):
		c.agree(c.discovery, true)
	default:
		return c.blame(errHandshake)
	}
	return nil
}

func (c *connection) agree(greeting *wire.Message, stateless bool) {
	c.greeting, c.stateless, c.capabilities = greeting, stateless, greeting.Body.Open("capabilities")
}

// probe reports whether the server speaks a stateless revision.
func (c *connection) probe(ctx context.Context, req *request) bool {
	c.probing.Do(func() {
		go func() {
			defer close(c.probed)
			ctx, cancel := context.WithTimeout(c.endpoint.ctx, startupWait) // an old server may say nothing
			defer cancel()
			question := wire.Request(freshID(), "server/discover", wire.Object{{Name: "_meta", Value: c.endpoint.statelessMeta(req).JSON()}})
			if answer, err := c.ask(ctx, nil, question, nil); err == nil {
				for _, version := range wire.Items(answer.Body.Get("supportedVersions")) {
					if jsonstring.Text(version) == wire.Stateless {
						c.discovery = answer
						c.committed.Store(true)
					}
				}
			}
		}()
	})
	select {
	case <-c.probed:
		return c.discovery != nil
	case <-ctx.Done():
		return false
	}
}

func (e *endpoint) identity() wire.Fields {
	return wire.Fields{"name": "memmoat", "version": e.Version}
}

// statelessMeta says of the client what a stateless request must say.
func (e *endpoint) statelessMeta(req *request) wire.Object {
	meta := wire.Fields{wire.MetaVersion: wire.Stateless, wire.MetaClientInfo: e.identity(), wire.MetaCapabilities: wire.Fields{}}.Object()
	if capabilities := e.clientCapabilities(req); capabilities != nil {
		meta = meta.With(wire.MetaCapabilities, capabilities.JSON())
	}
	return meta
}

func (e *endpoint) clientCapabilities(req *request) wire.Object {
	if req != nil && req.version != "" {
		return req.Meta().Open(wire.MetaCapabilities)
	}
	if hello := e.hello.Load(); hello != nil {
		return hello.Body.Open("capabilities")
	}
	return nil
}

// translate puts a request in the terms of the server's revision, where an
// endpoint of many servers has one that differs from its client.
func (c *connection) translate(req *request, m *wire.Message) *wire.Message {
	if c.endpoint.Transparent || c.stateless == (m.Version() != "") {
		return m
	}
	meta := m.Meta().Without(wire.MetaVersion, wire.MetaCapabilities, wire.MetaClientInfo, wire.MetaLogLevel)
	if c.stateless {
		meta = append(meta, c.endpoint.statelessMeta(req)...)
	}
	return m.With("_meta", meta.JSON())
}

// complete adds what a stateless revision wants of a result that memmoat or
// an older server made.
func complete(req *request, response *wire.Message) *wire.Message {
	if req.version == "" || response.IsError() || response.Body.Get("resultType") != nil {
		return response
	}
	body := response.Body.With("resultType", wire.Quote("complete"))
	switch req.Method {
	case "server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read":
		body = body.With("ttlMs", []byte("0")).With("cacheScope", wire.Quote("private"))
	}
	return response.WithBody(body)
}
