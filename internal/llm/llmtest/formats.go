package llmtest

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
)

// The scripted model always thinks before a call, and wants the thought back.
const thought, signature = "let me look", "c2lnbmVk"

func readOpenAI(c *checker) Prompt {
	var req struct {
		Model    string `json:"model"`
		Messages []struct {
			Role      string `json:"role"`
			Content   string `json:"content"`
			Reasoning string `json:"reasoning_content"`
			CallID    string `json:"tool_call_id"`
			Calls     []struct {
				ID       string            `json:"id"`
				Type     string            `json:"type"`
				Function map[string]string `json:"function"`
			} `json:"tool_calls"`
		} `json:"messages"`
		Tools []struct {
			Type     string `json:"type"`
			Function struct {
				Name        string `json:"name"`
				Description string `json:"description"`
				Parameters  object `json:"parameters"`
			} `json:"function"`
		} `json:"tools"`
		Format struct {
			Type   string `json:"type"`
			Schema object `json:"json_schema"`
		} `json:"response_format"`
		MaxTokens        int    `json:"max_tokens"`
		CompletionTokens int    `json:"max_completion_tokens"`
		Effort           string `json:"reasoning_effort"`
		Stream           bool   `json:"stream"`
		StreamOptions    object `json:"stream_options"`
	}
	c.decode(&req)
	c.need(c.request.URL.Path == "/chat/completions", "no such path")
	c.need(c.request.Header.Get("Authorization") == "Bearer "+Key, "bad key")
	c.need(req.Tools == nil || len(req.Tools) > 0, "tools may not be empty")
	p := Prompt{JSON: req.Format.Type != "", MaxTokens: req.MaxTokens + req.CompletionTokens}
	var open []string
	previous := ""
	for _, m := range req.Messages {
		if m.Role == "tool" {
			c.need(len(open) > 0 && open[0] == m.CallID, "a tool message must answer a call")
			open = open[min(1, len(open)):]
		} else {
			c.need(len(open) == 0, "a call has no answer")
		}
		for _, call := range m.Calls {
			open = append(open, call.ID)
			c.need(c.provider != "mistral" || matches(`[a-zA-Z0-9]{9}`, call.ID), "a call's id must be 9 letters and digits")
			c.need(c.provider != "deepseek" || m.Reasoning == thought, "reasoning_content must be passed back")
		}
		c.need(c.provider != "mistral" || previous != "tool" || m.Role != "user", "role user after role tool")
		c.need(c.provider == "deepseek" || m.Reasoning == "", "reasoning_content is unsupported")
		if previous = m.Role; m.Role == "system" {
			p.System = m.Content
		} else {
			p.Turns = append(p.Turns, m.Content)
		}
	}
	c.need(len(open) == 0, "a call has no answer")
	for _, tool := range req.Tools {
		p.Tools = append(p.Tools, tool.Function.Name)
		c.needObjectSchema(tool.Function.Parameters)
	}
	schema, _ := req.Format.Schema["schema"].(object)
	c.needStrict(schema)
	c.need(req.Format.Type != "json_object" || strings.Contains(p.All(), "JSON"), "JSON mode needs the word JSON")
	switch c.provider {
	case "openai":
		c.need(req.MaxTokens == 0 || !matches(`(o\d|gpt-[5-9]).*`, req.Model), "use max_completion_tokens")
		c.need(req.Tools == nil || !matches(`gpt-5\.6.*`, req.Model) || req.Effort == "none", "tools need reasoning_effort none")
		c.need(req.Effort == "" || matches(`gpt-(5\.|[6-9]).*`, req.Model), "reasoning_effort none is unsupported")
	case "mistral":
		c.need(req.CompletionTokens == 0 && req.StreamOptions == nil, "extra inputs are not permitted")
	case "deepseek", "groq":
		c.need(req.Format.Type != "json_schema", "this model does not support json_schema")
	}
	return p
}

