package mcp

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/mcp/wire"
)

// A Client uses an endpoint from within the process, under the same rules as
// any other client. It is safe for concurrent use.
type Client struct {
	// Instructions are memmoat's and the servers', for a system prompt.
	Instructions string

	endpoint *endpoint
}

// A Tool is a tool that a [Client] can call.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
}

// A Result is the text that a tool returned. A held or blocked call has failed.
type Result struct {
	Text   string
	Failed bool
}

// Connect starts the servers. The caller must close the client.
func Connect(ctx context.Context, conn api.Conn, options Options) (*Client, error) {
	c := new(Client)
	c.endpoint = newEndpoint(conn, options, c.hear)
	var greeting wire.Object
	err := c.endpoint.start()
	if err == nil {
		greeting, err = c.request(ctx, "initialize", wire.Fields{
			"protocolVersion": wire.LastStateful, "capabilities": wire.Fields{}, "clientInfo": c.endpoint.identity(),
		})
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.endpoint.notification(wire.Request(nil, "notifications/initialized", nil))
	c.Instructions = greeting.Text("instructions")
	return c, nil
}

// Close stops the servers.
func (c *Client) Close() { c.endpoint.close() }

// Tools lists the tools that the firewall lets through.
func (c *Client) Tools(ctx context.Context) ([]Tool, error) {
	result, err := c.request(ctx, "tools/list", wire.Fields{})
	if err != nil {
		return nil, err
	}
	var list []Tool
	err = json.Unmarshal(result.Get("tools"), &list, jsontext.AllowInvalidUTF8(true))
	return list, err
}

// Call calls a tool with a JSON object of arguments, or none.
func (c *Client) Call(ctx context.Context, name string, arguments jsontext.Value) (Result, error) {
	params := wire.Fields{"name": name}
	if len(arguments) > 0 {
		if !arguments.IsValid() {
			return Result{}, errors.New("the arguments are not valid JSON")
		}
		params["arguments"] = arguments
	}
	result, err := c.request(ctx, "tools/call", params)
	var texts []string
	for _, block := range wire.Objects(result.Get("content")) {
		if text := block.Text("text") + block.Open("resource").Text("text"); text != "" {
			texts = append(texts, text)
		}
	}
	if texts == nil {
		texts = []string{string(result.Get("structuredContent"))}
	}
	return Result{strings.Join(texts, "\n"), result.Get("isError").Kind() == 't'}, err
}

func (c *Client) request(ctx context.Context, method string, params wire.Fields) (wire.Object, error) {
	var response *wire.Message
	s := &stream{ctx: ctx, send: func(m *wire.Message) {
		if c.hear(m); m.Method == "" {
			response = m
		}
	}}
	c.endpoint.dispatch(wire.Request(freshID(), method, params.Object()), s)
	s.open.Wait()
	switch {
	case response == nil:
		return nil, ctx.Err()
	case response.IsError():
		return nil, errors.New(response.Body.Text("message"))
	}
	return response.Body, nil
}

// hear refuses servers' requests: this client has declared no capability.
func (c *Client) hear(m *wire.Message) {
	if m.IsRequest() {
		c.endpoint.dispatch(wire.Error(m.ID, wire.CodeMethodNotFound, "Method not found"), nil)
	}
}
