package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"memmoat/internal/api"
	"memmoat/internal/jsonstring"
	"memmoat/internal/mcp/wire"
)

// read reports a message's text to the core. Nothing in the message is left
// out: what is not among the parts given goes as JSON.
func (c *connection) read(ctx context.Context, about api.ReadRequest, m *wire.Message, rest wire.Object) (api.ReadResult, error) {
	about.Server, about.Parts = c.Name, appendProse(appendProse(about.Parts, "", rest), "", m.Extra())
	if body := m.BodyJSON(); body != nil && body.Kind() != '{' {
		about.Parts = append(about.Parts, api.Part{Text: string(body), Prose: true})
	}
	if len(about.Parts) == 0 && about.Kind == api.FromListing {
		return api.ReadResult{}, nil
	}
	result, err := api.Read.Do(ctx, c.endpoint.core, about)
	if err != nil {
		return result, c.blame(fmt.Errorf("what it sent could not be checked, so it is withheld: %w", err))
	}
	return result, nil
}

func appendProse(parts []api.Part, place string, members wire.Object) []api.Part {
	for _, m := range members {
		// Names go along with values, unless they are the protocol's own.
		switch known := slices.Contains(knownMembers, m.Name); {
		case known && m.Value.Kind() == '"':
			parts = append(parts, api.Part{Place: place + m.Name, Text: jsonstring.Text(m.Value), Prose: true})
		case known && (m.Value.Kind() == '{' || m.Value.Kind() == '['):
			parts = append(parts, api.Part{Place: place + m.Name, Text: string(m.Value), Prose: true})
		case !known:
			parts = append(parts, api.Part{Place: place + "*", Text: string(wire.Object{m}.JSON()), Prose: true})
		}
	}
	return parts
}

var knownMembers = []string{
	"_meta", "annotations", "blob", "capabilities", "code", "completion", "content", "contents", "data", "description",
	"inputRequests", "instructions", "isError", "message", "messages", "mimeType", "progress", "prompts",
	"resourceTemplates", "resources", "serverInfo", "structuredContent", "text", "total", "ttlMs", "type", "uri",
}

// screen judges a server's response to sent, and returns what the client gets.
func (c *connection) screen(ctx context.Context, sent, response *wire.Message, listings int) (*wire.Message, error) {
	about, rest := api.ReadRequest{Kind: api.FromContent, Target: sent.Method}, response.Body
	_, listing := listOf(sent.Method)
	switch sent.Method {
	case "tasks/result", "tasks/get":
		origin := c.task(sent)
		if origin == nil {
			origin = &call{tool: &tool{}}
		}
		return c.screenResult(ctx, origin, response)
	case "tools/list":
		if !response.IsError() {
			var err error
			if response, err = c.screenTools(ctx, response, listings); err != nil {
				return nil, err
			}
			rest = response.Body.Without("tools")
		}
	case "resources/read":
		about.Target = sent.Body.Text("uri")
	case "prompts/get":
		about.Target = "prompt " + sent.Body.Text("name")
	case "initialize", "server/discover":
		var err error
		if response, err = c.screenInstructions(ctx, response); err != nil {
			return nil, err
		}
		listing, rest = true, rest.Without("instructions")
	case "ping", "completion/complete", "logging/setLevel", "resources/subscribe", "resources/unsubscribe", "subscriptions/listen":
		listing = true
	default:
		listing = listing || response.IsError() // as when a client probes for a method
	}
	if listing {
		about.Kind = api.FromListing
	}
	result, err := c.read(ctx, about, response, rest)
	if err != nil {
		return nil, err
	}
	if response = c.attributeInputs(response); result.Warning == "" {
		return response, nil
	}
	return warn(sent.Method, response, result), nil
}

// screenInstructions judges the text that clients put in the system prompt.
func (c *connection) screenInstructions(ctx context.Context, greeting *wire.Message) (*wire.Message, error) {
	instructions := greeting.Body.Get("instructions")
	if instructions == nil {
		return greeting, nil
	}
	result, err := c.read(ctx, api.ReadRequest{Kind: api.FromInstructions}, greeting, wire.Object{{Name: "instructions", Value: instructions}})
	if result.Withhold {
		greeting = greeting.With("instructions", wire.Quote(result.Warning))
	}
	return greeting, err
}

