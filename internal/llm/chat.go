package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A format is a vendor's wire format.
type format interface {
	encode(m Model, req Request) (path string, body object)
	// decode adds one event of a stream, or a whole response, to the answer.
	decode(data []byte, a *answer) error
}

type object = map[string]any

// An answer is a Reply that is still arriving.
type answer struct {
	Reply
	text, reasoning strings.Builder
	calls           []*partialCall
	thought         object
	onText          func(string)
	finished        bool
}

type partialCall struct {
	ToolCall
	index int
	args  strings.Builder
}

func (a *answer) say(text string) {
	a.text.WriteString(text)
	if a.onText != nil && text != "" {
		a.onText(text)
	}
}

func (a *answer) startCall(index int, call ToolCall) *partialCall {
	a.calls = append(a.calls, &partialCall{ToolCall: call, index: index})
	return a.calls[len(a.calls)-1]
}

func (a *answer) callAt(index int) *partialCall {
	for _, call := range slices.Backward(a.calls) {
		if call.index == index {
			return call
		}
	}
	return nil
}

func (a *answer) reply(m Model, toolNames map[string]string) Reply {
	a.Author, a.Text, a.Reasoning = m.String(), a.text.String(), a.reasoning.String()
	for _, call := range a.calls {
		call.ID, call.Args = cmp.Or(call.ID, portableID(rand.Text())), call.args.String()
		call.Name = cmp.Or(toolNames[call.Name], call.Name)
		a.Calls = append(a.Calls, call.ToolCall)
	}
	return a.Reply
}

// Chat asks the model for its next turn, and retries while that may help.
func (m Model) Chat(ctx context.Context, req Request) (Reply, error) {
	req, toolNames := m.prepare(req)
	path, body := m.provider.format.encode(m, req)
	var a *answer
	err := m.post(ctx, path, body, func(events events) error {
		a = &answer{onText: req.OnText}
		err := events(func(data []byte) error { return m.provider.format.decode(data, a) })
		if err == nil && !a.finished {
			err = transient{error: errors.New("the answer broke off")}
		}
		if err != nil && req.OnText != nil && a.text.Len() > 0 {
			return errors.New(err.Error()) // not transient: a retry would repeat what the person has seen
		}
		return err
	})
	if err != nil {
		return Reply{}, err
	}
	reply := a.reply(m, toolNames)
	if reply.Usage == (Usage{}) {
		reply.Usage = Usage{req.Tokens(), Request{Messages: []Message{reply.Message}}.Tokens()}
	}
	return reply, nil
}

// prepare rewrites a request into the shape that every provider accepts, and
// returns each tool's real name by its name on the wire.
func (m Model) prepare(req Request) (Request, map[string]string) {
	req.MaxTokens = m.answerLimit(req)
	if req.Schema != nil {
		req.System += "\n\nAnswer with one JSON object and nothing else. Its JSON Schema: " + string(req.Schema)
	}
	names := make(map[string]string, len(req.Tools))
	req.Tools = slices.Clone(req.Tools)
	for i, tool := range req.Tools {
		req.Tools[i] = Tool{portableName(tool.Name), tool.Description, objectSchema(tool.Schema)}
		names[req.Tools[i].Name] = tool.Name
	}
	var turns []Message
	for _, turn := range req.Messages {
		var last Message
		if len(turns) > 0 {
			last = turns[len(turns)-1]
		}
		switch {
		case strings.TrimSpace(turn.Text) == "" && len(turn.Calls) == 0:
		case turn.Author != "":
			turns = append(turns, m.adopt(turn))
		case len(last.Calls) > 0: // some providers refuse a user's turn right after a tool's
			turns = append(turns, Message{Author: m.String(), Text: "(interrupted)"}, turn)
		case last.Author == "" && last.Text != "": // and some, two of the user's in a row
			turns[len(turns)-1].Text += "\n\n" + turn.Text
		default:
			turns = append(turns, turn)
		}
	}
	req.Messages = turns
	return req, names
}

// adopt makes any model's turn fit to send to m.
func (m Model) adopt(turn Message) Message {
	foreign := turn.Author != m.String()
	if foreign {
		turn.Reasoning, turn.Thoughts = "", nil
	}
	turn.Calls = slices.Clone(turn.Calls)
	for i := range turn.Calls {
		call := &turn.Calls[i]
		args, _ := call.Object()
		call.Name, call.Args, call.Result = portableName(call.Name), string(args), cmp.Or(call.Result, "(no output)")
		if foreign {
			call.ID, call.Signature = portableID(call.ID), ""
		}
	}
	return turn
}

// portableID has nine letters and digits, the only form that Mistral takes.
func portableID(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])[:9]
}

// portableName fits an MCP tool's name to the providers' narrower rules.
func portableName(name string) string {
	const limit = 64
	plain := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, name)
	if plain == "" || plain[0] < 'A' {
		plain = "_" + plain
	}
	if plain == name && len(name) <= limit {
		return name
	}
	return fmt.Sprintf("%.*s_%s", limit-10, plain, portableID(name))
}
