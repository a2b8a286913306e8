package firewall

import (
	"context"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/flow"
	"memmoat/internal/secret"
	"memmoat/internal/store"
)

// maxGoal bounds the words kept for the drift check. All of a longer prompt still vouches.
const maxGoal = 8000

func goalText(text string) string {
	text, _ = secret.Redact(text)
	return fence.Clip(strings.TrimSpace(text), maxGoal)
}

// said returns the read by which the person's words vouch.
func said(source, text string) []store.Read {
	return []store.Read{{At: time.Now(), Source: source, Facts: store.Facts{Person: flow.Vouched(text)}}}
}

// Prompt takes what the person typed. It vouches, and starts a task unless it only says to go on.
func (f *Firewall) Prompt(ctx context.Context, caller api.Caller, req api.PromptRequest) (api.Session, error) {
	s, err := f.Session(ctx, caller, req.Conversation)
	if err != nil {
		return api.Session{}, err
	}
	reads := said("the person's prompt", req.Text)
	return viewOf(f.update(ctx, caller, s.ID, func(s *store.Session) []store.Read {
		if s.Task.Goal == "" || !flow.FollowUp(req.Text) {
			f.nextTask(caller, s, "the person's prompt")
		}
		s.Task.Goal = goalText(s.Task.Goal + "\n" + req.Text)
		return reads
	}))
}

func (f *Firewall) setGoal(ctx context.Context, caller api.Caller, req api.GoalRequest) (api.GoalResult, error) {
	var s *store.Session
	var err error
	switch {
	case caller.Person:
		s, err = f.named(ctx, caller, req.Session)
	case req.Session != "":
		err = api.Errorf(api.Denied, "only the person can set another session's goal")
	case strings.TrimSpace(req.Goal) == "":
		err = api.Errorf(api.Invalid, "the goal is empty: give the person's request in their own words")
	default:
		s, err = f.Session(ctx, caller, "")
	}
	if err != nil {
		return api.GoalResult{}, err
	}
	result := api.GoalResult{Session: s.ID.String()}
	if !caller.Person && f.rules().Policy == flow.Strict {
		result.Message = "The strict policy takes no goal from the agent. The person can set one with `memmoat goal`."
		return result, nil
	}
	_, err = f.update(ctx, caller, s.ID, func(s *store.Session) []store.Read {
		if why := doubt(caller, s); why != "" {
			s.Task.DeclaredGoal = goalText(req.Goal)
			result.Message = "Goal noted. It vouches for no address, because " + why + "."
			return nil
		}
		f.nextTask(caller, s, "a new goal")
		s.Task.Goal = goalText(req.Goal)
		result.Vouches, result.Message = true, "Goal set. The addresses and names in it are vouched for."
		return said("the goal", req.Goal)
	})
	return result, err
}

// doubt says why a goal might not be the person's own, if there is a reason.
func doubt(caller api.Caller, s *store.Session) string {
	switch {
	case caller.Person:
		return ""
	case s.Tainted():
		return "this session has already read untrusted text"
	case s.Hosted:
		return "memmoat sees the person's own prompts here"
	case caller.Worker:
		return "only an orchestrator speaks for an unattended agent"
	default:
		return ""
	}
}
