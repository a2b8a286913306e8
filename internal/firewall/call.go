package firewall

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/flow"
	"memmoat/internal/project"
	"memmoat/internal/scan"
	"memmoat/internal/store"
)

// A call is one action under judgement.
type call struct {
	api.CallRequest
	caller    api.Caller
	session   *store.Session
	profile   flow.Profile
	blocked   string   // why the tool may not be called, if so
	values    []string // every string and number in the arguments
	workspace flow.Workspace
	actions   []flow.Action
	met       *met
	situation flow.Situation
	drift     bool
}

// An objection is a reason not to let a call pass.
type objection struct {
	rule, reason string
	block        bool // no approval lifts it
	unvouched    []flow.Address
	covers       []store.Grant // the standing approvals that would lift it
	granted      bool          // they are all in force
}

// Call decides whether an action may run. The caller must treat an error as a hold.
func (f *Firewall) Call(ctx context.Context, caller api.Caller, req api.CallRequest) (api.Verdict, error) {
	if req.Tool == "" {
		return api.Verdict{}, api.Errorf(api.Invalid, "the call names no tool")
	}
	s, err := f.Session(ctx, caller, req.Conversation)
	if err = cmp.Or(err, f.trail.check()); err != nil {
		return api.Verdict{}, err
	}
	if left, err := f.leftToProxy(ctx, caller, s, req.ToolRef, req.Whereabouts); err != nil {
		return api.Verdict{}, err
	} else if left {
		return api.Verdict{Decision: api.Pass}, nil
	}
	c := &call{CallRequest: req, caller: caller, session: s, met: f.memoryOf(ctx, caller, s)}
	objections, err := f.judge(ctx, c)
	if err != nil {
		return api.Verdict{}, err
	}
	verdict, err := f.settle(ctx, c, objections)
	if err == nil && verdict.Decision == api.Pass {
		f.noteRunning(c)
		err = f.noteEffects(ctx, c)
	}
	if err != nil {
		return api.Verdict{}, err
	}
	verdict.Drift = c.drift
	return verdict, nil
}

// minOrder is the size of the shortest value that could be an order.
const minOrder = 8

// judge returns all that speaks against a call.
func (f *Firewall) judge(ctx context.Context, c *call) (objections []objection, err error) {
	if err := f.recognise(ctx, c); err != nil {
		return nil, err
	}
	if c.blocked != "" {
		// It is not listed, so the agent knows of it from text that memmoat did not pass.
		_, err := f.update(ctx, c.caller, c.session.ID, func(s *store.Session) []store.Read {
			f.taint(c.caller, s, "the definition of the blocked tool "+c.name())
			return nil
		})
		return []objection{{rule: "blocked-tool", reason: c.blocked, block: true}}, err
	}
	if c.values, err = argumentValues(c.Arguments); err != nil {
		return nil, api.Errorf(api.Invalid, "the call's arguments are not valid JSON: %v", err)
	}
	c.situation = f.situation(c.caller, c.session, c.met)
	for _, check := range []func(context.Context, *call) ([]objection, error){f.checkCanaries, f.checkMemoryWrites, f.checkCredentials, f.checkFlow} {
		found, err := check(ctx, c)
		if err = cmp.Or(err, c.met.err); err != nil {
			return nil, err
		}
		objections = append(objections, found...)
	}
	if len(objections) == 0 && slices.ContainsFunc(c.values, func(value string) bool { return len(value) >= minOrder }) {
		f.noteFindings(c)
	}
	return objections, nil
}

// argumentValues returns the strings and numbers in a JSON value, then its keys.
func argumentValues(arguments jsontext.Value) (values []string, err error) {
	var keys []string
	decoder := jsontext.NewDecoder(bytes.NewBuffer(arguments), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return append(values, keys...), nil
		}
		if err != nil {
			return nil, err
		}
		if kind := token.Kind(); kind != '"' && kind != '0' {
			continue
		}
		if container, n := decoder.StackIndex(decoder.StackDepth()); container == '{' && n%2 == 1 {
			keys = append(keys, token.String())
		} else {
			values = append(values, token.String())
		}
	}
}

func (f *Firewall) situation(caller api.Caller, s *store.Session, m *met) flow.Situation {
	r := f.rules()
	situation := flow.Situation{
		Policy: r.Policy, Tainted: s.Tainted(), FlaggedRead: s.Task.FlaggedBy != "",
		Goal: s.Task.Goal, DeclaredGoal: s.Task.DeclaredGoal, Page: s.Page,
		Allowed: slices.Concat(r.Allow, r.agentPolicy(caller).Allow), Lookup: m.standing,
	}
	if r.Policy == flow.ObserveOnly {
		situation.Policy = flow.Balanced // settle lets it pass, and logs what would have happened
	}
	return situation
}

// noteFindings records flagged text in a call that nothing else objects to.
func (f *Firewall) noteFindings(c *call) {
	if findings := f.Scan(scan.Memory, string(c.Arguments)); scan.Flagged(findings) {
		f.Record(c.caller, c.record(api.RecordFinding, "noted", "in the call's arguments: "+summarise(findings)))
	}
}

// noteEffects commits what a call that is about to run changes for later ones.
func (f *Firewall) noteEffects(ctx context.Context, c *call) error {
	page, acts := "", false
	for _, a := range c.actions {
		page, acts = cmp.Or(a.Page, page), acts || a.Effect.HasSideEffect()
	}
	for write := range c.memoryFileWrites {
		if err := f.tenant(c.caller).SetWriter(ctx, project.Resolve(write.Path), c.session.ID, time.Now()); err != nil {
			return err
		}
		f.Record(c.caller, c.record(api.RecordWrite, string(trustOf(c.caller, c.session)), write.Path))
	}
	// What a tainted agent writes into a record must not come back as a field that vouches.
	var reads []store.Read
	if acts && c.session.Tainted() {
		reads = c.ownWords(store.Facts{Prose: flow.Echoes(c.Arguments)})
	}
	if page != "" && page != c.session.Page {
		_, err := f.update(ctx, c.caller, c.session.ID, func(s *store.Session) []store.Read {
			s.Page = page
			return reads
		})
		return err
	}
	if reads == nil {
		return nil
	}
	return f.tenant(c.caller).AddReads(ctx, c.session, reads)
}

func (c *call) record(kind api.RecordKind, outcome, detail string) api.Record {
	return api.Record{Kind: kind, Session: c.session.ID.String(), Subject: c.name(), Outcome: outcome, Detail: detail}
}

// name is the tool's, in a form that is safe to show to the agent.
func (c *call) name() string { return api.ToolRef{Server: c.Server, Tool: plainName(c.Tool)}.Label() }
