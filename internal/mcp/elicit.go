package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json/jsontext"

	"memmoat/internal/api"
	"memmoat/internal/approval"
	"memmoat/internal/mcp/wire"
)

const inputName = "memmoat_approval"

// An asking is a question to a stateless client that has not come back.
type asking struct {
	gate  string
	saved wire.Object // the server's own state and input, if the call had any
}

func (e *endpoint) canElicit(req *request) bool {
	modes := e.clientCapabilities(req).Open("elicitation")
	return e.Person != nil && !req.consulted && modes != nil && (len(modes) == 0 || modes.Get("form") != nil)
}

// askerFor returns the way to ask the person while a request waits: the
// client's dialog, or else the desktop's.
func (e *endpoint) askerFor(req *request) approval.Asker {
	if req.consulted {
		return nil
	} else if !e.canElicit(req) {
		return e.Ask
	}
	return func(ctx context.Context, gate api.Gate) *api.DecideRequest {
		answer, err := e.ask(ctx, req, &question{message: wire.Request(freshID(), "elicitation/create", dialog(gate).Object())})
		if err != nil || answer.IsError() {
			return nil
		}
		return decisionIn(answer.Body)
	}
}

// askStatelessly answers a stateless client's request with the question, if
// it has a dialog. No server ever sees the state, so none can imitate it.
func (e *endpoint) askStatelessly(req *request, gate api.Gate) (asked bool) {
	if req.version == "" || !e.canElicit(req) {
		return false
	}
	state, question := "memmoat-"+rand.Text(), asking{gate: gate.ID}
	for _, name := range []string{"requestState", "inputResponses"} {
		if value := req.Body.Get(name); value != nil {
			question.saved = question.saved.With(name, value)
		}
	}
	e.held.asked.put(state, question, len(req.Line))
	req.succeed(wire.Fields{
		"resultType": "input_required", "requestState": state,
		"inputRequests": wire.Fields{inputName: wire.Fields{"method": "elicitation/create", "params": dialog(gate)}},
	}.Object())
	return true
}

// takeAnswer finds the person's answer in a stateless retry, passes it to the
// core, and takes it out of the request.
func (e *endpoint) takeAnswer(req *request) bool {
	question, ok := e.held.asked.take(req.Body.Text("requestState"))
	if !ok {
		return false
	}
	if decision := decisionIn(req.Body.Open("inputResponses").Open(inputName)); decision != nil {
		decision.ID = question.gate
		if _, err := api.Decide.Do(req.ctx, e.Person, *decision); err != nil {
			e.logf("the answer for gate %s was not recorded: %v", question.gate, err)
		}
	}
	req.Message = req.WithBody(append(req.Body.Without("requestState", "inputResponses"), question.saved...))
	req.consulted = true
	return true
}

// decisionIn returns what the person chose. Closing the dialog decides nothing,
// and neither does a client that accepts forms by itself without filling them.
func decisionIn(answer wire.Object) *api.DecideRequest {
	form := answer.Open("content")
	switch action, choice := answer.Text("action"), form.Get("approve").Kind(); {
	case action == "accept" && choice == 't':
		return &api.DecideRequest{Approve: true, Reach: api.Reach(form.Text("scope"))}
	case action == "accept" && choice == 'f', action == "decline":
		return &api.DecideRequest{}
	}
	return nil
}

func dialog(gate api.Gate) wire.Fields {
	reaches := []api.Reach{api.ReachOnce, api.ReachTask, api.ReachProject}
	if len(gate.Addresses) > 0 {
		reaches = append(reaches, api.ReachAddress)
	}
	return wire.Fields{"message": approval.Question(gate), "requestedSchema": wire.Fields{
		"type": "object", "required": []string{"approve"},
		"properties": wire.Fields{
			"approve": jsontext.Value(`{"type":"boolean","title":"Let this call run"}`),
			"scope": wire.Fields{
				"type": "string", "title": "Approve for", "enum": reaches, "default": api.ReachOnce,
				"description": "once: this call. task, project: this tool. address: these addresses, always.",
			},
		},
	}}
}
