// Package approval is what every adapter does with a held call: ask the person,
// wait a bounded time, and ask the core again.
package approval

import (
	"context"
	"fmt"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/desktop"
	"memmoat/internal/fence"
)

// An Asker puts a held call to the person. It returns nil if they gave no answer
// or cannot be reached; it need not fill in the ID.
type Asker func(ctx context.Context, gate api.Gate) *api.DecideRequest

// Dialog asks in a window on the desktop.
func Dialog(ctx context.Context, gate api.Gate) *api.DecideRequest {
	answer, _ := desktop.Ask(ctx, Question(gate)) // with no desktop, the terminal and the dashboard remain
	if answer == desktop.NoAnswer {
		return nil
	}
	return &api.DecideRequest{Approve: answer == desktop.Approve}
}

// shownArguments is how much of a call fits in a dialog.
const shownArguments = 1200

// Reason says why a call was held, and where its addresses came from.
func Reason(gate api.Gate) string {
	var text strings.Builder
	fmt.Fprintf(&text, "memmoat held a call to %s: %s.\n", fence.Line(gate.Tool), fence.Line(gate.Reason))
	for _, trail := range gate.Addresses {
		fmt.Fprintf(&text, "\n%s %s.", fence.Line(trail.Address), fence.Line(trail.Origin))
	}
	return text.String()
}

// Question is all that the person needs to know to decide.
func Question(gate api.Gate) string {
	arguments := fence.Line(gate.Arguments)
	question := Reason(gate) + "\n\nThe agent wrote: " + fence.Clip(arguments, shownArguments)
	if len(arguments) > shownArguments {
		question += "\n\nThere is more: `memmoat gate show " + gate.ID + "`"
	}
	return question
}

// A Waiter sees calls through the gate.
type Waiter struct {
	Agent  api.Conn
	Person api.Conn      // carries the answer that Ask got
	Wait   time.Duration // 0 answers "held" at once, and asks nobody
	Ask    Asker         // may be nil
}

// Call returns the verdict on a call, after waiting for the person if it is held.
// It never fails: a call that the core could not judge is held.
func (w Waiter) Call(ctx context.Context, req api.CallRequest) api.Verdict {
	verdict := Judge(ctx, w.Agent, req)
	if verdict.Gate == nil || w.Wait <= 0 {
		return verdict
	}
	switch gate := w.Await(ctx, *verdict.Gate); gate.State {
	case api.GateApproved, api.GateDenied:
		return Judge(ctx, w.Agent, req)
	case api.GateUsed:
		return api.Verdict{Decision: api.Block, Rule: "already-run",
			Message: "The person approved this call as " + gate.ID + ", and another try of it has already run. It was not run again."}
	default:
		return verdict
	}
}

// Await asks the person and returns the gate once it is decided, here or
// anywhere else, or once the wait is over.
func (w Waiter) Await(ctx context.Context, gate api.Gate) api.Gate {
	asking, stop := context.WithCancel(ctx)
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		if w.Ask == nil || w.Person == nil {
			return
		}
		if decision := w.Ask(asking, gate); decision != nil {
			decision.ID = gate.ID
			_, _ = api.Decide.Do(ctx, w.Person, *decision) // if it fails, the call stays held
		}
	}()
	latest, err := api.AwaitGate.Do(ctx, w.Agent, api.AwaitRequest{ID: gate.ID, Milliseconds: w.Wait.Milliseconds()})
	stop()
	<-asked // a dialog must not outlive its call
	if err != nil {
		return gate
	}
	return latest
}

// Judge asks the core once, and turns a failure into a hold.
func Judge(ctx context.Context, agent api.Conn, req api.CallRequest) api.Verdict {
	verdict, err := api.Call.Do(ctx, agent, req)
	if err != nil {
		return Unjudged(err)
	}
	return verdict
}

// Unjudged is the verdict on a call when the core failed.
func Unjudged(err error) api.Verdict {
	return api.Verdict{Decision: api.Hold, Rule: "unjudged",
		Message: "memmoat could not judge this call, so it did not run: " + fence.Line(err.Error()) + ". Tell the person; `memmoat doctor` may help."}
}
