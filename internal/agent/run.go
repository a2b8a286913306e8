package agent

import (
	"slices"
	"time"

	"memmoat/internal/llm"
	"memmoat/internal/proc"
	"memmoat/internal/secret"
)

// An Event is one line of a run's journal.
type Event struct {
	Time time.Time `json:"time"`
	// Step names the part of a collaboration that the event belongs to.
	Step string `json:"step,omitempty"`

	// Setup and Process come together, when a process takes the run up.
	Setup   *Setup        `json:"setup,omitempty"`
	Process *proc.Process `json:"process,omitempty"`
	Turn    *llm.Message  `json:"turn,omitempty"`
	Outcome *Outcome      `json:"outcome,omitempty"`
	Note    string        `json:"note,omitempty"`
	End     State         `json:"end,omitempty"` // the process let the run go
}

// Redacted returns the event for a log: without credentials, or what is private to a model.
func (e Event) Redacted() Event {
	redact := func(text string) string {
		text, _ = secret.Redact(text)
		return text
	}
	if e.Note = redact(e.Note); e.Setup != nil {
		e.Setup = new(*e.Setup)
		e.Setup.Agent.Instructions = redact(e.Setup.Agent.Instructions)
	}
	if e.Outcome != nil {
		e.Outcome = new(*e.Outcome)
		e.Outcome.Text = redact(e.Outcome.Text)
	}
	if turn := e.Turn; turn != nil {
		e.Turn = &llm.Message{Author: turn.Author, Text: redact(turn.Text)}
		for _, call := range turn.Calls {
			e.Turn.Calls = append(e.Turn.Calls, llm.ToolCall{ID: call.ID, Name: call.Name, Args: redact(call.Args)})
		}
	}
	return e
}

// An Outcome is the result of a call of the latest turn.
type Outcome struct {
	Index  int    `json:"index"`
	Tool   string `json:"tool"`
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitzero"`
}

// A Setup is what a process needs to take a run up.
type Setup struct {
	Command string     `json:"command"` // run, chat or collab
	Agent   Definition `json:"agent"`
	Model   string     `json:"model"`
	Budget  float64    `json:"budget"`
	Dir     string     `json:"dir"`
	// Config and Client say whose MCP servers to start.
	Config string `json:"config,omitempty"`
	Client string `json:"client,omitempty"`
}

// A State is how far a run has come.
type State string

// The states of a run.
const (
	Running     State = "running"
	Done        State = "done"
	Held        State = "held" // it answered, but a call waits for the person
	Failed      State = "failed"
	Stopped     State = "stopped"
	Interrupted State = "interrupted" // its process died without a word
)

// A Run is what a journal holds.
type Run struct {
	ID     string
	Events []Event
	size   int64 // of the whole lines
}

// Setup returns what the run was last taken up with.
func (r Run) Setup() (setup Setup) {
	for _, event := range r.Events {
		if event.Setup != nil {
			setup = *event.Setup
		}
	}
	return setup
}

// History returns the conversation of a run or chat.
func (r Run) History() []llm.Message {
	var history []llm.Message
	for _, event := range r.Events {
		history = apply(history, event)
	}
	return history
}

// State also returns the run's process, if it is running.
func (r Run) State() (State, proc.Process) {
	for _, event := range slices.Backward(r.Events) {
		switch {
		case event.End != "":
			return event.End, proc.Process{}
		case event.Process != nil && event.Process.Alive():
			return Running, *event.Process
		case event.Process != nil:
			return Interrupted, proc.Process{}
		}
	}
	return Interrupted, proc.Process{}
}
