package llm

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
)

// openAI is the Chat Completions format.
type openAI struct{}

func (openAI) encode(m Model, req Request) (string, object) {
	body := object{"model": m.Name, "messages": openAIMessages(req), "stream": true}
	if m.provider.completionTokens && isOpenAIReasoner(m.Name) {
		body["max_completion_tokens"] = req.MaxTokens
	} else {
		body["max_tokens"] = req.MaxTokens
	}
	if !m.provider.noStreamOptions {
		body["stream_options"] = object{"include_usage": true}
	}
	var tools []object
	for _, t := range req.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": t.Name, "description": t.Description, "parameters": t.Schema}})
	}
	if tools != nil {
		body["tools"] = tools
		// From GPT-5.6, this endpoint refuses tools unless reasoning is off.
		if major, minor := gptVersion(m.Name); m.provider.completionTokens && (major > 5 || major == 5 && minor >= 6) {
			body["reasoning_effort"] = "none"
		}
	}
	switch {
	case req.Schema == nil:
	case m.provider.jsonModeOnly:
		body["response_format"] = object{"type": "json_object"}
	default:
		body["response_format"] = object{"type": "json_schema", "json_schema": object{"name": "answer", "strict": true, "schema": req.Schema}}
	}
	return "/chat/completions", body
}

// isOpenAIReasoner reports whether name is of the o-series, or GPT-5 or later.
func isOpenAIReasoner(name string) bool {
	var series int
	_, err := fmt.Sscanf(baseModel(name), "o%d", &series)
	major, _ := gptVersion(name)
	return err == nil || major >= 5
}

func gptVersion(name string) (major, minor int) {
	_, _ = fmt.Sscanf(baseModel(name), "gpt-%d.%d", &major, &minor) // what is missing stays zero
	if major == 35 {                                                // Azure's spelling of 3.5
		return 3, 5
	}
	return major, minor
}

func baseModel(name string) string { return strings.TrimPrefix(strings.ToLower(name), "ft:") }

func openAIMessages(req Request) []object {
	var messages []object
	if req.System != "" {
		messages = append(messages, object{"role": "system", "content": req.System})
	}
	for _, turn := range req.Messages {
		if turn.Author == "" {
			messages = append(messages, object{"role": "user", "content": turn.Text})
			continue
		}
		message := object{"role": "assistant", "content": turn.Text}
		messages = append(messages, message)
		if turn.Reasoning != "" {
			message["reasoning_content"] = turn.Reasoning
		}
		if turn.Thoughts != nil {
			message["reasoning_details"] = wholeThoughts(turn.Thoughts)
		}
		var calls []object
		for _, c := range turn.Calls {
			calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Args}})
			messages = append(messages, object{"role": "tool", "tool_call_id": c.ID, "content": c.Result})
			message["tool_calls"] = calls
		}
	}
	return messages
}

// wholeThoughts joins the pieces in which OpenRouter streams a block of reasoning.
// The signature, which comes last, is good only for the whole text.
func wholeThoughts(pieces []jsontext.Value) (blocks []object) {
	var text strings.Builder
	for _, raw := range pieces {
		var piece object
		_ = json.Unmarshal(raw, &piece, lenient) // what is no object stays null
		last := len(blocks) - 1
		if last < 0 || piece["type"] != "reasoning.text" || blocks[last]["type"] != piece["type"] ||
			fmt.Sprint(blocks[last]["index"]) != fmt.Sprint(piece["index"]) {
			blocks, last = append(blocks, piece), last+1
			text.Reset()
		}
		if more, ok := piece["text"].(string); ok {
			text.WriteString(more)
			blocks[last]["text"] = text.String()
		}
		if signature, _ := piece["signature"].(string); signature != "" {
			blocks[last]["signature"] = signature
		}
	}
	return blocks
}

type openAIDelta struct {
	Content   jsontext.Value   `json:"content"`
	Refusal   string           `json:"refusal"`
	Reasoning string           `json:"reasoning_content"`
	Thoughts  []jsontext.Value `json:"reasoning_details"`
	Calls     []struct {
		Index    int    `json:"index"`
		ID       string `json:"id"`
		Function struct {
			Name string `json:"name"`
			Args string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

func (openAI) decode(data []byte, a *answer) error {
	if string(data) == "[DONE]" {
		a.finished = true
		return nil
	}
	var chunk struct {
		Choices []struct {
			Delta   *openAIDelta `json:"delta"`
			Message *openAIDelta `json:"message"`
			Finish  string       `json:"finish_reason"`
		} `json:"choices"`
		Usage *struct {
			In  int `json:"prompt_tokens"`
			Out int `json:"completion_tokens"`
		} `json:"usage"`
	}
	if err := unmarshalEvent(data, &chunk); err != nil {
		return err
	}
	if chunk.Usage != nil {
		a.Usage = Usage(*chunk.Usage)
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := chunk.Choices[0]
	if choice.Finish == "content_filter" {
		return errors.New("the provider's content filter stopped the answer")
	}
	a.finished = a.finished || choice.Finish != "" || choice.Message != nil
	a.Truncated = a.Truncated || choice.Finish == "length"
	delta := cmp.Or(choice.Delta, choice.Message, &openAIDelta{})
	a.say(openAIText(delta.Content) + delta.Refusal)
	a.reasoning.WriteString(delta.Reasoning)
	a.Thoughts = append(a.Thoughts, delta.Thoughts...)
	for _, part := range delta.Calls {
		// Some servers give every call index 0, and tell them apart by ID.
		call := a.callAt(part.Index)
		if call == nil || part.ID != "" && part.ID != call.ID {
			call = a.startCall(part.Index, ToolCall{ID: part.ID})
		}
		call.Name = cmp.Or(call.Name, part.Function.Name)
		call.args.WriteString(part.Function.Args)
	}
	return nil
}

// openAIText reads content, which is a string or, from Mistral, a list of parts.
func openAIText(content jsontext.Value) string {
	var text string
	var parts []struct {
		Text string `json:"text"`
	}
	if json.Unmarshal(content, &text, lenient) != nil && json.Unmarshal(content, &parts, lenient) == nil {
		for _, part := range parts {
			text += part.Text
		}
	}
	return text
}