// screenResult judges a tool's result, or a task's state that may hold one.
func (c *connection) screenResult(ctx context.Context, origin *call, response *wire.Message) (*wire.Message, error) {
	about := api.ReadRequest{ToolRef: origin.ref(), Kind: api.FromTool, Arguments: origin.arguments}
	body, rest, blocks := response.Body, response.Body, response.Blocks()
	inner := body.Open("result")
	nested := inner != nil && body.Get("taskId") != nil && !response.IsError()
	if nested {
		body, blocks, about.Parts = inner, wire.Objects(inner.Get("content")), appendProse(nil, "", rest.Without("result"))
	}
	if !response.IsError() {
		about.Parts, rest = appendResult(about.Parts, body, blocks)
	}
	result, err := c.read(ctx, about, response, rest)
	if err != nil {
		return nil, err
	}
	switch response = c.attributeInputs(response); {
	case result.Warning == "":
		return response, nil
	case response.IsError() || body.Get("content") == nil && body.Get("structuredContent") == nil:
		return warn("tools/call", response, result), nil
	case nested && !result.Withhold:
		return response.With("result", warnResult(body, origin.tool.output, result.Warning).JSON()), nil
	case nested:
		return warn("tasks/get", response, result), nil
	case result.Withhold:
		return wire.Result(response.ID, append(textResult(result.Warning, true), wire.Member{Name: "resultType", Value: wire.Quote("complete")})), nil
	}
	return response.WithBody(warnResult(body, origin.tool.output, result.Warning)), nil
}

// appendResult adds what a tool returned as its own words, which alone can
// hold records, and returns the members that remain.
func appendResult(parts []api.Part, body wire.Object, blocks []wire.Object) ([]api.Part, wire.Object) {
	failed := body.Get("isError").Kind() == 't'
	if blocks != nil {
		for i, block := range blocks {
			place := "content[" + strconv.Itoa(i) + "]."
			if text := block.Get("text"); text.Kind() == '"' && block.Text("type") == "text" {
				parts = append(parts, api.Part{Place: place + "text", Text: jsonstring.Text(text), Prose: failed})
				block = block.Without("type", "text")
			}
			parts = appendProse(parts, place, block)
		}
		body = body.Without("content")
	}
	if structured := body.Get("structuredContent"); structured != nil {
		parts = append(parts, api.Part{Place: api.StructuredPlace, Text: string(structured), Prose: failed})
		body = body.Without("structuredContent")
	}
	return parts, body
}

// screenNotice judges a server's notification. It returns nil to drop it.
func (c *connection) screenNotice(m *wire.Message) *wire.Message {
	about := api.ReadRequest{Kind: api.FromListing, Target: "notification"}
	if m.Body.Get("result") != nil { // a task's outcome
		about.Kind = api.FromContent
	}
	result, err := c.read(c.endpoint.ctx, about, m, withMethod(m))
	switch {
	case err != nil:
		c.endpoint.logf("%v", err)
		return nil
	case result.Withhold:
		return nil
	case result.Warning != "":
		return warn(m.Method, m, result)
	}
	return m
}

// screenQuestion judges a server's request to the client.
func (c *connection) screenQuestion(ctx context.Context, m *wire.Message) (*wire.Message, error) {
	about := api.ReadRequest{Kind: api.FromContent, Target: "request"}
	if m.Method == "ping" || m.Method == "roots/list" {
		about.Kind = api.FromListing
	}
	result, err := c.read(ctx, about, m, withMethod(m))
	if err != nil {
		return nil, err
	} else if result.Withhold {
		return nil, errors.New("the request is withheld")
	}
	if params, changed := c.attribute(m.Body); changed {
		m = m.WithBody(params)
	}
	if result.Warning != "" {
		m = warn(m.Method, m, result)
	}
	return m, nil
}

// withMethod returns a message's params and method: a server chooses both.
func withMethod(m *wire.Message) wire.Object {
	return append(slices.Clip(m.Body), wire.Member{Name: "method", Value: wire.Quote(m.Method)})
}

// attributeInputs labels the questions in a stateless server's result.
func (c *connection) attributeInputs(response *wire.Message) *wire.Message {
	inputs, edited := response.Body.Open("inputRequests"), false
	for i, input := range inputs {
		question := wire.Open(input.Value)
		if params, changed := c.attribute(question.Open("params")); changed {
			inputs[i].Value, edited = question.With("params", params.JSON()).JSON(), true
		}
	}
	if edited {
		return response.With("inputRequests", inputs.JSON())
	}
	return response
}
