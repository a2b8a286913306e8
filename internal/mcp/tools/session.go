package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
)

// ApproveAction is the tool whose approving half is the endpoint's, because
// only that can ask the person and resume the call.
const ApproveAction = "memmoat_approve_action"

// Approval is the arguments of [ApproveAction].
type Approval struct {
	GateID  string `json:"gate_id"`
	Approve *bool  `json:"approve"`
}

func sessionTools() []Tool {
	return []Tool{{
		Name:        "memmoat_status",
		Description: "Show this session: its servers and goal, the calls that are held, and what was blocked and why.",
		Schema:      `{"type":"object","properties":{}}`,
		ReadOnly:    true,
		Run:         Bind(status),
	}, {
		Name:        "memmoat_update_goal",
		Description: "Declare the task, in the person's own words. Call it first, before reading anything, so that the calls which the task needs are not held.",
		Schema:      `{"type":"object","properties":{"goal":{"type":"string","description":"The person's request, word for word."}},"required":["goal"]}`,
		Run:         Bind(updateGoal),
	}, {
		Name:        ApproveAction,
		Description: "Settle a held call. With approve=false it is dropped. With approve=true the person is asked, and the call runs if they agree or already have. Only the person can approve.",
		Schema:      `{"type":"object","properties":{"gate_id":{"type":"string","description":"From the held call's result."},"approve":{"type":"boolean"}},"required":["gate_id","approve"]}`,
		Run:         Bind(withdraw),
	}}
}

type goal struct {
	Goal string `json:"goal"`
}

func updateGoal(ctx context.Context, conn api.Conn, args goal) (string, error) {
	result, err := api.SetGoal.Do(ctx, conn, api.GoalRequest{Goal: args.Goal})
	return result.Message, err
}

func withdraw(ctx context.Context, conn api.Conn, args Approval) (string, error) {
	if args.GateID == "" || args.Approve == nil || *args.Approve {
		return "", errors.New("give gate_id, and approve as true or false")
	}
	gate, err := api.Withdraw.Do(ctx, conn, api.GateID{ID: args.GateID})
	return fmt.Sprintf("Gate %s is %s.", gate.ID, gate.State), err
}

func status(ctx context.Context, conn api.Conn, _ api.Empty) (string, error) {
	s, err := api.Status.Do(ctx, conn, api.Empty{})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(fence.Line(fmt.Sprintf(format, args...)) + "\n") }
	line("Session %s, policy %s: %s.", s.Session.ID, s.Policy, exposure(s.Session))
	if time.Now().Before(s.PausedUntil) {
		line("Paused by the person until %s.", s.PausedUntil.Format(time.RFC3339))
	}
	if s.Session.Goal != "" {
		line("Goal: %s", fence.Clip(s.Session.Goal, 300))
	}
	if len(s.Session.Servers) > 0 {
		line("Servers: %s", strings.Join(s.Session.Servers, ", "))
	}
	line("Canaries: %d planted, %d shown, %d tripped.", s.Canaries.Planted, s.Canaries.Shown, s.Canaries.Tripped)
	line("Held calls: %d", len(s.Held))
	for _, gate := range s.Held {
		line("- gate_id=%s %s (%s): %s", gate.ID, gate.Tool, gate.State, gate.Reason)
	}
	line("Blocked tools: %d", len(s.Blocked))
	for _, pin := range s.Blocked {
		line("- %s/%s is %s%s. The person can review it with `memmoat pins`.", pin.Server, fence.Clip(pin.Tool, 64), pin.State, rules(pin))
	}
	line("Latest findings, refusals and alerts: %d", len(s.Events))
	for _, event := range s.Events {
		line("- %s %s %s: %s", event.Kind, event.Subject, event.Outcome, event.Detail)
	}
	return out.String(), nil
}

func exposure(s api.Session) string {
	switch {
	case s.Flagged:
		return "it has read flagged text, so side effects are held until this task ends"
	case s.Tainted:
		return "tainted by " + s.TaintedBy
	}
	return "it has read nothing untrusted"
}

func rules(pin api.Pin) string {
	if len(pin.Findings) == 0 {
		return ""
	}
	return " (" + pin.Findings[0].Rule + ")"
}