func writeOpenAI(c *checker, a Answer, send func(any)) {
	delta := func(d object) { send(object{"choices": []object{{"delta": d, "finish_reason": nil}}, "usage": nil}) }
	delta(object{"role": "assistant", "content": nil})
	if c.provider == "deepseek" {
		delta(object{"reasoning_content": thought})
	}
	for _, piece := range pieces(a.Text) {
		delta(object{"content": piece})
	}
	for i, call := range a.Calls {
		id := fmt.Sprintf("call_%d_%d", len(c.body), i)
		if c.provider == "mistral" {
			id = fmt.Sprintf("%08d%d", len(c.body), i)
		}
		delta(object{"tool_calls": []object{{"index": i, "id": id, "function": object{"name": call.Name}}}})
		for _, piece := range pieces(call.Args) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	send(object{"choices": []object{{"delta": object{}, "finish_reason": "stop"}}})
	if c.provider == "mistral" || strings.Contains(string(c.body), `"include_usage":true`) {
		send(object{"choices": []object{}, "usage": object{"prompt_tokens": Usage.In, "completion_tokens": Usage.Out}})
	}
	send("[DONE]")
}

func readAnthropic(c *checker) Prompt {
	var req struct {
		Model    string `json:"model"`
		System   string `json:"system"`
		Messages []struct {
			Role    string         `json:"role"`
			Content jsontext.Value `json:"content"`
		} `json:"messages"`
		Tools []struct {
			Name        string `json:"name"`
			Description string `json:"description"`
			Schema      object `json:"input_schema"`
		} `json:"tools"`
		Output    map[string]object `json:"output_config"`
		MaxTokens int               `json:"max_tokens"`
		Stream    bool              `json:"stream"`
	}
	c.decode(&req)
	c.need(c.request.URL.Path == "/v1/messages", "no such path")
	c.need(c.request.Header.Get("X-Api-Key") == Key, "bad key")
	c.need(c.request.Header.Get("Anthropic-Version") == "2023-06-01", "anthropic-version is required")
	c.need(req.MaxTokens > 0, "max_tokens is required")
	c.need(c.provider == "anthropic" || req.Output == nil, "output_config is unsupported")
	schema, _ := req.Output["format"]["schema"].(object)
	c.needStrict(schema)
	p := Prompt{System: req.System, JSON: req.Output != nil, MaxTokens: req.MaxTokens}
	var open []any
	for i, m := range req.Messages {
		c.need(m.Role == "user" || m.Role == "assistant" && i > 0, "bad role "+m.Role)
		var text string
		var blocks []object
		if json.Unmarshal(m.Content, &blocks) != nil && json.Unmarshal(m.Content, &text) == nil {
			blocks = []object{{"type": "text", "text": text}}
		}
		c.need(len(blocks) > 0, "content may not be empty")
		var calls, results []any
		for _, b := range blocks {
			switch b["type"] {
			case "text":
				c.need(strings.TrimSpace(fmt.Sprint(b["text"])) != "", "text may not be blank")
				p.Turns = append(p.Turns, fmt.Sprint(b["text"]))
			case "tool_use":
				_, isObject := b["input"].(object)
				c.need(isObject && matches(`[a-zA-Z0-9_-]+`, fmt.Sprint(b["id"])), "bad tool_use")
				own := strings.HasPrefix(fmt.Sprint(b["id"]), "toolu_")
				c.need(!own || blocks[0]["thinking"] == thought && blocks[0]["signature"] == signature, "thinking must be passed back")
				calls = append(calls, b["id"])
			case "tool_result":
				results = append(results, b["tool_use_id"])
				p.Turns = append(p.Turns, fmt.Sprint(b["content"]))
			}
		}
		c.need(slices.Equal(open, results), "every tool_use needs its tool_result in the next message")
		open = calls
	}
	for _, tool := range req.Tools {
		p.Tools = append(p.Tools, tool.Name)
		c.needObjectSchema(tool.Schema)
	}
	return p
}

func writeAnthropic(c *checker, a Answer, send func(any)) {
	send(object{"type": "message_start", "message": object{"content": []object{}, "usage": object{"input_tokens": Usage.In, "output_tokens": 1}}})
	send(object{"type": "ping"})
	index := 0
	block := func(start object, kind, member, text string, more ...object) {
		send(object{"type": "content_block_start", "index": index, "content_block": start})
		for _, piece := range pieces(text) {
			send(object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, member: piece}})
		}
		for _, delta := range more {
			send(object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		send(object{"type": "content_block_stop", "index": index})
		index++
	}
	block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", thought, object{"type": "signature_delta", "signature": signature})
	block(object{"type": "text", "text": ""}, "text_delta", "text", a.Text)
	for i, call := range a.Calls {
		start := object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", len(c.body), i), "name": call.Name, "input": object{}}
		block(start, "input_json_delta", "partial_json", call.Args)
	}
	send(object{"type": "message_delta", "delta": object{"stop_reason": "end_turn"}, "usage": object{"output_tokens": Usage.Out}})
	send(object{"type": "message_stop"})
}

type geminiContent struct {
	Role  string `json:"role"`
	Parts []struct {
		Text      string `json:"text"`
		Call      object `json:"functionCall"`
		Response  object `json:"functionResponse"`
		Signature string `json:"thoughtSignature"`
	} `json:"parts"`
}

func readGemini(c *checker) Prompt {
	var req struct {
		System   geminiContent   `json:"systemInstruction"`
		Contents []geminiContent `json:"contents"`
		Tools    []struct {
			Functions []struct {
				Name        string `json:"name"`
				Description string `json:"description"`
				Schema      object `json:"parametersJsonSchema"`
			} `json:"functionDeclarations"`
		} `json:"tools"`
		Generation struct {
			MaxTokens int    `json:"maxOutputTokens"`
			Type      string `json:"responseMimeType"`
			Schema    object `json:"responseJsonSchema"`
		} `json:"generationConfig"`
	}
	c.decode(&req)
	c.need(matches(`/models/[^/]+:streamGenerateContent\?alt=sse`, c.request.RequestURI), "no such path")
	c.need(c.request.Header.Get("X-Goog-Api-Key") == Key, "bad key")
	c.need(req.Generation.Schema == nil || req.Generation.Type == "application/json", "a schema needs a JSON MIME type")
	p := Prompt{JSON: req.Generation.Schema != nil, MaxTokens: req.Generation.MaxTokens}
	for _, part := range req.System.Parts {
		p.System += part.Text
	}
	var open []any
	for _, content := range req.Contents {
		c.need((content.Role == "user" || content.Role == "model") && len(content.Parts) > 0, "bad role, or no parts")
		var calls, results []any
		for _, part := range content.Parts {
			switch {
			case part.Call != nil:
				c.need(len(calls) > 0 || part.Signature == signature || part.Signature == "skip_thought_signature_validator", "missing thought signature")
				calls = append(calls, part.Call["name"])
			case part.Response != nil:
				response, isObject := part.Response["response"].(object)
				c.need(isObject, "a response must be an object")
				results = append(results, part.Response["name"])
				for _, value := range response {
					p.Turns = append(p.Turns, fmt.Sprint(value))
				}
			default:
				c.need(part.Text != "", "text may not be empty")
				p.Turns = append(p.Turns, part.Text)
			}
		}
		c.need(slices.Equal(open, results), "a turn of responses must match the turn of calls")
		open = calls
	}
	for _, tool := range req.Tools {
		for _, function := range tool.Functions {
			p.Tools = append(p.Tools, function.Name)
			c.needObjectSchema(function.Schema)
		}
	}
	return p
}

func writeGemini(_ *checker, a Answer, send func(any)) {
	part := func(p object) {
		send(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{p}}}}})
	}
	part(object{"text": thought, "thought": true})
	for _, piece := range pieces(a.Text) {
		part(object{"text": piece})
	}
	for i, call := range a.Calls {
		p := object{"functionCall": object{"name": call.Name, "args": jsontext.Value(call.Args)}}
		if i == 0 {
			p["thoughtSignature"] = signature
		}
		part(p)
	}
	usage := object{"promptTokenCount": Usage.In, "candidatesTokenCount": Usage.Out - 5, "thoughtsTokenCount": 5}
	send(object{"candidates": []object{{"finishReason": "STOP"}}, "usageMetadata": usage})
}
