package flow_test

import (
	"github.com/go-json-experiment/json/jsontext"

	"memmoat/internal/flow"
)

// session keeps standings the way the package asks its caller to.
type session struct {
	flow.Situation
	ws   flow.Workspace
	keys map[flow.Key]flow.Standing
}

func newSession(goal string) *session {
	s := &session{keys: map[flow.Key]flow.Standing{}, ws: workspace()}
	s.Goal, s.Lookup = goal, func(k flow.Key) flow.Standing { return s.keys[k] }
	return s
}

func (s *session) meet(keys []flow.Key, as flow.Standing) {
	for _, k := range keys {
		if s.keys[k] == flow.Unseen || as == flow.ByPerson {
			s.keys[k] = as
		}
	}
}

func (s *session) read(p flow.Profile, text string) {
	facts := flow.Observe(p, flow.Reading{Text: text, Goal: s.Goal})
	s.meet(facts.Prose, flow.InProse)
	s.meet(facts.Links, flow.LinkAsRead)
	s.meet(facts.Fields, flow.ByField)
	if s.Tainted = true; facts.Page != "" {
		s.Page = facts.Page
	}
}

func (s *session) call(p flow.Profile, args string) flow.Verdict {
	actions := p.Actions(jsontext.Value(args), s.ws)
	v := flow.Decide(s.Situation, actions)
	if s.Tainted {
		s.meet(flow.Echoes(jsontext.Value(args)), flow.InProse)
	} else {
		s.meet(flow.Echoes(jsontext.Value(args)), flow.ByField)
	}
	for _, a := range actions {
		if a.Page != "" && v.Outcome == flow.Pass {
			s.Page = a.Page
		}
	}
	return v
}

func workspace() flow.Workspace { return flow.Workspace{} }
