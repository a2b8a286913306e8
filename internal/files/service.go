// Package files guards the files that agents load again at every start.
//
// It has two halves, which meet only in the operations of package api, because
// the core may be on another machine. The functions, such as [Check] and
// [LoadAtStart], find and read files where they are. The [Service] is the
// core's half: it keeps baselines, compares, scans and decides.
//
// Trust is per line. A line that is in the file's baseline is reviewed, and
// vouches for its addresses. Any other line taints the session that loads it.
package files

import (
	"context"
	"slices"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/firewall"
	"memmoat/internal/flow"
	"memmoat/internal/project"
	"memmoat/internal/scan"
	"memmoat/internal/store"
)

// A Service answers the operations on memory files.
type Service struct {
	store    *store.Store
	firewall *firewall.Firewall
}

// Register offers the operations, and tells the firewall of reviewed lines and of the files that it has met.
func Register(r *api.Router, db *store.Store, wall *firewall.Firewall) {
	s := &Service{db, wall}
	r.Handle(api.Baselines, s.baselines)
	r.Handle(api.CompareFiles, s.compare)
	r.Handle(api.LoadFiles, s.load)
	r.Handle(api.AcceptFiles, s.accept)
	r.Handle(api.RestoreFile, s.restore)
	wall.AddRecords(s)
	wall.SetKnownFiles(s.kind)
}

func (s *Service) tenant(caller api.Caller) store.Tenant { return s.store.Tenant(caller.Tenant) }

func (s *Service) scan(text string) []scan.Finding { return s.firewall.Scan(scan.Memory, text) }

func (s *Service) baselines(ctx context.Context, caller api.Caller, req api.BaselinesRequest) (api.BaselinesResult, error) {
	baselines, err := s.tenant(caller).Baselines(ctx, req.Paths...)
	return api.BaselinesResult{Baselines: baselines}, err
}

// baseline returns nil for a file that has none, or whose stored content was tampered with.
func (s *Service) baseline(ctx context.Context, caller api.Caller, path string) (*store.Baseline, error) {
	b, err := s.tenant(caller).Baseline(ctx, path)
	if err != nil || b == nil || Sum(b.Content) != b.SHA256 {
		return nil, err
	}
	b.Content = append([]byte{}, b.Content...) // an empty file is not a missing one
	return b, nil
}

// hasContent reports whether the request holds the content that it names.
func hasContent(file api.File) bool { return file.SHA256 == "" || file.SHA256 == Sum(file.Content) }

func checkFile(file api.File) error {
	switch {
	case file.Path == "":
		return api.Errorf(api.Invalid, "a file has no path")
	case len(file.Content) > MaxSize || len(file.Earlier) > MaxSize:
		return api.Errorf(api.TooLarge, "%s %s", file.Path, tooLarge)
	case !hasContent(file) || file.SHA256 == "" && len(file.Content) > 0:
		return api.Errorf(api.Invalid, "the content of %s does not have the SHA-256 given for it", file.Path)
	}
	return nil
}

