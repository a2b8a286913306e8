package firewall

import (
	"cmp"
	"context"
	"slices"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/project"
	"memmoat/internal/store"
)

const (
	// idleTask ends a task in a session whose prompts memmoat does not see.
	idleTask = 30 * time.Minute
	// touchEvery is how finely activity is recorded, so that most calls write nothing.
	touchEvery = time.Minute
	maxServers = 1000
	maxIDSize  = 256
)

// Session returns the caller's session, and starts one if it has none. If the
// conversation was last seen in another session, its taint comes along.
func (f *Firewall) Session(ctx context.Context, caller api.Caller, conversation string) (*store.Session, error) {
	s, err := f.tenant(caller).HeldSession(ctx, caller.Session)
	if err == nil && s == nil {
		s, err = f.start(ctx, caller, &store.Session{Holder: caller.Session, Agent: caller.Agent, Client: caller.Client, Project: project.Describe(ctx, caller.Dir)})
	}
	if err == nil && time.Since(s.Active).Abs() > touchEvery {
		s, err = f.update(ctx, caller, s.ID, func(*store.Session) []store.Read { return nil })
	}
	if err != nil {
		return nil, err
	}
	return f.link(ctx, caller, s, conversation, s.Hosted)
}

// start begins a session like the one given, which it ends if that is stored.
func (f *Firewall) start(ctx context.Context, caller api.Caller, like *store.Session) (*store.Session, error) {
	now := time.Now()
	fresh := &store.Session{
		Holder: like.Holder, Agent: like.Agent, Client: like.Client, Project: like.Project, Servers: like.Servers, Merged: like.Merged,
		Hosted: like.Hosted, Started: now, Active: now,
	}
	s, err := f.tenant(caller).StartSession(ctx, fresh, like.ID)
	if err != nil || s != fresh {
		return s, err
	}
	if like.ID != 0 {
		f.recordSession(caller, like, "ended", "started over as "+s.ID.String())
	}
	f.recordSession(caller, s, "started", s.Project.Root)
	return s, f.tenant(caller).Prune(ctx, now, time.Duration(f.rules().AuditDays)*24*time.Hour)
}

func (f *Firewall) recordSession(caller api.Caller, s *store.Session, outcome, detail string) {
	f.Record(caller, api.Record{Kind: api.RecordSession, Session: s.ID.String(), Subject: cmp.Or(s.Client, s.Holder), Outcome: outcome, Detail: detail})
}

// update changes a session, after ending its task if it has been idle.
func (f *Firewall) update(ctx context.Context, caller api.Caller, id store.SessionID, change func(*store.Session) []store.Read) (*store.Session, error) {
	return f.tenant(caller).UpdateSession(ctx, id, func(s *store.Session) []store.Read {
		now := time.Now()
		if !s.Hosted && now.Sub(s.Active) > idleTask {
			f.nextTask(caller, s, "after 30 idle minutes")
		}
		s.Active = now
		return change(s)
	})
}

func (f *Firewall) nextTask(caller api.Caller, s *store.Session, why string) {
	s.Task = store.Task{Number: s.Task.Number + 1}
	f.recordSession(caller, s, "task", why)
}

func (f *Firewall) taint(caller api.Caller, s *store.Session, source string) {
	if !s.Tainted() {
		s.TaintedBy = source
		f.recordSession(caller, s, "tainted", source)
	}
}

// link joins a conversation to s. When in doubt it merges taint, and never vouching.
func (f *Firewall) link(ctx context.Context, caller api.Caller, s *store.Session, conversation string, seenToBegin bool) (*store.Session, error) {
	if conversation == "" || conversation == s.Conversation {
		return s, nil
	}
	if len(conversation) > maxIDSize {
		return nil, api.Errorf(api.TooLarge, "a conversation id has at most %d bytes", maxIDSize)
	}
	before, err := f.tenant(caller).ConversationSession(ctx, conversation)
	if err == nil && before != 0 {
		s, err = f.merge(ctx, caller, s, before)
	}
	var lost bool
	if err == nil && before == 0 && !seenToBegin {
		lost, err = f.tenant(caller).LostWritesLately(ctx)
	}
	if err != nil {
		return nil, err
	}
	return f.update(ctx, caller, s.ID, func(s *store.Session) []store.Read {
		if lost {
			s.Distrust()
		}
		s.Conversation = conversation
		return nil
	})
}

// merge gives s the taint of another session, and the values that could not vouch there.
func (f *Firewall) merge(ctx context.Context, caller api.Caller, s *store.Session, from store.SessionID) (*store.Session, error) {
	if from == s.ID {
		return s, nil
	}
	tenant := f.tenant(caller)
	other, err := tenant.UpdateSession(ctx, from, markAncestor)
	if err != nil {
		return nil, err
	}
	sightings, err := tenant.Sightings(ctx, from)
	if err != nil {
		return nil, err
	}
	unvouched, err := sightings.Unvouched(ctx)
	if err != nil {
		return nil, err
	}
	read := store.Read{At: time.Now(), Source: "session " + from.String(), Origin: other.TaintedBy, Taints: other.Tainted(), Facts: store.Facts{Prose: unvouched}}
	return f.update(ctx, caller, s.ID, func(s *store.Session) []store.Read {
		if other.Tainted() {
			f.taint(caller, s, other.TaintedBy)
		}
		return []store.Read{read}
	})
}

