package firewall

import (
	"cmp"
	"context"
	"slices"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/store"
)

const (
	// pollEvery is how soon a decision made in another process is noticed.
	pollEvery = 50 * time.Millisecond
	maxAwait  = 10 * time.Minute
	maxPause  = 24 * time.Hour

	pauseSetting = "paused until"
)

func (f *Firewall) gates(ctx context.Context, caller api.Caller, req api.GatesRequest) (result api.GatesResult, err error) {
	after := time.Now()
	if req.All {
		after = time.Time{}
	}
	gates, err := f.tenant(caller).Gates(ctx, after)
	for _, gate := range gates {
		if req.All || gate.State == api.GatePending {
			result.Gates = append(result.Gates, gate.Gate)
		}
	}
	return result, err
}

// ownGate hides from an agent the gates of every session but its own.
func (f *Firewall) ownGate(ctx context.Context, caller api.Caller, id string) (store.Gate, error) {
	gate, err := f.tenant(caller).Gate(ctx, id)
	if err != nil || caller.Scopes.Has(api.ScopeApprove) {
		return gate, err
	}
	s, err := f.Session(ctx, caller, "")
	if err == nil && gate.Session != s.ID.String() {
		err = api.Errorf(api.NotFound, "call %s was held in another session: make the same call again here", gate.ID)
	}
	if err != nil {
		return store.Gate{}, err
	}
	return gate, nil
}

func (f *Firewall) awaitGate(ctx context.Context, caller api.Caller, req api.AwaitRequest) (api.Gate, error) {
	deadline := time.Now().Add(time.Duration(min(req.Milliseconds, maxAwait.Milliseconds())) * time.Millisecond)
	gate, err := f.ownGate(ctx, caller, req.ID)
	for err == nil && gate.State == api.GatePending && time.Now().Before(deadline) {
		select {
		case <-ctx.Done():
			return gate.Gate, ctx.Err()
		case <-time.After(min(pollEvery, time.Until(deadline))):
			gate, err = f.tenant(caller).Gate(ctx, req.ID)
		}
	}
	return gate.Gate, err
}

func (f *Firewall) withdraw(ctx context.Context, caller api.Caller, req api.GateID) (api.Gate, error) {
	if _, err := f.ownGate(ctx, caller, req.ID); err != nil {
		return api.Gate{}, err
	}
	return f.answer(ctx, caller, api.DecideRequest{ID: req.ID}, "withdrawn")
}

func (f *Firewall) decide(ctx context.Context, caller api.Caller, req api.DecideRequest) (api.Gate, error) {
	if req.Approve {
		return f.answer(ctx, caller, req, "approved")
	}
	return f.answer(ctx, caller, req, "denied")
}

func (f *Firewall) answer(ctx context.Context, caller api.Caller, req api.DecideRequest, outcome string) (api.Gate, error) {
	reach := cmp.Or(req.Reach, api.ReachOnce)
	gate, err := f.tenant(caller).DecideGate(ctx, req.ID, func(gate *store.Gate) ([]store.Grant, error) {
		switch {
		case gate.State == api.GateUsed:
			return nil, api.Errorf(api.Conflict, "call %s was approved and has already run", gate.ID)
		case gate.State == api.GateExpired:
			return nil, api.Errorf(api.Conflict, "call %s has expired: have the agent make it again", gate.ID)
		case !req.Approve:
			gate.State = api.GateDenied
			return nil, nil
		}
		gate.State = api.GateApproved
		return grantsFor(gate, reach)
	})
	if err != nil {
		return api.Gate{}, err
	}
	detail := gate.ID
	if req.Approve {
		detail += ", reach " + string(reach)
	}
	return gate.Gate, f.RecordNow(caller, api.Record{Kind: api.RecordDecision, Session: gate.Session, Subject: gate.Tool, Outcome: outcome, Detail: detail})
}

func (f *Firewall) pause(ctx context.Context, caller api.Caller, req api.PauseRequest) (result api.PauseResult, err error) {
	if req.Seconds < 0 || req.Seconds > int64(maxPause.Seconds()) {
		return result, api.Errorf(api.Invalid, "a pause lasts at most 24 hours; to stop holding for good, set policy = \"observe\"")
	}
	record := api.Record{Kind: api.RecordDecision, Subject: "memmoat", Outcome: "resumed"}
	if req.Seconds > 0 {
		result.Until = time.Now().Add(time.Duration(req.Seconds) * time.Second)
		record.Outcome, record.Detail = "paused", "until "+result.Until.Format(time.RFC3339)
	}
	if err := f.tenant(caller).SetSetting(ctx, pauseSetting, []byte(result.Until.Format(time.RFC3339Nano))); err != nil {
		return result, err
	}
	return result, f.RecordNow(caller, record)
}

// pausedUntil is zero unless a pause is in force. A clock set back cannot stretch one.
func (f *Firewall) pausedUntil(ctx context.Context, caller api.Caller) (time.Time, error) {
	value, err := f.tenant(caller).Setting(ctx, pauseSetting)
	until, _ := time.Parse(time.RFC3339Nano, string(value)) // zero if never set
	if left := time.Until(until); left <= 0 || left > maxPause {
		return time.Time{}, err
	}
	return until, err
}

func (f *Firewall) heldIn(ctx context.Context, caller api.Caller, s *store.Session) ([]api.Gate, error) {
	pending, err := f.gates(ctx, caller, api.GatesRequest{})
	held := slices.DeleteFunc(pending.Gates, func(g api.Gate) bool { return g.Session != s.ID.String() })
	for i := range held {
		held[i].Arguments = ""
	}
	return held, err
}
