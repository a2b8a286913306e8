package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"fmt"
	"sync"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/approval"
	"memmoat/internal/jsonstring"
	"memmoat/internal/mcp/tools"
	"memmoat/internal/mcp/wire"
)

// heldCalls is what an endpoint keeps of calls that have not finished.
type heldCalls struct {
	calls  recent[*call]  // by gate id, for memmoat_approve_action to resume
	rounds recent[*call]  // that passed, and whose server wants more input
	asked  recent[asking] // by the state that a stateless client will send back
}

const (
	progressEvery = 5 * time.Second
	// answerWait is how long memmoat_approve_action waits for an open dialog.
	// Clients give up after a minute.
	answerWait = 45 * time.Second
)

// await keeps a held request waiting for the person, for a bounded time. It
// returns true if they have decided, and otherwise answers the request.
func (e *endpoint) await(req *request, verdict api.Verdict, mayWait bool) (decided bool) {
	gate := *verdict.Gate
	if mayWait && e.HoldWait > 0 {
		if e.askStatelessly(req, gate) {
			return false
		}
		gate = e.awaitDecision(req.ctx, req, gate, e.HoldWait, e.askerFor(req))
	}
	switch gate.State {
	case api.GateApproved, api.GateDenied:
		return true
	case api.GateUsed:
		req.decline(settled(gate))
	default:
		req.decline(verdict.Message)
	}
	return false
}

func settled(gate api.Gate) string {
	if gate.State == api.GateUsed {
		return fmt.Sprintf("The approval of gate %s is used: the call has run once, and was not run again.", gate.ID)
	}
	return fmt.Sprintf("Gate %s is %s, so the call has not run.", gate.ID, gate.State)
}

// awaitDecision returns the gate once it is settled or the time is up. It
// reports progress meanwhile, which also keeps clients from timing out.
func (e *endpoint) awaitDecision(ctx context.Context, req *request, gate api.Gate, wait time.Duration, ask approval.Asker) api.Gate {
	if token := req.Meta().Get("progressToken"); token != nil {
		var reporting sync.WaitGroup
		defer reporting.Wait()
		over := make(chan struct{})
		defer close(over)
		reporting.Go(func() { reportWaiting(req.stream, token, gate.ID, over) })
	}
	return approval.Waiter{Agent: e.core, Person: e.Person, Wait: wait, Ask: ask}.Await(ctx, gate)
}

func reportWaiting(s *stream, token jsontext.Value, gate string, over <-chan struct{}) {
	for step := 1; ; step++ {
		s.send(wire.Request(nil, "notifications/progress", wire.Fields{
			"progressToken": token, "progress": float64(step) / 1000, // below what the server will report
			"message": "Held by memmoat until the person decides: memmoat gate approve " + gate,
		}.Object()))
		select {
		case <-over:
			return
		case <-time.After(progressEvery):
		}
	}
}

// approveAction is memmoat_approve_action with approve=true. It approves
// nothing: it asks the person, or finds that they have decided.
func (e *endpoint) approveAction(req *request, id string) {
	gate, err := api.AwaitGate.Do(req.ctx, e.core, api.AwaitRequest{ID: id})
	if err != nil {
		req.decline("memmoat: " + err.Error())
		return
	}
	if ask := e.askerFor(req); gate.State == api.GatePending {
		if e.askStatelessly(req, gate) {
			return
		}
		if ask != nil {
			ctx, giveUp := context.WithCancel(req.ctx)
			defer giveUp()
			gate = e.awaitDecision(ctx, req, gate, answerWait, func(ctx context.Context, gate api.Gate) *api.DecideRequest {
				decision := ask(ctx, gate)
				if decision == nil && ctx.Err() == nil {
					giveUp()
				}
				return decision
			})
		}
	}
	switch c, known := e.held.calls.get(id); {
	case gate.State == api.GateApproved && known && c.name != tools.ApproveAction: // a namesake would get this request's arguments
		e.prepareAndJudge(req, c, false)
	case gate.State == api.GateApproved:
		req.succeed(textResult("The person has approved it. Call "+gate.Tool+" again with the same arguments.", false))
	case gate.State == api.GatePending:
		req.decline(fmt.Sprintf("The call is still held (gate_id=%s): only the person can approve it. "+
			"They can run `memmoat gate approve %[1]s` in a terminal, or use the dashboard. Then call this tool again.", gate.ID))
	default:
		req.decline(settled(gate))
	}
}

// roundKey identifies the retry that continues a call. Only the client can
// send one: an agent chooses a tool and its arguments, not the other params.
func roundKey(m *wire.Message, state jsontext.Value) string {
	arguments := m.Body.Get("arguments").Clone()
	_ = arguments.Format(jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true)) // there may be none
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", m.Body.Text("name"), jsonstring.Text(state), arguments))
	return string(sum[:])
}

// resume takes a stateless client's retry of a call: with the person's answer
// to memmoat, or with input for a server. That call has passed already, and an
// approval for it is used up.
func (e *endpoint) resume(req *request, name string, arguments jsontext.Value) {
	if !e.takeAnswer(req) {
		c, ok := e.held.rounds.take(roundKey(req.Message, req.Body.Get("requestState")))
		if ok && c.upstream.current() == c.conn && c.upstream.check(req.ctx) == nil {
			e.forward(req, c)
			return
		}
	}
	e.findAndCall(req, name, arguments)
}
