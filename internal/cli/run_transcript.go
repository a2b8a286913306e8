package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"memmoat/internal/agent"
	"memmoat/internal/api"
	"memmoat/internal/approval"
	"memmoat/internal/fence"
	"memmoat/internal/secret"
)

// progressWidth is how much of a call or a failure shows while an agent runs.
const progressWidth = 300

// A transcript keeps a run's events in its journal and shows them as they come:
// the model's words on standard output, and what it does on standard error.
type transcript struct {
	*app
	runs    agent.Runs
	journal *agent.Journal

	mu       sync.Mutex
	lineOpen bool
}

func (t *transcript) stream(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprint(t.stdout, fence.Block(text))
	t.lineOpen = !strings.HasSuffix(text, "\n")
}

func (t *transcript) endLine() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lineOpen {
		fmt.Fprintln(t.stdout)
	}
	t.lineOpen = false
}

// say tells the person of progress, in one line without credentials.
func (t *transcript) say(format string, args ...any) {
	t.endLine()
	text, _ := secret.Redact(fmt.Sprintf(format, args...))
	fmt.Fprintln(t.stderr, fence.Clip(text, progressWidth))
}

func (t *transcript) record(event agent.Event) error {
	t.endLine()
	step := ""
	if event.Step != "" {
		step = "[" + event.Step + "] "
	}
	switch {
	case event.Turn != nil:
		for _, call := range event.Turn.Calls {
			t.say("%s→ %s %s", step, call.Name, call.Args)
		}
	case event.Outcome != nil && event.Outcome.Failed:
		t.say("%s✗ %s", step, event.Outcome.Text)
	case event.Note != "":
		t.say("%s%s", step, event.Note)
	}
	return t.journal.Record(event)
}

// announceHold says that a call waits, before ask, if any, puts it to the person.
func (t *transcript) announceHold(ask approval.Asker) approval.Asker {
	return func(ctx context.Context, gate api.Gate) *api.DecideRequest {
		// If the journal has failed, the call's result will say so.
		_ = t.record(agent.Event{Note: fmt.Sprintf("Waiting up to %v for you: memmoat gate show %s", t.cfg.HoldWait.Duration, gate.ID)})
		if ask == nil {
			return nil
		}
		return ask(ctx, gate)
	}
}

func (t *transcript) footer(trust api.Trust, cost float64, held []api.Gate) {
	t.say("(session %s, trust: %s, cost: $%.4f)", t.journal.ID, trust, cost)
	for _, gate := range held {
		t.say("Held: %s: %s. See: memmoat gate show %s", gate.Tool, gate.Reason, gate.ID)
	}
}

// end closes the journal, in a state that the error, if any, overrides.
func (t *transcript) end(ctx context.Context, state agent.State, err error) error {
	t.endLine()
	switch {
	case err == nil:
		return t.journal.Close(state, "")
	case ctx.Err() != nil:
		return errors.Join(errors.New("stopped"), t.journal.Close(agent.Stopped, ""))
	}
	return errors.Join(err, t.journal.Close(agent.Failed, err.Error()))
}