// changes compares files with their baselines, and leaves out those that are the same.
func (s *Service) changes(ctx context.Context, caller api.Caller, files []api.File) (changes []comparison, _ error) {
	for _, file := range files {
		if err := checkFile(file); err != nil {
			return nil, err
		}
		b, err := s.baseline(ctx, caller, file.Path)
		switch {
		case err != nil:
			return nil, err
		case b == nil && file.SHA256 == "" && file.Earlier == nil, b != nil && b.SHA256 == file.SHA256 && file.Problem == "":
			continue
		case b == nil:
			b = &store.Baseline{Content: file.Earlier}
		}
		c := compare(b.Content, file, s.scan)
		if c.Writer, err = s.writer(ctx, caller, file.Path, b.Accepted); err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func (s *Service) writer(ctx context.Context, caller api.Caller, path string, since time.Time) (*api.FileWriter, error) {
	id, at, err := s.tenant(caller).Writer(ctx, path)
	if err != nil || id == 0 || at.Before(since) {
		return nil, err
	}
	writer := &api.FileWriter{Session: id.String(), Time: at}
	if session, _ := s.tenant(caller).Session(ctx, id); session != nil { // old sessions are pruned
		writer.Client, writer.TaintedBy = session.Client, session.TaintedBy
	}
	return writer, nil
}

func (s *Service) compare(ctx context.Context, caller api.Caller, req api.CompareFilesRequest) (api.Drift, error) {
	person := caller.Scopes.Has(api.ScopeApprove)
	if req.Report && !person {
		return api.Drift{}, api.Errorf(api.Denied, "reporting changes needs the %s scope", api.ScopeApprove)
	}
	changes, err := s.changes(ctx, caller, req.Files)
	if err != nil {
		return api.Drift{}, err
	}
	drift := api.Drift{Checked: len(req.Files), Worms: worms(changes, req.Report)}
	for _, c := range changes {
		if person {
			c.Diff, c.Addresses = c.diff(), c.newAddresses()
		} else {
			c.Findings = scan.WithoutExcerpts(c.Findings)
		}
		drift.Changes = append(drift.Changes, c.FileChange)
	}
	for i := range drift.Worms {
		if !person {
			drift.Worms[i].Text = ""
		}
	}
	if req.Report {
		err = s.report(ctx, caller, changes, drift.Worms)
	}
	return drift, err
}

func (s *Service) accept(ctx context.Context, caller api.Caller, req api.AcceptFilesRequest) (api.AcceptFilesResult, error) {
	result := api.AcceptFilesResult{Checked: len(req.Files)}
	var baselines []store.Baseline
	for _, file := range req.Files {
		file.Earlier = nil
		changes, err := s.changes(ctx, caller, []api.File{file})
		if err != nil {
			return result, err
		}
		if len(changes) == 0 {
			continue
		}
		c := changes[0]
		c.Addresses = c.newAddresses()
		if refuses(file, c.FileChange, req.Flagged) {
			result.Refused = append(result.Refused, c.FileChange)
			continue
		}
		b := store.Baseline{Baseline: file.Baseline, Accepted: time.Now(), Content: file.Content}
		if !file.Settings {
			b.Keys = flow.Vouched(c.after)
		}
		baselines, result.Accepted = append(baselines, b), append(result.Accepted, c.FileChange)
	}
	if len(baselines) == 0 {
		return result, nil
	}
	if err := s.tenant(caller).SaveBaselines(ctx, baselines); err != nil {
		return result, err
	}
	for _, c := range result.Accepted {
		s.firewall.Record(caller, api.Record{Kind: api.RecordDecision, Subject: c.Path, Outcome: "accepted", Detail: Describe(c) + "; SHA-256 " + c.SHA256})
	}
	return result, nil
}

// refuses reports whether a change may not become a baseline. What was not read whole never may.
func refuses(file api.File, c api.FileChange, flagged bool) bool {
	return file.Problem != "" || (c.Flagged || c.Problem != "") && !flagged
}

func (s *Service) restore(ctx context.Context, caller api.Caller, req api.FilePath) (api.File, error) {
	b, err := s.baseline(ctx, caller, req.Path)
	switch {
	case err != nil:
		return api.File{}, err
	case b == nil:
		return api.File{}, api.Errorf(api.NotFound, "%s has no baseline", req.Path)
	case b.Settings:
		return api.File{}, api.Errorf(api.Conflict, "memmoat keeps only a digest of %s, without its secrets: undo the change by hand, or accept it", req.Path)
	}
	record := api.Record{Kind: api.RecordDecision, Subject: b.Path, Outcome: "restored", Detail: "SHA-256 " + b.SHA256}
	return api.File{Baseline: b.Baseline, Content: b.Content}, s.firewall.RecordNow(caller, record)
}

// Supplies reports whether a reviewed line holds the address, in a file that
// applies to the caller's folder.
func (s *Service) Supplies(ctx context.Context, caller api.Caller, address flow.Address) (bool, error) {
	paths, err := s.tenant(caller).BaselinesWith(ctx, address.Keys)
	if err != nil || len(paths) == 0 {
		return false, err
	}
	session, err := s.firewall.Session(ctx, caller, "")
	if err != nil {
		return false, err
	}
	p := session.Project
	if caller.Dir != "" {
		p.Root, p.Home = project.Resolve(p.Root), project.Resolve(p.Home)
	}
	for _, path := range paths {
		b, err := s.baseline(ctx, caller, path)
		if err != nil {
			return false, err
		}
		if b == nil || b.Settings || !vouchesIn(b.Baseline, p, caller.Dir == "") {
			continue
		}
		if slices.ContainsFunc(flow.Vouched(reviewedText(caller, b)), func(key flow.Key) bool { return slices.Contains(address.Keys, key) }) {
			return true, nil
		}
	}
	return false, nil
}

// vouchesIn keeps a file from vouching for a colleague on a team's server, and
// every project's files from vouching for a session in the home folder.
func vouchesIn(b api.Baseline, p api.Project, remote bool) bool {
	if b.Scope == "" {
		return !remote || p.Home != "" && within(b.Path, p.Home)
	}
	if _, isNotes := notesOwner(b.Scope); !isNotes && p.Home != "" && within(p.Home, p.Root) {
		return within(p.Root, b.Scope)
	}
	return applies(b, p.Root)
}

// reviewedText leaves out the lines that have since been deleted, where the core can see that.
func reviewedText(caller api.Caller, b *store.Baseline) string {
	text, _ := Decode(b.Content)
	if caller.Dir == "" {
		return text
	}
	now, _ := Decode(Read(b.Baseline).Content)
	return sharedLines(now, text)
}

// kind errs towards a memory file, which only means more care. An import of a file
// of credentials must not make it anything else.
func (s *Service) kind(ctx context.Context, caller api.Caller, path string) flow.PathKind {
	if project.HoldsCredentials(path) {
		return flow.OrdinaryFile
	}
	kind, err := s.tenant(caller).FileKind(ctx, path)
	if err != nil {
		return flow.MemoryFile
	}
	return kind
}
