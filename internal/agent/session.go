package agent

import (
	"cmp"
	"context"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/mcp"
)

// A Host is what agents need from the program around them.
type Host struct {
	// Connect reaches the core as caller.
	Connect func(api.Caller) api.Conn
	// Caller is the program that started memmoat, which may itself be an agent.
	Caller api.Caller
	// MCP says which servers to start behind the firewall, and how to ask the person.
	MCP mcp.Options
}

// A Session is the firewall's record of one model's context.
type Session struct {
	host Host
	name string
	id   string
	// conn may report prompts. Tools never get it.
	conn api.Conn
	// starter is the tainted session, if any, whose shell started memmoat.
	starter string
}

// Open starts the session of that name. memmoat builds the whole context
// itself, so it sees every input. No session here can approve.
func (h Host) Open(ctx context.Context, name string) (*Session, error) {
	return h.open(ctx, name, false)
}

// open also rejoins a session. One that the core has forgotten counts as tainted.
func (h Host) open(ctx context.Context, name string, resumed bool) (*Session, error) {
	starter, err := api.Status.Do(ctx, h.Connect(h.Caller), api.Empty{})
	if err != nil {
		return nil, err
	}
	s := &Session{host: h, name: "run:" + name}
	s.conn = s.connect(api.HostScopes)
	session, err := api.Host.Do(ctx, s.conn, api.HostRequest{Conversation: s.name, Client: "memmoat", Resumed: resumed})
	if s.id = session.ID; err == nil && starter.Session.Tainted {
		s.starter = starter.Session.ID
		_, err = api.Inherit.Do(ctx, s.conn, api.InheritRequest{Sessions: []string{s.starter}})
	}
	return s, err
}

func (s *Session) connect(scopes api.Scopes) api.Conn {
	caller := s.host.Caller
	caller.Session, caller.Client, caller.Scopes, caller.Person = s.name, "memmoat", scopes, false
	return s.host.Connect(caller)
}

// Conn returns the session's connection, with an agent's scopes.
func (s *Session) Conn() api.Conn { return s.connect(api.AgentScopes) }

// Prompt reports what the person asked. If a tainted agent started memmoat, the
// words are that agent's, and vouch for nothing.
func (s *Session) Prompt(ctx context.Context, text string) error {
	if s.starter != "" {
		_, err := s.Read(ctx, "the agent that started memmoat", text)
		return err
	}
	_, err := api.Prompt.Do(ctx, s.conn, api.PromptRequest{Conversation: s.name, Text: text})
	return err
}

// Read reports untrusted text, and returns it fenced for the model.
func (s *Session) Read(ctx context.Context, origin, text string) (string, error) {
	read, err := api.Read.Do(ctx, s.conn, api.ReadRequest{Kind: api.FromContent, Target: origin, Parts: []api.Part{{Text: text}}})
	switch {
	case err != nil:
		return "", err
	case read.Withhold:
		return read.Warning + "\n", nil
	case read.Flagged:
		return read.Warning + "\n" + fence.Document(origin, text), nil
	}
	return fence.Document(origin, text), nil
}

// Receive takes text that another session wrote, along with that session's
// taint, and returns it fenced for the model.
func (s *Session) Receive(ctx context.Context, from *Session, origin, text string) (string, error) {
	if _, err := api.Inherit.Do(ctx, s.conn, api.InheritRequest{Sessions: []string{from.id}}); err != nil {
		return "", err
	}
	status, err := from.Status(ctx)
	if err != nil || !status.Session.Tainted {
		return fence.Document(origin, text), err
	}
	return s.Read(ctx, origin, text)
}

// Status returns the session's taint and held calls.
func (s *Session) Status(ctx context.Context) (api.StatusResult, error) {
	return api.Status.Do(ctx, s.conn, api.Empty{})
}

// Trust returns the label of whatever the session's model writes now.
func (s *Session) Trust(ctx context.Context) (api.Trust, error) {
	label, err := api.Write.Do(ctx, s.conn, api.WriteRequest{What: "answer"})
	return cmp.Or(label.Trust, api.TrustNone), err
}
