package llm

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
)

// anthropic is the Messages format.
type anthropic struct{}

func (anthropic) encode(m Model, req Request) (string, object) {
	body := object{"model": m.Name, "messages": anthropicMessages(req), "max_tokens": req.MaxTokens, "stream": true}
	if req.System != "" {
		body["system"] = req.System
	}
	var tools []object
	for _, t := range req.Tools {
		tools = append(tools, object{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
		body["tools"] = tools
	}
	if req.Schema != nil && m.Structured {
		body["output_config"] = object{"format": object{"type": "json_schema", "schema": req.Schema}}
	}
	if strings.HasSuffix(m.baseURL, "/v1") {
		return "/messages", body
	}
	return "/v1/messages", body
}

func anthropicMessages(req Request) []object {
	var messages []object
	for _, turn := range req.Messages {
		if turn.Author == "" {
			messages = append(messages, object{"role": "user", "content": turn.Text})
			continue
		}
		var blocks, results []any
		for _, thought := range turn.Thoughts {
			blocks = append(blocks, thought)
		}
		if strings.TrimSpace(turn.Text) != "" {
			blocks = append(blocks, object{"type": "text", "text": turn.Text})
		}
		for _, c := range turn.Calls {
			blocks = append(blocks, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": jsontext.Value(c.Args)})
			results = append(results, object{"type": "tool_result", "tool_use_id": c.ID, "content": c.Result, "is_error": c.Failed})
		}
		messages = append(messages, object{"role": "assistant", "content": blocks})
		if results != nil {
			messages = append(messages, object{"role": "user", "content": results})
		}
	}
	return messages
}

// anthropicBlock is a block of content, or a delta to one.
type anthropicBlock struct {
	Type        string         `json:"type"`
	Text        string         `json:"text"`
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Input       jsontext.Value `json:"input"`
	PartialJSON string         `json:"partial_json"`
	Thinking    string         `json:"thinking"`
	Signature   string         `json:"signature"`
	Data        string         `json:"data"`
	StopReason  string         `json:"stop_reason"`
}

type anthropicUsage struct {
	In  int `json:"input_tokens"`
	Out int `json:"output_tokens"`
}

func (f anthropic) decode(data []byte, a *answer) error {
	var event struct {
		Type    string         `json:"type"`
		Index   int            `json:"index"`
		Block   anthropicBlock `json:"content_block"`
		Delta   anthropicBlock `json:"delta"`
		Usage   anthropicUsage `json:"usage"`
		Message struct {
			Usage anthropicUsage `json:"usage"`
		} `json:"message"`
		Content    []anthropicBlock `json:"content"`
		StopReason string           `json:"stop_reason"`
	}
	if err := unmarshalEvent(data, &event); err != nil {
		return err
	}
	// Counts are running totals.
	a.Usage.In = max(a.Usage.In, event.Usage.In, event.Message.Usage.In)
	a.Usage.Out = max(a.Usage.Out, event.Usage.Out)
	switch event.Type {
	case "content_block_start":
		f.add(a, event.Index, event.Block)
	case "content_block_delta":
		f.add(a, event.Index, event.Delta)
	case "content_block_stop":
		return f.endBlock(a)
	case "message_stop":
		a.finished = true
	}
	for i, block := range event.Content { // a whole message, from a gateway that does not stream
		f.add(a, i, block)
		if err := f.endBlock(a); err != nil {
			return err
		}
		a.finished = true
	}
	switch event.StopReason + event.Delta.StopReason {
	case "max_tokens", "model_context_window_exceeded":
		a.Truncated = true
	case "refusal":
		return errors.New("the model refused to answer")
	}
	return nil
}

func (anthropic) add(a *answer, index int, block anthropicBlock) {
	a.say(block.Text)
	a.reasoning.WriteString(block.Thinking)
	switch block.Type {
	case "tool_use":
		call := a.startCall(index, ToolCall{ID: block.ID, Name: block.Name})
		var members object
		if json.Unmarshal(block.Input, &members) != nil || len(members) > 0 { // a stream opens with {}
			call.args.Write(block.Input)
		}
	case "input_json_delta":
		if call := a.callAt(index); call != nil {
			call.args.WriteString(block.PartialJSON)
		}
	case "thinking", "signature_delta":
		a.thought = object{"type": "thinking", "signature": block.Signature}
	case "redacted_thinking":
		a.thought = object{"type": block.Type, "data": block.Data}
	}
}

// endBlock keeps a thinking block, which must go back unchanged beside its calls.
func (anthropic) endBlock(a *answer) error {
	if a.thought == nil {
		return nil
	}
	if a.thought["type"] == "thinking" {
		a.thought["thinking"] = a.reasoning.String()
	}
	block, err := json.Marshal(a.thought, json.Deterministic(true))
	a.Thoughts, a.thought = append(a.Thoughts, block), nil
	a.reasoning.Reset()
	return err
}
