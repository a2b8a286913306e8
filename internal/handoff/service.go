// Package handoff carries task state from one session to the next.
//
// A handoff is Markdown. It passes the write gate, is kept in the store with
// its label, and is copied to an editable handoff.md; only the stored version
// is ever resumed. The [Service] is the core's half, which gates and keeps it.
// A [Desk] is the other half, which does the file and git work where the
// project is.
package handoff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/files"
	"memmoat/internal/firewall"
	"memmoat/internal/flow"
	"memmoat/internal/scan"
	"memmoat/internal/store"
)

const (
	// MaxSize is the longest handoff, in bytes.
	MaxSize = 256 << 10
	// MaxLog is the most entries that one request lists.
	MaxLog = 1000
)

const (
	maxProject   = 2000
	defaultLimit = 20
	maxAddresses = 200
	maxReasons   = 5
	latest       = math.MaxInt64
)

var (
	errTooManyAddresses = api.Errorf(api.TooLarge, "a handoff names at most %d external addresses: put the list in a file of the project", maxAddresses)
	errTooLarge         = api.Errorf(api.TooLarge, "a handoff has at most %d KB: leave out logs and code, which the checkpoint keeps", MaxSize>>10)
)

// A Service answers the operations on handoffs.
type Service struct {
	store    *store.Store
	firewall *firewall.Firewall
}

// Register offers the operations.
func Register(r *api.Router, db *store.Store, wall *firewall.Firewall) {
	s := &Service{db, wall}
	r.Handle(api.WriteHandoff, s.write)
	r.Handle(api.ResumeHandoff, s.resume)
	r.Handle(api.Handoffs, s.list)
	r.Handle(api.CheckpointHandoff, s.checkpoint)
}

// entries returns up to limit entries from id backwards, or from the latest if id is 0.
func (s *Service) entries(ctx context.Context, caller api.Caller, project string, id int64, limit int) ([]api.Handoff, error) {
	if project == "" || len(project) > maxProject {
		return nil, api.Errorf(api.Invalid, "a handoff needs a project, whose name has at most %d bytes", maxProject)
	}
	found, err := s.store.Tenant(caller.Tenant).Handoffs(ctx, project, cmp.Or(id, latest), limit)
	if err == nil && id != 0 && (len(found) == 0 || found[0].ID != id) {
		return nil, api.Errorf(api.NotFound, "this project has no handoff %d: `memmoat handoff log` lists them", id)
	}
	return found, err
}

// last returns the zero Handoff if the project has none.
func (s *Service) last(ctx context.Context, caller api.Caller, project string) (api.Handoff, error) {
	found, err := s.entries(ctx, caller, project, 0, 1)
	if len(found) == 0 || err != nil {
		return api.Handoff{}, err
	}
	return found[0], nil
}

func (s *Service) write(ctx context.Context, caller api.Caller, req api.WriteHandoffRequest) (result api.WriteHandoffResult, _ error) {
	if len(req.Text) > MaxSize {
		return result, errTooLarge
	}
	text, problem := files.Decode([]byte(req.Text))
	if problem != "" {
		return result, api.Errorf(api.Invalid, "the handoff %s", problem)
	}
	before, err := s.last(ctx, caller, req.Project)
	if err != nil {
		return result, err
	}
	// The same text again keeps its label, so a repeat neither raises trust nor loses vouching.
	h := before
	if before.ID == 0 || text != before.Text {
		if h, result, err = s.gate(ctx, caller, before, text, req.FromFile); err != nil || result.Reason != "" {
			return result, err
		}
	}
	h.Kind, h.Time, h.Commit = api.HandoffWritten, time.Now(), ""
	if req.Compaction {
		h.Kind = api.HandoffCompaction
	}
	if result.ID, err = s.store.Tenant(caller.Tenant).AddHandoff(ctx, req.Project, h); err != nil {
		return result, err
	}
	result.Persisted, result.Reason, result.Trust, result.Text = true, "it passed the write gate", h.Trust, h.Text
	if before.ID != 0 {
		result.Replaces = files.Sum([]byte(before.Text))
	}
	return result, nil
}

