package token

import (
	"cmp"
	"context"
	"strings"
	"time"

	"memmoat/internal/api"
)

const (
	jobLife    = time.Hour
	maxJobLife = 7 * 24 * time.Hour
)

// openJob issues the token last, so that no worker can get into its session first.
func (s *Service) openJob(ctx context.Context, caller api.Caller, req api.JobRequest) (api.Job, error) {
	switch {
	case strings.TrimSpace(req.Prompt) == "":
		return api.Job{}, api.Errorf(api.Invalid, "a job needs a prompt")
	case req.Seconds < 0 || req.Seconds > int64(maxJobLife.Seconds()):
		return api.Job{}, api.Errorf(api.Invalid, "a job lasts from a second to 7 days")
	}
	t, err := s.derive(ctx, caller, api.TokenRequest{
		Name: req.Name, Agent: req.Agent, Ceiling: cmp.Or(req.Ceiling, api.TrustNone), Seconds: cmp.Or(req.Seconds, int64(jobLife.Seconds())),
	})
	if err != nil {
		return api.Job{}, err
	}
	t.Job = true
	session, err := s.startSession(ctx, Caller(t, Bearer{}), req)
	if err != nil {
		return api.Job{}, err
	}
	issued, err := s.issue(ctx, t)
	if err != nil {
		return api.Job{}, err
	}
	s.firewall.Record(caller, api.Record{Kind: api.RecordSession, Session: session.ID, Subject: "token " + t.ID, Outcome: "job", Detail: "opened by " + cmp.Or(t.Parent, "the operator")})
	return api.Job{IssuedToken: issued, Session: session.ID}, nil
}

func (s *Service) startSession(ctx context.Context, worker api.Caller, req api.JobRequest) (api.Session, error) {
	if _, err := s.firewall.Host(ctx, worker, api.HostRequest{Fresh: true, Project: req.Project}); err != nil {
		return api.Session{}, err
	}
	session, err := s.firewall.Prompt(ctx, worker, api.PromptRequest{Text: req.Prompt})
	if err != nil || len(req.Inherit) == 0 {
		return session, err
	}
	return api.Inherit.Do(ctx, s.router.Connect(worker), api.InheritRequest{Sessions: req.Inherit})
}

func (s *Service) closeJob(ctx context.Context, caller api.Caller, req api.TokenID) (api.Empty, error) {
	tenant := s.store.Tenant(caller.Tenant)
	t, err := tenant.Token(ctx, req.ID)
	if api.CodeOf(err) == api.NotFound || err == nil && (!t.Job || t.Parent != idOf(caller)) {
		err = api.Errorf(api.NotFound, "this caller opened no job %.12q", req.ID)
	}
	if err == nil {
		_, err = tenant.RevokeToken(ctx, t.ID, time.Now())
	}
	return api.Empty{}, err
}
