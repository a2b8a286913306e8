package mcp

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"memmoat/internal/mcp/wire"
)

// A list is one of the paginated lists that servers offer.
type list struct {
	method, capability string
	field, key         string // where the entries are, and what names one
}

func listOf(method string) (list, bool) {
	switch method {
	case "tools/list":
		return list{method, "tools", "tools", "name"}, true
	case "prompts/list":
		return list{method, "prompts", "prompts", "name"}, true
	case "resources/list":
		return list{method, "resources", "resources", "uri"}, true
	case "resources/templates/list":
		return list{method, "resources", "resourceTemplates", "uriTemplate"}, true
	case "tasks/list":
		return list{method, "tasks", "tasks", "taskId"}, true
	}
	return list{}, false
}

// A route says whose an entry of a merged list is, and what it is called there.
type route struct {
	upstream *upstream
	name     string
}

type entry struct {
	route
	value jsontext.Value
}

const maxPages = 1000

// gather returns the judged entries on all the pages of a server's list. Of
// those with one name, as when pages overlap, the first stays.
func (c *connection) gather(ctx context.Context, req *request, l list) ([]entry, error) {
	var entries []entry
	var params wire.Object
	listed := map[string]bool{}
	if c.stateless || c.endpoint.Transparent && req.version != "" {
		params = params.With("_meta", c.endpoint.statelessMeta(req).JSON())
	}
	for range maxPages {
		question, listings := wire.Request(freshID(), l.method, params), c.listingCount()
		page, err := c.ask(ctx, nil, question, nil)
		if err == nil && !page.IsError() {
			page, err = c.screen(ctx, question, page, listings)
		}
		if err != nil || page.Code() == wire.CodeMethodNotFound {
			return nil, err
		} else if page.IsError() {
			return nil, c.blame(fmt.Errorf("it answered %s with error %d", l.method, page.Code()))
		}
		for _, value := range wire.Items(page.Body.Get(l.field)) {
			if name := wire.Open(value).Text(l.key); !listed[name] {
				listed[name], entries = true, append(entries, entry{route{c.upstream, name}, value})
			}
		}
		if page.Body.Text("nextCursor") == "" {
			return entries, nil
		}
		params = params.With("cursor", page.Body.Get("nextCursor"))
	}
	return nil, c.blame(errors.New("its list has no end"))
}

func (e *endpoint) answerList(req *request) {
	if req.Body.Text("cursor") != "" {
		req.refuse(wire.CodeInvalidParams, "the list has one page, so no cursor is valid")
		return
	}
	l, _ := listOf(req.Method)
	values, offered := e.mergeList(req, l)
	if !offered && req.version != "" && l.capability != "tools" {
		req.refuse(wire.CodeMethodNotFound, "no server offers "+l.capability)
		return
	}
	req.succeed(wire.Object{{Name: l.field, Value: wire.Array(values)}})
}

// mergeList lists the entries of every server and notes their routes.
func (e *endpoint) mergeList(req *request, l list) (values []jsontext.Value, offered bool) {
	var mu sync.Mutex
	parts, lacking := map[*upstream][]entry{}, 0
	e.eachServer(req, func(ctx context.Context, c *connection) {
		var part []entry
		var err error
		if c.offers(l.capability) {
			part, err = c.gather(ctx, req, l)
		}
		if err != nil {
			e.logf("%v", err)
		}
		mu.Lock()
		defer mu.Unlock()
		if parts[c.upstream] = part; !c.offers(l.capability) {
			lacking++
		}
	})
	var entries []entry
	if l.method == "tools/list" {
		for _, t := range e.own {
			entries = append(entries, entry{route{name: t.Name}, t.Definition()})
		}
	}
	for _, u := range e.upstreams {
		entries = append(entries, parts[u]...)
	}
	values, routes := nameEntries(entries, l)
	if req.ctx.Err() == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.routes[l.method] = routes
	}
	return values, lacking < len(e.upstreams)
}

// nameEntries gives each entry its own name, or SERVER__NAME if it shares it,
// so that no server can shadow another. Of equal URIs the first one stays.
func nameEntries(entries []entry, l list) (values []jsontext.Value, routes map[string]route) {
	routes = make(map[string]route, len(entries))
	uses := make(map[string]int, len(entries))
	for _, en := range entries {
		uses[en.name]++
	}
	for _, en := range entries {
		name := en.name
		if l.key == "name" && en.upstream != nil && uses[name] > 1 {
			for uses[name] > 0 {
				name = strings.Map(nameRune, en.upstream.Name) + "__" + name
			}
			uses[name]++
			en.value = wire.Open(en.value).With("name", wire.Quote(name)).JSON()
		}
		if _, taken := routes[name]; !taken {
			routes[name], values = en.route, append(values, en.value)
		}
	}
	return values, routes
}

// nameRune keeps to what every client accepts in a tool's name.
func nameRune(r rune) rune {
	if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
		return r
	}
	return '_'
}

// routesOf returns a list's routes as last merged. The map is never changed.
func (e *endpoint) routesOf(method string) map[string]route {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.routes[method]
}

// lookUp finds an entry, and lists again if it is not known.
func (e *endpoint) lookUp(req *request, method, name string) (route, bool) {
	if r, ok := e.routesOf(method)[name]; ok {
		return r, true
	}
	l, _ := listOf(method)
	for {
		starting := e.startingServer()
		e.mergeList(req, l)
		if r, ok := e.routesOf(method)[name]; ok || starting == nil || req.ctx.Err() != nil {
			return r, ok
		}
		ctx, cancel := context.WithDeadline(req.ctx, starting.started.Add(slowStartWait))
		err := starting.open(ctx, req)
		if cancel(); err != nil {
			return route{}, false
		}
	}
}

// slowStartWait is how long after its start a slow server is waited for by a
// request that no other server can take.
const slowStartWait = 50 * time.Second

func (e *endpoint) startingServer() *connection {
	for _, u := range e.upstreams {
		if c := u.current(); c != nil && !closed(c.opened) && time.Since(c.started) < slowStartWait {
			return c
		}
	}
	return nil
}

// resourceOwners returns the server that lists a resource or has the template
// that fits it best, and else all that have resources: a tool's result may
// link to one that is in no list.
func (e *endpoint) resourceOwners(req *request, uri string) []*upstream {
	if len(e.upstreams) == 1 {
		return e.upstreams
	}
	if r, ok := e.lookUp(req, "resources/list", uri); ok {
		return []*upstream{r.upstream}
	}
	if r, ok := e.lookUp(req, "resources/templates/list", uri); ok {
		return []*upstream{r.upstream}
	}
	var owners []*upstream
	longest := 0
	for template, r := range e.routesOf("resources/templates/list") {
		if prefix, _, _ := strings.Cut(template, "{"); len(prefix) > longest && strings.HasPrefix(uri, prefix) {
			owners, longest = []*upstream{r.upstream}, len(prefix)
		}
	}
	if owners != nil {
		return owners
	}
	for _, u := range e.upstreams {
		if c := u.current(); c.ready() && c.offers("resources") {
			owners = append(owners, u)
		}
	}
	return owners
}