// gate labels text. The result has a reason only if the text is refused.
func (s *Service) gate(ctx context.Context, caller api.Caller, before api.Handoff, text string, fromFile bool) (h api.Handoff, result api.WriteHandoffResult, _ error) {
	written, err := s.firewall.Write(ctx, caller, api.WriteRequest{Text: text, What: "handoff"})
	if err != nil {
		return h, result, err
	}
	strangers, err := s.unvouched(ctx, caller, before.Text, written.Text)
	if err != nil {
		return h, result, err
	}
	refused := objections(written.Findings, strangers)
	if len(refused) > 0 {
		record := api.Record{Kind: api.RecordFinding, Session: written.Provenance.Session, Subject: "handoff", Outcome: "refused", Detail: refused[0].reason}
		if s.firewall.Observing() {
			record.Outcome, refused = "noted", nil
		}
		s.firewall.Record(caller, record)
	}
	outline := parse(written.Text)
	switch {
	case len(refused) > 0:
		return h, refusal(refused, len(strangers) > 0), nil
	case outline.next == "":
		result.Reason = "it has no next step: add a \"## Next Step\" heading, with the first thing to do under it"
		return h, result, nil
	case len(outline.missing) > 0:
		result.Notes = append(result.Notes, "It has no "+strings.Join(outline.missing, ", ")+".")
	}
	if len(written.Redacted) > 0 {
		result.Notes = append(result.Notes, "Credentials were taken out: "+strings.Join(written.Redacted, ", ")+".")
	}
	h = api.Handoff{Text: written.Text, NextStep: outline.next, Trust: written.Trust, Provenance: written.Provenance, Vouched: written.Vouched}
	if fromFile && !caller.Person {
		h.Trust = api.TrustNone
	}
	return h, result, nil
}

// A stranger is an external address that nobody vouched for.
type stranger struct {
	line    int
	address string
}

// unvouched leaves out the addresses that have already passed the gate in before.
func (s *Service) unvouched(ctx context.Context, caller api.Caller, before, text string) (strangers []stranger, _ error) {
	if caller.Person {
		return nil, nil
	}
	if len(flow.Addresses(text)) > maxAddresses {
		return nil, errTooManyAddresses
	}
	addresses, err := s.firewall.Unvouched(ctx, caller, text)
	if err != nil || len(addresses) == 0 {
		return nil, err
	}
	passed := map[flow.Key]bool{}
	for _, address := range flow.Addresses(before) {
		passed[address.Keys[0]] = true
	}
	lineOf := map[flow.Key]int{}
	for i, line := range slices.Backward(strings.Split(text, "\n")) {
		for _, address := range flow.Addresses(line) {
			lineOf[address.Keys[0]] = i + 1
		}
	}
	for _, address := range addresses {
		if key := address.Keys[0]; !passed[key] {
			strangers = append(strangers, stranger{max(lineOf[key], 1), address.Text})
		}
	}
	return strangers, nil
}

type objection struct {
	line   int
	reason string
}

func objections(findings []scan.Finding, strangers []stranger) (all []objection) {
	for _, f := range findings {
		if f.Severity >= scan.High {
			all = append(all, objection{f.Line, fmt.Sprintf("line %d %s (%s, fingerprint %s)", f.Line, f.Reason, f.Rule, f.Fingerprint)})
		}
	}
	for _, s := range strangers {
		all = append(all, objection{s.line, fmt.Sprintf("line %d names %s, an external address that nobody vouched for", s.line, fence.Clip(s.address, 100))})
	}
	slices.SortStableFunc(all, func(a, b objection) int { return a.line - b.line })
	return all
}

func refusal(all []objection, addresses bool) (result api.WriteHandoffResult) {
	var reasons []string
	for _, o := range all {
		result.Lines, reasons = append(result.Lines, o.line), append(reasons, o.reason)
	}
	if more := len(all) - maxReasons; more > 0 {
		reasons = append(reasons[:maxReasons], fmt.Sprintf("and %d more", more))
	}
	result.Lines, result.Reason = slices.Compact(result.Lines), strings.Join(reasons, "; ")
	result.Notes = []string{"Take that out and write the handoff again."}
	if addresses {
		result.Notes = append(result.Notes, "If an address is right, the person can vouch for it: add it to `allow` in memmoat's config.toml, "+
			"run `memmoat remember` with it in a terminal, or, where memmoat's hooks are installed, name it in a prompt.")
	}
	return result
}

func (s *Service) resume(ctx context.Context, caller api.Caller, req api.ResumeHandoffRequest) (r api.Resumption, _ error) {
	if req.File != nil && len(*req.File) > MaxSize {
		return r, errTooLarge
	}
	h, err := s.last(ctx, caller, req.Project)
	if err != nil {
		return r, err
	}
	if r.Edit, err = s.edit(ctx, caller, h, req); err != nil || h.ID == 0 {
		return r, err
	}
	r.Handoff = &h
	return r, s.recall(ctx, caller, req.Project, h)
}

