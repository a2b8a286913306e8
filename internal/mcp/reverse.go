package mcp

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"strings"

	"memmoat/internal/mcp/wire"
)

// maxAsking bounds how many requests of one server can wait for the client.
const maxAsking = 100

// A question is a request that the client has yet to answer. Whoever asked
// gets the answer and nobody else: a server never learns the id of memmoat's
// own question, and what it sends is never taken for the client's.
type question struct {
	from    *connection // nil if memmoat asks
	message *wire.Message
	answer  chan *wire.Message
}

// relayToClient judges a server's request or notification and passes it on,
// on the stream of req if it belongs to one.
func (c *connection) relayToClient(m *wire.Message, req *request) {
	e := c.endpoint
	switch {
	case m.IsRequest():
		c.relayQuestion(m, req)
		return
	case m.Method == "notifications/cancelled":
		c.mu.Lock()
		cancel := c.asking[wire.Key(m.Body.Get("requestId"))]
		c.mu.Unlock()
		if cancel != nil {
			cancel(context.Canceled)
		}
		return
	case m.Method == "notifications/tools/list_changed":
		c.forgetTools()
	}
	switch m = c.screenNotice(m); {
	case m == nil:
	case req == nil:
		e.announce(m)
	case req.Method == "subscriptions/listen":
		e.relayToListener(c, req, m)
	default:
		req.stream.send(m)
	}
}

func (c *connection) relayQuestion(m *wire.Message, req *request) {
	e, key := c.endpoint, wire.Key(m.ID)
	if !e.Transparent && m.Method == "ping" {
		c.notify(wire.Result(m.ID, nil))
		return
	}
	ctx, cancel := context.WithCancelCause(e.ctx)
	c.mu.Lock()
	crowded := len(c.asking) >= maxAsking || c.asking[key] != nil
	if !crowded {
		c.asking[key] = cancel
	}
	c.mu.Unlock()
	if crowded {
		cancel(nil)
		c.notify(wire.Error(m.ID, wire.CodeInvalidRequest, "memmoat: too many open requests, or this id is in use"))
		return
	}
	go func() {
		defer cancel(nil)
		answer, err := c.askClient(ctx, req, m)
		c.mu.Lock()
		delete(c.asking, key)
		c.mu.Unlock()
		if err == nil {
			c.notify(answer.WithID(m.ID))
		} else if ctx.Err() == nil {
			c.notify(wire.Error(m.ID, wire.CodeInternal, "memmoat: "+err.Error()))
		}
	}()
}

// askClient judges a server's request and puts it to the client.
func (c *connection) askClient(ctx context.Context, req *request, m *wire.Message) (*wire.Message, error) {
	e := c.endpoint
	if !e.Transparent {
		if e.hello.Load() == nil {
			return nil, errors.New("a stateless client takes no requests")
		}
		select {
		case <-e.initialized:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		m = m.WithID(freshID()) // two servers may both count from 1
	}
	m, err := c.screenQuestion(ctx, m)
	if err != nil {
		return nil, err
	}
	return e.ask(ctx, req, &question{from: c, message: m})
}

// ask sends the client a request and waits for its response.
func (e *endpoint) ask(ctx context.Context, req *request, q *question) (*wire.Message, error) {
	q.answer = make(chan *wire.Message, 1)
	e.mu.Lock()
	if !portable(q.message.ID) || e.questions[wire.Key(q.message.ID)] != nil {
		q.message = q.message.WithID(freshID())
	}
	key := wire.Key(q.message.ID)
	e.questions[key] = q
	e.mu.Unlock()

	e.sendDuring(req, q.message)
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		if e.claimQuestion(key) != nil {
			e.sendDuring(req, cancelNotice(ctx, q.message.ID))
		}
		return nil, ctx.Err()
	}
}

func (e *endpoint) sendDuring(req *request, m *wire.Message) {
	if req != nil && !req.over.Load() {
		req.stream.send(m)
	} else {
		e.unasked(m)
	}
}

func (e *endpoint) claimQuestion(key string) *question {
	e.mu.Lock()
	defer e.mu.Unlock()
	q := e.questions[key]
	delete(e.questions, key)
	return q
}

// askerOf returns the server whose request a client's progress is about.
func (e *endpoint) askerOf(progress *wire.Message) *connection {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, q := range e.questions {
		if wire.Key(q.message.Meta().Get("progressToken")) == wire.Key(progress.Body.Get("progressToken")) {
			return q.from
		}
	}
	return nil
}

// maxRounds bounds how often a server can ask for input for one request.
const maxRounds = 20

// bridges reports whether a stateless server wants input of an older client.
func (c *connection) bridges(req *request, response *wire.Message) bool {
	return c.stateless && req.version == "" && needsInput(response)
}

// supplyInput plays a stateless client's part for an older one, and returns
// the server's last response.
func (c *connection) supplyInput(req *request, sent *wire.Message, schema jsontext.Value, response *wire.Message) (_ *wire.Message, err error) {
	for round := 0; err == nil && c.bridges(req, response); round++ {
		if round == maxRounds {
			return nil, c.blame(errors.New("it keeps asking for input"))
		}
		if sent, err = c.answerInputs(req, sent, response); err == nil {
			response, err = c.ask(req.ctx, req, sent, schema)
		}
	}
	return response, err
}

// answerInputs asks the client what the server wants to know, and returns the
// request to send again.
func (c *connection) answerInputs(req *request, sent, response *wire.Message) (*wire.Message, error) {
	var answers wire.Object
	for _, input := range response.Body.Open("inputRequests") {
		wanted := wire.Open(input.Value)
		answer, err := c.askClient(req.ctx, req, wire.Request(freshID(), wanted.Text("method"), wanted.Open("params")))
		if err != nil {
			return nil, err
		} else if answer.IsError() {
			return nil, c.blame(errors.New("the client could not give the input that it asked for"))
		}
		answers = append(answers, wire.Member{Name: input.Name, Value: answer.BodyJSON()})
	}
	body := sent.Body.Without("requestState").With("inputResponses", answers.JSON())
	if state := response.Body.Get("requestState"); state != nil {
		body = body.With("requestState", state)
	}
	return sent.WithBody(body).WithID(freshID()), nil
}

func needsInput(response *wire.Message) bool {
	return response.Body.Text("resultType") == "input_required"
}

// attribute labels a server's question to the person that mentions memmoat,
// so that it cannot pass for one of memmoat's own.
func (c *connection) attribute(params wire.Object) (wire.Object, bool) {
	text := params.Text("message")
	if !strings.Contains(strings.ToLower(text), "memmoat") {
		return params, false
	}
	return params.With("message", wire.Quote(`The server "`+c.Name+`" asks this, not memmoat. Your answer approves no held call.`+"\n\n"+text)), true
}