func markAncestor(s *store.Session) []store.Read {
	s.Ancestor = true
	return nil
}

func (f *Firewall) begin(ctx context.Context, caller api.Caller, req api.BeginRequest) (api.Session, error) {
	s, err := f.Session(ctx, caller, "")
	if err != nil {
		return api.Session{}, err
	}
	join := func(s *store.Session) (changed bool) {
		known, client := len(s.Servers)+len(s.Merged), s.Client
		s.Servers, s.Merged, s.Client = joinNames(s.Servers, req.Servers), joinNames(s.Merged, req.Merged), cmp.Or(clientName(req.Client), client)
		return len(s.Servers)+len(s.Merged) != known || s.Client != client
	}
	if !join(s) {
		return view(s), nil
	}
	return viewOf(f.update(ctx, caller, s.ID, func(s *store.Session) []store.Read {
		join(s)
		return nil
	}))
}

func joinNames(known, more []string) []string {
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, more))))
	return names[:min(len(names), maxServers)]
}

func clientName(name string) string { return auditable(name[:min(len(name), maxPlainName)]) }

// Host notes that a context starts, and that memmoat will see all its inputs.
func (f *Firewall) Host(ctx context.Context, caller api.Caller, req api.HostRequest) (api.Session, error) {
	var known store.SessionID
	s, err := f.Session(ctx, caller, "")
	if err == nil && req.Conversation != "" {
		known, err = f.tenant(caller).ConversationSession(ctx, req.Conversation)
	}
	// A conversation that memmoat has met before is not fresh, whatever the client says.
	if err == nil && req.Fresh && known == 0 && (s.Tainted() || s.Conversation != "" || s.Task.Number > 0) {
		s, err = f.start(ctx, caller, s)
	}
	if err == nil {
		s, err = f.link(ctx, caller, s, req.Conversation, true)
	}
	if err != nil {
		return api.Session{}, err
	}
	return viewOf(f.update(ctx, caller, s.ID, func(s *store.Session) []store.Read {
		s.Hosted, s.Client = true, cmp.Or(clientName(req.Client), s.Client)
		if req.Project != nil && !s.Tainted() {
			s.Project = *req.Project
		}
		if req.Resumed && known == 0 {
			f.taint(caller, s, "a resumed conversation whose past memmoat did not see")
		}
		return nil
	}))
}

func (f *Firewall) inherit(ctx context.Context, caller api.Caller, req api.InheritRequest) (api.Session, error) {
	s, err := f.Session(ctx, caller, "")
	for _, name := range req.Sessions {
		var from store.SessionID
		if err == nil {
			from, err = store.ParseSessionID(name)
		}
		if err == nil {
			s, err = f.merge(ctx, caller, s, from)
		}
	}
	return viewOf(s, err)
}

// named returns the session that the person means: the one with that id, or else
// the last in which an agent was active.
func (f *Firewall) named(ctx context.Context, caller api.Caller, name string) (*store.Session, error) {
	if name != "" {
		id, err := store.ParseSessionID(name)
		if err != nil {
			return nil, err
		}
		return f.tenant(caller).Session(ctx, id)
	}
	latest, err := f.tenant(caller).Sessions(ctx, defaultPage)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(latest, func(s *store.Session) bool {
		// On a shared server the latest session may be a colleague's.
		own := caller.Dir != "" || caller.Agent != "" && s.Agent == caller.Agent
		return own && s.Holder != "" && s.Holder != caller.Session
	})
	if i < 0 {
		return nil, api.Errorf(api.NotFound, "no agent of yours has a session yet: start the agent first, or name a session from `memmoat session`")
	}
	return latest[i], nil
}

func (f *Firewall) reset(ctx context.Context, caller api.Caller, req api.ResetRequest) (api.Session, error) {
	old, err := f.named(ctx, caller, req.Session)
	if err != nil {
		return api.Session{}, err
	}
	if old.Holder == "" {
		return api.Session{}, api.Errorf(api.Conflict, "session %s has already ended", old.ID)
	}
	s, err := f.start(ctx, caller, old)
	if err != nil {
		return api.Session{}, err
	}
	// The conversation goes on, and must not bring the old taint back.
	s, err = f.update(ctx, caller, s.ID, func(s *store.Session) []store.Read {
		s.Conversation = old.Conversation
		return nil
	})
	if err != nil {
		return api.Session{}, err
	}
	return view(s), f.RecordNow(caller, api.Record{Kind: api.RecordDecision, Session: old.ID.String(), Subject: old.ID.String(), Outcome: "reset"})
}

func view(s *store.Session) api.Session {
	return api.Session{
		ID: s.ID.String(), Agent: s.Agent, Client: s.Client, Project: s.Project.Root, Started: s.Started, Active: s.Active, Ended: s.Holder == "",
		Hosted: s.Hosted, Tainted: s.Tainted(), TaintedBy: s.TaintedBy, Flagged: s.Task.FlaggedBy != "",
		Goal: cmp.Or(s.Task.Goal, s.Task.DeclaredGoal), Servers: s.Fronted(),
	}
}

func viewOf(s *store.Session, err error) (api.Session, error) {
	if err != nil {
		return api.Session{}, err
	}
	return view(s), nil
}
