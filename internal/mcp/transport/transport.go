// Package transport carries messages to and from one MCP server: a child
// process on stdio, or a remote one over streamable HTTP or legacy SSE. It
// knows nothing of what the messages mean to the firewall.
package transport

import (
	"encoding/json/jsontext"
	"errors"

	"memmoat/internal/mcp/wire"
)

// A Dialer starts a server or connects to it.
type Dialer interface {
	Dial(to Receiver) (Link, error)
}

// A Link is an open connection to a server.
type Link interface {
	// Send queues a message without waiting for the server. For a tool call,
	// schema is the tool's input schema, which can name HTTP headers.
	Send(m *wire.Message, schema jsontext.Value) error
	// Close ends the connection, and returns once the server is gone.
	Close()
}

// A Receiver is told what a link hears, from any goroutine.
type Receiver interface {
	// Receive takes a message. If the transport knows which request it
	// belongs to, during is that request's id.
	Receive(m *wire.Message, during jsontext.Value)
	// Reject takes what is not a message, or a request that got no answer.
	Reject(bad *wire.Malformed, data []byte)
	// Closed is called once, when the link has ended.
	Closed(cause error)
}

// deliver hands a message or a batch to a receiver.
func deliver(to Receiver, data []byte, during jsontext.Value) {
	batch, ok := wire.Split(data)
	if !ok {
		batch = [][]byte{data}
	}
	for _, item := range batch {
		m, err := wire.Parse(item)
		if bad, ok := errors.AsType[*wire.Malformed](err); ok {
			to.Reject(bad, item)
			continue
		}
		// An HTTP server that refuses a request unread cannot name its id.
		if during != nil && m.IsError() && (m.ID == nil || m.ID.Kind() == 'n') {
			m = m.WithID(during)
		}
		to.Receive(m, during)
	}
}
