package mcp

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	"memmoat/internal/mcp/wire"
)

// A stream is the way back to the client for the requests that came on it:
// standard output, or the response to one HTTP request.
type stream struct {
	ctx    context.Context // ends the requests with it
	send   func(*wire.Message)
	header http.Header // of a stateless HTTP request, to check against its body
	open   sync.WaitGroup
}

// A request is a client's request that has not been answered yet.
type request struct {
	*wire.Message
	stream  *stream
	version string // the stateless revision that it names, if any
	// consulted is set in a retry that brought the person's answer.
	consulted bool

	ctx    context.Context // ends when it is answered or cancelled
	cancel context.CancelCauseFunc
	over   atomic.Bool
	finish func()
}

// reply answers the request, unless it has been answered or cancelled.
func (r *request) reply(response *wire.Message) {
	if r.over.CompareAndSwap(false, true) {
		if response != nil && r.ctx.Err() == nil {
			r.stream.send(response.WithID(r.ID))
		}
		r.finish()
	}
}

// succeed answers with a result that memmoat made itself.
func (r *request) succeed(result wire.Object) {
	r.reply(complete(r, wire.Result(r.ID, result)))
}

func (r *request) refuse(code int, text string) {
	r.reply(wire.Error(r.ID, code, "memmoat: "+text))
}

func (r *request) fail(err error) { r.refuse(wire.CodeInternal, err.Error()) }

// A cancellation is the client's own notice, as the cause of a request's end.
type cancellation struct{ notice *wire.Message }

func (cancellation) Error() string { return "the client cancelled the request" }

// cancelNotice tells a party that the request which it knows as id is over.
func cancelNotice(ctx context.Context, id []byte) *wire.Message {
	if c, ok := errors.AsType[cancellation](context.Cause(ctx)); ok {
		if wire.Key(c.notice.Body.Get("requestId")) == wire.Key(id) {
			return c.notice
		}
		return c.notice.With("requestId", id)
	}
	return wire.Request(nil, "notifications/cancelled", wire.Object{{Name: "requestId", Value: id}})
}

// answer passes on a server's judged response, or why there is none.
func (r *request) answer(response *wire.Message, err error) {
	if err != nil {
		r.fail(err)
		return
	}
	r.reply(response)
}
