package mcp

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/mcp/wire"
)

// A tool is a definition that the core has seen.
type tool struct {
	digest        string
	input, output jsontext.Value // its schemas
	blocked       jsontext.Value // its definition, while the core hides it
	invalid       bool           // it could be read in two ways
}

// recheckEvery is how often the core is asked whether the person has accepted
// a blocked tool, so that it appears without a restart.
const recheckEvery = 2 * time.Second

func (c *connection) tool(name string) *tool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tools[name]
}

func (c *connection) listingCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.listings
}

// forgetTools makes the next call have the list judged again first.
func (c *connection) forgetTools() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listings++
	clear(c.tools)
}

// findTool returns a tool's current definition, or an empty one if the server
// lists no such tool.
func (c *connection) findTool(req *request, name string) (*tool, error) {
	l, _ := listOf("tools/list")
	for range 5 {
		if t := c.tool(name); t != nil {
			return t, nil
		}
		listings := c.listingCount()
		if _, err := c.gather(req.ctx, req, l); err != nil {
			return nil, err
		}
		if c.tool(name) == nil && listings == c.listingCount() {
			return &tool{}, nil
		}
	}
	return nil, c.blame(errors.New("its tools keep changing"))
}

// screenTools takes out of a page of tools/list those that the core blocks.
// listings is the count from when the page was asked for: a page that a
// change has overtaken must not be what calls are judged by.
func (c *connection) screenTools(ctx context.Context, page *wire.Message, listings int) (*wire.Message, error) {
	all := wire.Items(page.Body.Get("tools"))
	found := make(map[string]*tool, len(all))
	var names []string
	var definitions []jsontext.Value
	for _, definition := range all {
		fields := wire.Open(definition)
		name := fields.Text("name")
		if name == "" || found[name] != nil || fields.Check("name", "description", "inputSchema", "outputSchema", "annotations") != nil {
			c.endpoint.logf("server %q: hid the tool %.64q, whose name is missing or repeated, or whose keys differ only in case", c.Name, name)
			if found[name] == nil {
				found[name] = &tool{invalid: true}
			}
			continue
		}
		found[name] = &tool{input: fields.Get("inputSchema"), output: fields.Get("outputSchema")}
		names, definitions = append(names, name), append(definitions, definition)
	}
	states, err := c.judgeTools(ctx, definitions)
	if err != nil {
		return nil, err
	}
	var shown []jsontext.Value
	for i, state := range states {
		t := found[names[i]]
		if t.digest = state.Digest; !state.Blocked {
			shown = append(shown, definitions[i])
			continue
		}
		t.blocked = definitions[i]
		c.endpoint.logf("server %q: hid the tool %.64q: %s", c.Name, names[i], state.Reason)
		c.rechecking.Do(func() { go c.recheck() })
	}
	c.mu.Lock()
	if c.listings == listings {
		maps.Copy(c.tools, found)
	}
	c.mu.Unlock()
	if len(shown) == len(all) && page.Body.Get("tools").Kind() == '[' {
		return page, nil
	}
	return page.With("tools", wire.Array(shown)), nil
}

func (c *connection) judgeTools(ctx context.Context, definitions []jsontext.Value) ([]api.ToolState, error) {
	if len(definitions) == 0 {
		return nil, nil
	}
	result, err := api.Tools.Do(ctx, c.endpoint.core, api.ToolsRequest{Server: c.Name, Tools: definitions})
	if err == nil && len(result.Tools) != len(definitions) {
		err = errors.New("the core left some out")
	}
	if err != nil {
		return nil, c.blame(fmt.Errorf("its tools could not be checked: %w", err))
	}
	return result.Tools, nil
}

// recheck tells the client when the person has accepted a blocked tool.
func (c *connection) recheck() {
	for range time.Tick(recheckEvery) {
		if c.current() != c {
			return
		}
		var blocked []jsontext.Value
		c.mu.Lock()
		for _, t := range c.tools {
			if t.blocked != nil {
				blocked = append(blocked, t.blocked)
			}
		}
		c.mu.Unlock()
		states, _ := c.judgeTools(c.endpoint.ctx, blocked) // they stay hidden
		if slices.ContainsFunc(states, func(s api.ToolState) bool { return !s.Blocked }) {
			c.forgetTools()
			c.endpoint.announce(wire.Request(nil, "notifications/tools/list_changed", nil))
		}
	}
}
