package agent

import (
	"context"
	"encoding/json/jsontext"

	"memmoat/internal/llm"
	"memmoat/internal/mcp"
)

// A Toolbox is a session's MCP servers and memmoat's own tools, behind the firewall.
type Toolbox struct {
	client *mcp.Client
	agent  Definition
}

// Tools starts the servers, and offers those of their tools that the agent may use.
func (s *Session) Tools(ctx context.Context, agent Definition) (*Toolbox, error) {
	client, err := mcp.Connect(ctx, s.Conn(), s.host.MCP)
	if err != nil {
		return nil, err
	}
	return &Toolbox{client, agent}, nil
}

// Close stops the servers.
func (t *Toolbox) Close() { t.client.Close() }

// List returns the tools on offer.
func (t *Toolbox) List(ctx context.Context) ([]llm.Tool, error) {
	all, err := t.client.Tools(ctx)
	var offered []llm.Tool
	for _, tool := range all {
		if t.agent.Offers(tool.Name) {
			offered = append(offered, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema})
		}
	}
	return offered, err
}

// call gives a protocol error to the model as a failed result, which it may mend.
func (t *Toolbox) call(ctx context.Context, name string, args jsontext.Value) (text string, failed bool, err error) {
	result, err := t.client.Call(ctx, name, args)
	if err != nil {
		return err.Error(), true, ctx.Err()
	}
	return result.Text, result.Failed, nil
}
