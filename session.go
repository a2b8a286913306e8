package memmoat

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/approval"
)

// A Session is one context of a model. It is safe for concurrent use.
type Session struct {
	memories
	id string
}

// ID is what [Moat.Resume] takes.
func (s *Session) ID() string { return s.id }

// Prompt reports what the person typed. It starts a task, and vouches for the addresses in it.
func (s *Session) Prompt(ctx context.Context, text string) error {
	_, err := api.Prompt.Do(ctx, s.conn, api.PromptRequest{Text: text})
	return err
}

// A Tool is what the model is told about a tool. memmoat works out from it what a
// call does, and takes one that it cannot place to be irreversible.
type Tool struct {
	Name        string
	Description string
	Schema      []byte // the arguments' JSON Schema, if there is one
}

// ref names the server "app", under which the config can override what a tool does.
func (t Tool) ref() (api.ToolRef, error) {
	definition, err := json.Marshal(struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Schema      jsontext.Value `json:"inputSchema,omitzero"`
	}{t.Name, t.Description, t.Schema})
	if err != nil {
		err = api.Errorf(Invalid, "the schema of tool %q is not valid JSON: %v", t.Name, err)
	}
	return api.ToolRef{Server: "app", Tool: t.Name, Definition: definition}, err
}

// A Refusal is the error of a call that must not run.
type Refusal struct {
	Message string // for the model: the reason, and what the person can do
	Gate    *Gate  // set if the call is held: once that is approved, asking again passes, once
}

func (r *Refusal) Error() string { return r.Message }

// Call asks whether a tool may run with the given JSON arguments. It may only if
// the error is nil. Call does not wait for the person: see [Session.Await].
func (s *Session) Call(ctx context.Context, tool Tool, arguments []byte) error {
	ref, err := tool.ref()
	if err != nil {
		return err
	}
	verdict := approval.Judge(ctx, s.conn, api.CallRequest{ToolRef: ref, Arguments: arguments})
	if verdict.Decision != api.Pass {
		return &Refusal{verdict.Message, verdict.Gate}
	}
	return nil
}

// Await waits at most so long for the person's decision on a held call, and
// reports whether they approved it. A blocked call has no gate, and is never approved.
func (s *Session) Await(ctx context.Context, gate *Gate, wait time.Duration) bool {
	return gate != nil && approval.Waiter{Agent: s.conn, Wait: wait}.Await(ctx, *gate).State == api.GateApproved
}

// Read reports what a tool returned, and gives the text to show the model: the
// same, after a warning if it is flagged. Return records as JSON, so that their
// fields can vouch for addresses.
func (s *Session) Read(ctx context.Context, tool Tool, arguments []byte, result string) (string, error) {
	ref, err := tool.ref()
	if err != nil {
		return "", err
	}
	return s.read(ctx, api.ReadRequest{ToolRef: ref, Arguments: arguments, Parts: []api.Part{{Text: result}}})
}

// ReadContent is [Session.Read] for text that no tool returned, such as a
// retrieved document or another agent's message. source names it in trails.
func (s *Session) ReadContent(ctx context.Context, source, text string) (string, error) {
	return s.read(ctx, api.ReadRequest{Kind: api.FromContent, Target: source, Parts: []api.Part{{Text: text}}})
}

func (s *Session) read(ctx context.Context, req api.ReadRequest) (string, error) {
	res, err := api.Read.Do(ctx, s.conn, req)
	switch {
	case err != nil:
		return "", err
	case res.Withhold:
		return res.Warning, nil
	case res.Warning != "":
		return res.Warning + "\n\n" + req.Parts[0].Text, nil
	}
	return req.Parts[0].Text, nil
}

// Run puts a tool behind [Session.Call] and [Session.Read]. The text of run's error
// counts as read too, since models are shown errors.
func (s *Session) Run(ctx context.Context, tool Tool, arguments []byte, run func() (string, error)) (string, error) {
	if err := s.Call(ctx, tool, arguments); err != nil {
		return "", err
	}
	result, failure := run()
	if failure == nil {
		return s.Read(ctx, tool, arguments, result)
	}
	shown, err := s.ReadContent(ctx, "an error of "+tool.Name, failure.Error())
	switch {
	case err != nil:
		return "", err
	case shown != failure.Error():
		return "", errors.New(shown)
	}
	return "", failure
}

// Write labels text that you will keep elsewhere and load again. Store the label's
// Text, which has no credentials, and only if it is not to be quarantined. When you
// load it, report it to [Session.ReadContent].
func (s *Session) Write(ctx context.Context, text string) (Label, error) {
	return api.Write.Do(ctx, s.conn, api.WriteRequest{Text: text})
}

// SaveCheckpoint stores a new version of the checkpoint that the snapshot names.
func (s *Session) SaveCheckpoint(ctx context.Context, snapshot Snapshot) (Receipt, error) {
	return api.SaveCheckpoint.Do(ctx, s.conn, snapshot)
}

// ResumeCheckpoint returns the latest version of a checkpoint that is not
// quarantined. The session takes on the taint that it was saved with.
func (s *Session) ResumeCheckpoint(ctx context.Context, name string) (Checkpoint, error) {
	return api.ResumeCheckpoint.Do(ctx, s.conn, api.ResumeCheckpointRequest{Name: name})
}
