// Package collab has several models work on one task: a conductor plans, workers
// do the steps in parallel, a verifier checks each, and a synthesiser answers.
// Every step is a firewall session of its own that inherits the taint of its
// inputs. The same team also reviews what the firewall held, and writes briefs.
package collab

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"sync"

	"memmoat/internal/agent"
	"memmoat/internal/llm"
)

// maxAttempts bounds the tries at a plan, a step or a verdict.
const maxAttempts = 3

// A Team is the chosen models in their roles, sharing one budget.
type Team struct {
	Mode                                     llm.Mode
	Conductor, Worker, Verifier, Synthesiser llm.Model
	Budget                                   *llm.Budget

	Host agent.Host
	// Name prefixes the team's sessions, and must be new.
	Name string
	// Record hears every step's events, from several goroutines.
	Record func(agent.Event) error
}

// NewTeam casts the models, of which there must be one, within a budget in US dollars.
func NewTeam(host agent.Host, name string, models []llm.Model, budget float64) *Team {
	cast := func(role llm.Role) llm.Model {
		m, _ := llm.Cast(role, models, budget)
		return m
	}
	return &Team{
		Mode: llm.DetectMode(models), Budget: llm.NewBudget(budget),
		Conductor: cast(llm.Conductor), Worker: cast(llm.Worker), Verifier: cast(llm.Verifier), Synthesiser: cast(llm.Synthesiser),
		Host: host, Name: name, Record: func(agent.Event) error { return nil },
	}
}

func (t *Team) note(step, format string, args ...any) error {
	return t.Record(agent.Event{Step: step, Note: fmt.Sprintf(format, args...)})
}

// errUnusable marks a model that answered, but never in the form asked for.
var errUnusable = errors.New("no usable answer")

// askJSON asks until the answer is JSON that check accepts, and tells the model
// what was wrong in between.
func (t *Team) askJSON[T any](ctx context.Context, m llm.Model, req llm.Request, schema string, check func(T) error) (T, error) {
	req.Schema = jsontext.Value(schema)
	question := req.Messages[0].Text
	for attempt := 1; ; attempt++ {
		var answer T
		reply, err := t.Budget.Chat(ctx, m, req)
		if err != nil {
			return answer, err
		}
		if err = reply.Decode(&answer); err == nil {
			err = check(answer)
		}
		switch {
		case err == nil:
			return answer, nil
		case attempt == maxAttempts:
			return answer, fmt.Errorf("%w from %s: %w", errUnusable, m, err)
		}
		req.Messages = []llm.Message{{Text: fmt.Sprintf("%s\n\nAn earlier answer was refused: %v.", question, err)}}
	}
}

func required(name string, value *bool) error {
	if value == nil {
		return fmt.Errorf("%q is missing", name)
	}
	return nil
}

// schedule runs work for each node once the nodes that it needs have ended, on
// at most the mode's number of workers.
func (t *Team) schedule(nodes []Node, work func(i int)) {
	ended := map[string]chan struct{}{}
	for _, node := range nodes {
		ended[node.ID] = make(chan struct{})
	}
	workers := make(chan struct{}, t.Mode.MaxWorkers)
	var wg sync.WaitGroup
	for i, node := range nodes {
		wg.Go(func() {
			defer close(ended[node.ID])
			for _, need := range node.Needs {
				<-ended[need]
			}
			workers <- struct{}{}
			defer func() { <-workers }()
			work(i)
		})
	}
	wg.Wait()
}
