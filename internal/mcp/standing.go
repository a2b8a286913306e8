package mcp

import (
	"maps"
	"slices"
	"sync"

	"memmoat/internal/mcp/wire"
)

// maxSubscriptions bounds what is kept of one server's subscriptions.
const maxSubscriptions = 10_000

// standing is what a client has asked of a server that outlasts the request. The
// client does not learn of a restart, so memmoat asks again for it.
type standing struct {
	mu            sync.Mutex
	level         string
	subscriptions map[string]bool // by URI
}

// keep notes a request that the server has granted.
func (s *standing) keep(m *wire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m.Method {
	case "logging/setLevel":
		s.level = m.Body.Text("level")
	case "resources/unsubscribe":
		delete(s.subscriptions, m.Body.Text("uri"))
	case "resources/subscribe":
		if s.subscriptions == nil {
			s.subscriptions = map[string]bool{}
		}
		if len(s.subscriptions) < maxSubscriptions {
			s.subscriptions[m.Body.Text("uri")] = true
		}
	}
}

func (s *standing) requests(withLevel bool) (all []*wire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if withLevel && s.level != "" {
		all = append(all, wire.Request(freshID(), "logging/setLevel", wire.Fields{"level": s.level}.Object()))
	}
	for _, uri := range slices.Sorted(maps.Keys(s.subscriptions)) {
		all = append(all, wire.Request(freshID(), "resources/subscribe", wire.Fields{"uri": uri}.Object()))
	}
	return all
}

// renew repeats the standing requests, which have been judged. Their answers reach nobody.
func (c *connection) renew() {
	for _, m := range c.standing.requests(c.endpoint.Transparent || c.offers("logging")) {
		c.send(c.endpoint.ctx, nil, m, nil, func(response *wire.Message, err error) {
			if err == nil && response.IsError() {
				c.endpoint.logf("server %q refused %s after its restart", c.Name, m.Method)
			}
		})
	}
}
