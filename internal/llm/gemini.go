package llm

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"net/url"
	"strings"
)

// gemini is the generateContent format.
type gemini struct{}

// unsignedCall is Google's stand-in signature for a call that Gemini did not write.
const unsignedCall = "skip_thought_signature_validator"

func (gemini) encode(m Model, req Request) (string, object) {
	generation := object{"maxOutputTokens": req.MaxTokens}
	body := object{"contents": geminiContents(req), "generationConfig": generation}
	if req.System != "" {
		body["systemInstruction"] = object{"parts": []object{{"text": req.System}}}
	}
	var functions []object
	for _, t := range req.Tools {
		// "parameters" would refuse most of JSON Schema.
		functions = append(functions, object{"name": t.Name, "description": t.Description, "parametersJsonSchema": t.Schema})
		body["tools"] = []object{{"functionDeclarations": functions}}
	}
	if req.Schema != nil {
		generation["responseMimeType"], generation["responseJsonSchema"] = "application/json", req.Schema
	}
	return "/models/" + url.PathEscape(strings.TrimPrefix(m.Name, "models/")) + ":streamGenerateContent?alt=sse", body
}

func geminiContents(req Request) []object {
	var contents []object
	for _, turn := range req.Messages {
		var parts, results []object
		if turn.Text != "" {
			parts = append(parts, object{"text": turn.Text})
		}
		for i, c := range turn.Calls {
			part := object{"functionCall": object{"id": c.ID, "name": c.Name, "args": jsontext.Value(c.Args)}}
			if i == 0 || c.Signature != "" { // of parallel calls, only the first must be signed
				part["thoughtSignature"] = cmp.Or(c.Signature, unsignedCall)
			}
			outcome := "output"
			if c.Failed {
				outcome = "error"
			}
			parts = append(parts, part)
			results = append(results, object{"functionResponse": object{"id": c.ID, "name": c.Name, "response": object{outcome: c.Result}}})
		}
		role := "model"
		if turn.Author == "" {
			role = "user"
		}
		contents = append(contents, object{"role": role, "parts": parts})
		if results != nil {
			contents = append(contents, object{"role": "user", "parts": results})
		}
	}
	return contents
}

type geminiPart struct {
	Text      string `json:"text"`
	Thought   bool   `json:"thought"`
	Signature string `json:"thoughtSignature"`
	Call      *struct {
		ID   string         `json:"id"`
		Name string         `json:"name"`
		Args jsontext.Value `json:"args"`
	} `json:"functionCall"`
}

func (gemini) decode(data []byte, a *answer) error {
	var chunk struct {
		Candidates []struct {
			Content struct {
				Parts []geminiPart `json:"parts"`
			} `json:"content"`
			Finish string `json:"finishReason"`
		} `json:"candidates"`
		Feedback struct {
			Block string `json:"blockReason"`
		} `json:"promptFeedback"`
		Usage struct {
			In       int `json:"promptTokenCount"`
			Out      int `json:"candidatesTokenCount"`
			Thoughts int `json:"thoughtsTokenCount"`
		} `json:"usageMetadata"`
	}
	if err := unmarshalEvent(data, &chunk); err != nil {
		return err
	}
	if chunk.Feedback.Block != "" {
		return fmt.Errorf("the provider blocked the prompt: %s", chunk.Feedback.Block)
	}
	a.Usage = Usage{max(a.Usage.In, chunk.Usage.In), max(a.Usage.Out, chunk.Usage.Out+chunk.Usage.Thoughts)}
	if len(chunk.Candidates) == 0 {
		return nil
	}
	for _, part := range chunk.Candidates[0].Content.Parts {
		if c := part.Call; c != nil {
			a.startCall(0, ToolCall{ID: c.ID, Name: c.Name, Signature: part.Signature}).args.Write(c.Args)
		} else if !part.Thought {
			a.say(part.Text)
		}
	}
	switch finish := chunk.Candidates[0].Finish; finish {
	case "":
	case "STOP", "MAX_TOKENS":
		a.finished, a.Truncated = true, finish == "MAX_TOKENS"
	default:
		return fmt.Errorf("the provider stopped the answer: %s", finish)
	}
	return nil
}
