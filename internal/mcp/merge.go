package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"memmoat/internal/mcp/tools"
	"memmoat/internal/mcp/wire"
)

// startupWait is how long the other servers wait for a slow one. It joins
// later, with a notice that the lists have changed.
const startupWait = 15 * time.Second

// admit checks a request as any server of its revision must.
func (e *endpoint) admit(req *request) bool {
	switch {
	case req.version == "":
		if req.Method != "server/discover" {
			return true
		}
		req.refuse(wire.CodeInvalidParams, "_meta lacks "+wire.MetaVersion)
	case req.version != wire.Stateless:
		req.reply(unsupportedVersion(req.Message, req.version))
	case req.Meta().Get(wire.MetaCapabilities).Kind() != '{':
		req.refuse(wire.CodeInvalidParams, "_meta lacks "+wire.MetaCapabilities)
	case slices.Contains([]string{"initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}, req.Method):
		req.refuse(wire.CodeMethodNotFound, req.Method+" is not part of revision "+req.version)
	default:
		return true
	}
	return false
}

func unsupportedVersion(m *wire.Message, requested string) *wire.Message {
	return wire.Error(m.ID, wire.CodeUnsupportedVersion, "Unsupported protocol version").
		With("data", wire.Fields{"supported": wire.Revisions(), "requested": requested}.JSON())
}

// merge answers a request for all the servers together.
func (e *endpoint) merge(req *request) {
	if _, ok := listOf(req.Method); ok {
		e.answerList(req)
		return
	}
	switch req.Method {
	case "server/discover":
		e.answerDiscover(req)
	case "ping":
		req.succeed(nil)
	case "subscriptions/listen":
		e.listen(req)
	case "logging/setLevel":
		e.eachServer(req, func(ctx context.Context, c *connection) {
			if c.offers("logging") && !c.stateless {
				_, _ = c.ask(ctx, nil, req.Message, nil) // one refusal does not undo the others
			}
		})
		for _, u := range e.upstreams {
			u.standing.keep(req.Message) // also for those that are down
		}
		req.succeed(nil)
	default:
		e.route(req)
	}
}

// eachServer runs do for each server that is up, side by side.
func (e *endpoint) eachServer(req *request, do func(context.Context, *connection)) {
	ctx, cancel := context.WithTimeout(req.ctx, startupWait)
	defer cancel()
	var running sync.WaitGroup
	for _, u := range e.upstreams {
		running.Go(func() {
			c, err := u.dial(ctx, listPatience)
			if err == nil {
				starting, cancel := context.WithDeadline(ctx, c.started.Add(startupWait))
				defer cancel()
				err = c.open(starting, req)
			}
			if err == nil || c.ready() {
				do(ctx, c)
			} else if !u.setMissed(true) {
				e.logf("%v", err)
			}
		})
	}
	running.Wait()
}

// offers gives a server that declares nothing the benefit of the doubt on tools.
func (c *connection) offers(capability string) bool {
	return c.capabilities.Get(capability) != nil || len(c.capabilities) == 0 && capability == "tools"
}

// takeInitialize notes the handshake before the client's next message is read,
// which need not wait for the answer.
func (e *endpoint) takeInitialize(req *request) {
	version := req.Body.Text("protocolVersion")
	if version == wire.Stateless || !slices.Contains(wire.Revisions(), version) {
		version = wire.LastStateful
	}
	if e.hello.CompareAndSwap(nil, req.With("protocolVersion", wire.Quote(version))) {
		var restarting sync.WaitGroup
		for _, u := range e.upstreams {
			if c := u.current(); c != nil && c.committed.Load() {
				restarting.Go(u.hangUp)
			}
		}
		restarting.Wait()
	}
	go e.answerInitialize(req, version)
}

func (e *endpoint) answerInitialize(req *request, version string) {
	result := e.introduce(req)
	result["protocolVersion"], result["serverInfo"] = version, e.identity()
	req.succeed(result.Object())
}

// answerDiscover sends the client back to initialize if any server needs that:
// such a server could not otherwise ask for roots, sampling or elicitation.
func (e *endpoint) answerDiscover(req *request) {
	var older atomic.Bool
	var probing sync.WaitGroup
	ctx, decided := context.WithCancel(req.ctx)
	defer decided()
	for _, u := range e.upstreams {
		probing.Go(func() {
			if c, err := u.dial(ctx, listPatience); err == nil && !c.probe(ctx, req) {
				older.Store(true)
				decided()
			}
		})
	}
	if probing.Wait(); older.Load() {
		req.refuse(wire.CodeMethodNotFound, "a server behind this endpoint needs the initialize handshake")
		return
	}
	result := e.introduce(req)
	result["supportedVersions"], result["_meta"] = wire.Revisions(), wire.Fields{wire.MetaServerInfo: e.identity()}
	req.succeed(result.Object())
}

// introduce merges the servers' capabilities and instructions.
func (e *endpoint) introduce(req *request) wire.Fields {
	var mu sync.Mutex
	greetings := map[*upstream]wire.Object{}
	e.eachServer(req, func(ctx context.Context, c *connection) {
		greeting, err := c.screen(ctx, req.Message, c.greeting, 0)
		if err != nil {
			e.logf("%v", err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		greetings[c.upstream] = greeting.Body
	})
	changing := wire.Fields{"listChanged": true}
	capabilities := wire.Fields{"tools": changing}
	if len(greetings) < len(e.upstreams) { // a server that joins late may have these
		capabilities["prompts"], capabilities["resources"] = changing, changing
	}
	merged, instructions := capabilities.Object(), []string{tools.Instructions}
	for _, u := range e.upstreams {
		merged = union(merged, greetings[u].Open("capabilities"), 4)
		if text := greetings[u].Text("instructions"); text != "" {
			instructions = append(instructions, "## Server "+u.Name+"\n"+text)
		}
	}
	return wire.Fields{"capabilities": merged.JSON(), "instructions": strings.Join(instructions, "\n\n")}
}

// union returns the capabilities that either side has.
func union(a, b wire.Object, depth int) wire.Object {
	both, place := slices.Clone(a), make(map[string]int, len(a))
	for i, m := range a {
		place[m.Name] = i
	}
	for _, m := range b {
		switch i, shared := place[m.Name]; {
		case !shared:
			both = append(both, m)
		case a[i].Value.Kind() == '{' && depth > 0:
			both[i].Value = union(wire.Open(a[i].Value), wire.Open(m.Value), depth-1).JSON()
		case a[i].Value.Kind() == 'f':
			both[i] = m
		}
	}
	return both
}

// route finds the server whose prompt, resource or task a request is about.
func (e *endpoint) route(req *request) {
	m, servers, ref := req.Message, e.upstreams, req.Body.Open("ref")
	switch name, uri := req.Body.Text("name"), req.Body.Text("uri"); {
	case req.Method == "prompts/get":
		if r, ok := e.lookUp(req, "prompts/list", name); ok {
			servers = []*upstream{r.upstream}
			if r.name != name {
				m = m.With("name", wire.Quote(r.name))
			}
		}
	case ref.Get("name") != nil:
		if r, ok := e.lookUp(req, "prompts/list", ref.Text("name")); ok {
			m, servers = m.With("ref", ref.With("name", wire.Quote(r.name)).JSON()), []*upstream{r.upstream}
		}
	case ref.Get("uri") != nil:
		servers = e.resourceOwners(req, ref.Text("uri"))
	case opensResource(req.Method):
		e.readResource(req, e.resourceOwners(req, uri))
		return
	case uri != "":
		servers = e.resourceOwners(req, uri)
	case req.Body.Get("taskId") != nil:
		for _, u := range e.upstreams {
			if c := u.current(); c != nil && c.task(req.Message) != nil {
				servers = []*upstream{u}
				break
			}
		}
	}
	req.answer(e.tryEach(req, m, servers))
}

// tryEach asks servers in turn until one knows the request.
func (e *endpoint) tryEach(req *request, m *wire.Message, servers []*upstream) (*wire.Message, error) {
	best := wire.Error(req.ID, wire.CodeMethodNotFound, "Method not found")
	var failures []error
	for _, u := range servers {
		response, err := u.exchange(req, m)
		switch {
		case err != nil:
			failures = append(failures, err)
		case !response.IsError() || len(servers) == 1:
			return response, nil
		case response.Code() != wire.CodeMethodNotFound:
			best = response
		}
	}
	if len(failures) > 0 && best.Code() == wire.CodeMethodNotFound {
		return nil, errors.Join(failures...)
	}
	return best, nil
}

// exchange sends a request to a server and returns its judged response.
func (u *upstream) exchange(req *request, m *wire.Message) (*wire.Message, error) {
	c, err := u.connect(req.ctx, req)
	if err != nil {
		return nil, err
	}
	m = c.translate(req, m)
	response, err := c.ask(req.ctx, req, m, nil)
	if err == nil {
		response, err = c.supplyInput(req, m, nil, response)
	}
	if err == nil && !response.IsError() {
		u.standing.keep(m)
	}
	if err == nil {
		response, err = c.screen(req.ctx, m, response, 0)
	}
	if err != nil || u.endpoint.Transparent {
		return response, err
	}
	return complete(req, response), nil
}