// edit returns nil if the file says what the last gated version does.
func (s *Service) edit(ctx context.Context, caller api.Caller, gated api.Handoff, req api.ResumeHandoffRequest) (*api.HandoffEdit, error) {
	switch {
	case req.Problem != "":
		return &api.HandoffEdit{Problem: req.Problem}, nil
	case req.File == nil:
		return nil, nil
	}
	text, _ := files.Decode([]byte(*req.File))
	if slices.Equal(strings.Fields(text), strings.Fields(gated.Text)) {
		return nil, nil
	}
	fresh, added := files.NewLines(gated.Text, text)
	_, removed := files.NewLines(text, gated.Text)
	edit := &api.HandoffEdit{Added: added, Removed: len(removed), Findings: scan.WithoutExcerpts(s.firewall.Scan(scan.Memory, fresh))}
	strangers, err := s.unvouched(ctx, caller, gated.Text, fresh)
	if errors.Is(err, errTooManyAddresses) { // an edit must not be able to stop the resuming
		edit.Problem, err = err.Error(), nil
	}
	for _, stranger := range strangers {
		edit.Unvouched = append(edit.Unvouched, stranger.line)
	}
	edit.Unvouched = slices.Compact(edit.Unvouched)
	s.firewall.Record(caller, api.Record{Kind: api.RecordFinding, Subject: req.Project, Outcome: "ungated", Detail: describeEdit(*edit)})
	return edit, err
}

// recall gives the session the taint and the vouching that handoffs were written with.
func (s *Service) recall(ctx context.Context, caller api.Caller, project string, handoffs ...api.Handoff) error {
	var texts []firewall.Stored
	for _, h := range handoffs {
		texts = append(texts, firewall.Stored{
			Source: fmt.Sprintf("handoff %d of %s", h.ID, fence.Line(project)),
			Text:   h.Text, Trust: h.Trust, Origin: h.Provenance.Origin, Saved: h.Time, Vouched: h.Vouched,
		})
	}
	return s.firewall.Recall(ctx, caller, texts)
}

func (s *Service) list(ctx context.Context, caller api.Caller, req api.HandoffsRequest) (api.HandoffsResult, error) {
	limit := min(cmp.Or(max(req.Limit, 0), defaultLimit), MaxLog)
	if req.ID != 0 {
		limit = 1
	}
	found, err := s.entries(ctx, caller, req.Project, req.ID, limit)
	if err != nil {
		return api.HandoffsResult{}, err
	}
	return api.HandoffsResult{Handoffs: found}, s.recall(ctx, caller, req.Project, found...)
}

// isObjectName keeps anything but a hash from ever reaching git's command line.
func isObjectName(commit string) bool {
	return (len(commit) == 40 || len(commit) == 64) && strings.Trim(commit, "0123456789abcdef") == ""
}

func (s *Service) checkpoint(ctx context.Context, caller api.Caller, req api.CheckpointHandoffRequest) (api.HandoffRef, error) {
	if req.Commit != "" && !isObjectName(req.Commit) {
		return api.HandoffRef{}, api.Errorf(api.Invalid, "a checkpoint is the full hash of a git commit")
	}
	tenant := s.store.Tenant(caller.Tenant)
	if req.Kind == "" {
		return req.HandoffRef, tenant.SetHandoffCommit(ctx, req.Project, req.HandoffRef)
	}
	if req.Kind != api.HandoffSaved && req.Kind != api.HandoffRollback {
		return api.HandoffRef{}, api.Errorf(api.Invalid, "the kind of a copied entry is %s or %s", api.HandoffSaved, api.HandoffRollback)
	}
	found, err := s.entries(ctx, caller, req.Project, req.ID, 1)
	if err != nil || len(found) == 0 {
		return api.HandoffRef{}, cmp.Or(err, errNone)
	}
	h := found[0]
	s.firewall.Record(caller, api.Record{Kind: api.RecordWrite, Subject: "handoff", Outcome: string(req.Kind), Detail: fmt.Sprintf("a copy of handoff %d of %s", h.ID, req.Project)})
	h.Kind, h.Time, h.Commit = req.Kind, time.Now(), req.Commit
	h.ID, err = tenant.AddHandoff(ctx, req.Project, h)
	return h.HandoffRef, err
}

var errNone = api.Errorf(api.NotFound, "this project has no handoff yet: `memmoat handoff write` makes one")
