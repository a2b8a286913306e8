package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/llm"
)

// What is recalled for a prompt.
const recallLimit, recallTokens, maxQueryTokens = 5, 1000, 500

// A Chat is an agent that a person talks to, with a journal and a memory.
type Chat struct {
	Agent
	id      string
	setup   Setup
	session *Session
}

// A Report is how a turn ended.
type Report struct {
	Session string     `json:"session"`
	State   State      `json:"state"`
	Answer  string     `json:"answer"`
	Trust   api.Trust  `json:"trust"`
	Held    []api.Gate `json:"held,omitempty"`
	Cost    float64    `json:"cost"`
}

// Chat takes up a run's conversation. record hears every event, and must keep
// it in the run's journal. The caller must close the chat.
func (h Host) Chat(ctx context.Context, run Run, model llm.Model, record func(Event) error) (*Chat, error) {
	setup, history := run.Setup(), run.History()
	session, err := h.open(ctx, run.ID, len(history) > 0)
	if err != nil {
		return nil, err
	}
	return &Chat{
		id: run.ID, setup: setup, session: session,
		Model: model, Budget: llm.NewBudget(setup.Budget), System: setup.Agent.Instructions + "\n\n" + Rules,
		MaxSteps: setup.Agent.MaxSteps, History: history, Record: record,
	}, nil
}

// Close stops the chat's servers.
func (c *Chat) Close() {
	if c.Tools != nil {
		c.Tools.Close()
	}
}

// Ask adds the person's words, after the memories that they call up. With no
// words, it starts the agent on its instructions, or picks up where it stopped.
func (c *Chat) Ask(ctx context.Context, text string) error {
	text = strings.TrimSpace(text)
	if last := len(c.History) - 1; text == "" && last >= 0 {
		if c.History[last].Author == "" || len(c.History[last].Calls) > 0 {
			return nil
		}
		return c.Tell("Go on from where you stopped. If a call was held, try it again.")
	}
	if size := llm.Ask("", text).Tokens(); size > c.Model.Room() {
		return fmt.Errorf("the message has about %d tokens, and %s has room for %d", size, c.Model, c.Model.Room())
	}
	if err := c.report(ctx, text); err != nil {
		return err
	}
	query := cmp.Or(text, c.setup.Agent.Instructions)
	text = cmp.Or(text, "Begin.")
	if !c.setup.Agent.Recall {
		return c.Tell(text)
	}
	recalled, err := api.Recall.Do(ctx, c.session.Conn(), api.RecallRequest{
		Query: fence.Fit(query, maxQueryTokens), Limit: recallLimit, Budget: min(recallTokens, c.Model.Room()/4),
	})
	if err != nil {
		return err
	}
	if len(recalled.Hits) > 0 {
		text = recalled.Text + "\n" + text
	}
	return c.Tell(text)
}

// report tells the firewall of a prompt and, with the first, of the instructions.
func (c *Chat) report(ctx context.Context, text string) error {
	agent := c.setup.Agent
	switch {
	case len(c.History) > 0:
		return c.session.Prompt(ctx, text)
	case agent.Reviewed:
		return c.session.Prompt(ctx, text+"\n\n"+agent.Instructions)
	}
	if err := c.session.Prompt(ctx, text); err != nil {
		return err
	}
	_, err := c.session.Read(ctx, "the unreviewed agent file "+agent.Name, agent.Instructions)
	return err
}

// Reply has the model answer what was asked. Even with an error, the report
// holds what there is of the answer.
func (c *Chat) Reply(ctx context.Context) (Report, error) {
	report := Report{Session: c.id, State: Failed, Trust: api.TrustNone}
	var err error
	if c.Tools == nil {
		if c.Tools, err = c.session.Tools(ctx, c.setup.Agent); err != nil {
			return report, err
		}
	}
	report.Answer, err = c.Answer(ctx)
	report.Cost = c.Budget.Spent()
	status, statusErr := c.session.Status(ctx)
	if err := cmp.Or(err, statusErr); err != nil {
		return report, err
	}
	if report.State, report.Held = Done, status.Held; len(status.Held) > 0 {
		report.State = Held
	}
	report.Trust, err = c.session.Trust(ctx)
	return report, err
}
