package mcp

import (
	"context"
	"encoding/json/jsontext"
	"slices"
	"sync"

	"memmoat/internal/jsonstring"
	"memmoat/internal/mcp/wire"
)

const acknowledged = "notifications/subscriptions/acknowledged"

// A listener is a stateless client's subscription to the changes of many servers.
type listener struct {
	req    *request
	filter wire.Object

	mu     sync.Mutex
	owed   map[*connection]func() // each ends the wait for a server's acknowledgement
	active bool                   // the client has had its own
}

// listen subscribes to every server and acknowledges once for them all.
func (e *endpoint) listen(req *request) {
	l := &listener{req: req, filter: req.Body.Open("notifications"), owed: map[*connection]func(){}}
	e.listeners.Store(req, l)
	context.AfterFunc(req.ctx, func() { e.listeners.Delete(req) })
	e.eachServer(req, func(ctx context.Context, c *connection) {
		if !c.stateless {
			return // it announces changes unasked
		}
		ctx, heard := context.WithCancel(ctx)
		defer heard()
		l.mu.Lock()
		l.owed[c] = heard
		l.mu.Unlock()
		c.send(req.ctx, req, req.Message, nil, func(*wire.Message, error) { heard() })
		<-ctx.Done()
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active = true
	req.stream.send(tagged(wire.Request(nil, acknowledged, wire.Object{{Name: "notifications", Value: l.filter.JSON()}}), req.ID))
}

func tagged(m *wire.Message, subscription jsontext.Value) *wire.Message {
	meta := m.Meta()
	if wire.Key(meta.Get(wire.MetaSubscription)) == wire.Key(subscription) {
		return m
	}
	return m.With("_meta", meta.With(wire.MetaSubscription, subscription).JSON())
}

// relayToListener passes on what a server sent for a client's subscription.
func (e *endpoint) relayToListener(from *connection, req *request, m *wire.Message) {
	value, _ := e.listeners.Load(req)
	l, merged := value.(*listener)
	switch {
	case !merged:
		req.stream.send(tagged(m, req.ID))
	case m.Method != acknowledged:
		l.send(m)
	default:
		l.mu.Lock()
		defer l.mu.Unlock()
		if heard := l.owed[from]; heard != nil {
			heard()
		}
	}
}

func (l *listener) send(m *wire.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active {
		l.req.stream.send(tagged(m, l.req.ID))
	}
}

func (l *listener) wants(m *wire.Message) bool {
	for _, kind := range []string{"tools", "prompts", "resources"} {
		if m.Method == "notifications/"+kind+"/list_changed" {
			return l.filter.Get(kind+"ListChanged").Kind() == 't'
		}
	}
	return m.Method == "notifications/resources/updated" &&
		slices.ContainsFunc(wire.Items(l.filter.Get("resourceSubscriptions")), func(uri jsontext.Value) bool {
			return jsonstring.Text(uri) == m.Body.Text("uri")
		})
}

// announce sends a notification that belongs to no request.
func (e *endpoint) announce(m *wire.Message) {
	if e.Transparent || closed(e.initialized) {
		e.unasked(m)
	}
	for _, value := range e.listeners.Range {
		if l, ok := value.(*listener); ok && l.wants(m) {
			l.send(m)
		}
	}
}

// announceChanges makes the client list again, as when a server joins late.
func (e *endpoint) announceChanges() {
	for _, kind := range []string{"tools", "prompts", "resources"} {
		e.announce(wire.Request(nil, "notifications/"+kind+"/list_changed", nil))
	}
}
