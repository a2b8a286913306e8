package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/store"
)

// maxNamed is how many files one message to the person names.
const maxNamed = 5

// A loading is one session's loading of some files.
type loading struct {
	*Service
	caller  api.Caller
	session store.SessionID
	notices map[string]store.FileNotice
	// familiar is set if memmoat has met this project's files before. Until
	// then, a file without a baseline is no news.
	familiar bool
}

func (s *Service) load(ctx context.Context, caller api.Caller, req api.LoadFilesRequest) (result api.LoadFilesResult, err error) {
	differing, familiar, err := s.differing(ctx, caller, req.Files)
	if err != nil || len(differing) == 0 {
		return result, err
	}
	session, err := s.firewall.Session(ctx, caller, req.Conversation)
	if err != nil {
		return result, err
	}
	l := loading{Service: s, caller: caller, session: session.ID, familiar: familiar}
	if l.notices, err = s.tenant(caller).FileNotices(ctx, pathsOf(differing)); err != nil {
		return result, err
	}
	var due []api.File
	for _, file := range differing {
		notice, seen := l.notices[file.Path]
		l.familiar = l.familiar || seen && file.Scope != ""
		if notice.SHA256 == file.SHA256 && notice.Session == session.ID {
			continue
		}
		file.Earlier, file.Settings = nil, false
		if due = append(due, file); !hasContent(file) {
			result.Wanted = append(result.Wanted, file.Path)
		}
	}
	if len(result.Wanted) > 0 {
		return result, nil
	}
	changes, err := s.changes(ctx, caller, due)
	if err != nil {
		return result, err
	}
	return l.admit(ctx, changes)
}

// differing leaves out the files that are as they were reviewed.
func (s *Service) differing(ctx context.Context, caller api.Caller, files []api.File) (differing []api.File, familiar bool, _ error) {
	if len(files) == 0 {
		return nil, false, nil
	}
	baselines, err := s.tenant(caller).Baselines(ctx, pathsOf(files)...)
	reviewed := byPath(baselines)
	for _, file := range files {
		b, has := reviewed[file.Path]
		familiar = familiar || has && file.Scope != ""
		if file.SHA256 != "" && (b.SHA256 != file.SHA256 || file.Problem != "") {
			differing = append(differing, file)
		}
	}
	return differing, familiar, err
}

// admit taints the session with each file's unreviewed lines.
func (l loading) admit(ctx context.Context, changes []comparison) (result api.LoadFilesResult, _ error) {
	var news, stops []string
	var notices []store.FileNotice
	for _, c := range changes {
		if c.Added > 0 || c.Flagged || c.Problem != "" {
			read := api.ReadRequest{Kind: api.FromFile, Target: c.Path, Parts: []api.Part{{Text: c.fresh}}}
			if _, err := l.firewall.Read(ctx, l.caller, read); err != nil {
				return result, err
			}
			result.Unreviewed = append(result.Unreviewed, c.Path)
		}
		line := fence.Line(c.Path) + ": " + Describe(c.FileChange)
		notice := store.FileNotice{Path: c.Path, SHA256: c.SHA256, Session: l.session}
		// What lies past the size limit has not been scanned.
		stop := (c.Flagged || c.Problem == tooLarge) && !l.firewall.Observing()
		if stop {
			stops, notice.Session = append(stops, line), 0
		}
		before, seen := l.notices[c.Path]
		if before.SHA256 != c.SHA256 && (c.State != api.FileNew || seen || l.familiar && c.Scope != "" || c.Flagged || c.Problem != "") {
			if err := l.record(l.caller, l.session.String(), c.FileChange); err != nil {
				return result, err
			}
			if !stop {
				news = append(news, line)
			}
		}
		if notice != before {
			notices = append(notices, notice)
		}
	}
	if len(news) > 0 {
		result.Notice = "memmoat: memory files differ from what you reviewed." + listed(news) +
			"Their new lines count as untrusted. `memmoat drift` shows them, and `memmoat accept` trusts them."
	}
	if len(stops) > 0 {
		result.Stop = "memmoat stopped this prompt: the agent has loaded unreviewed text that may be planted." + listed(stops) +
			"Run `memmoat drift` to look. Remove the text or run `memmoat restore FILE`, and start a new session; " +
			"if it is yours, run `memmoat accept --flagged FILE`."
	}
	return result, l.tenant(l.caller).SaveFileNotices(ctx, notices)
}

func listed(lines []string) string {
	if more := len(lines) - maxNamed; more > 0 {
		lines = append(lines[:maxNamed:maxNamed], fmt.Sprintf("and %d more", more))
	}
	return "\n  " + strings.Join(lines, "\n  ") + "\n"
}

// record puts a change on the audit trail, as an alert if it is flagged or can start programs.
func (s *Service) record(caller api.Caller, session string, c api.FileChange) error {
	record := api.Record{Kind: api.RecordFinding, Session: session, Subject: c.Path, Outcome: "unreviewed", Detail: Describe(c) + ". Run `memmoat drift`"}
	if c.Flagged || c.Settings {
		return s.firewall.Alert(caller, record)
	}
	s.firewall.Record(caller, record)
	return nil
}

// report records the changes that have not been noticed yet, and the worms in them.
func (s *Service) report(ctx context.Context, caller api.Caller, changes []comparison, worms []api.Worm) error {
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	before, err := s.tenant(caller).FileNotices(ctx, paths)
	if err != nil {
		return err
	}
	var notices []store.FileNotice
	var errs []error
	fresh := map[string]bool{}
	for _, c := range changes {
		if notice, seen := before[c.Path]; !seen || notice.SHA256 != c.SHA256 {
			fresh[c.Path] = true
			notices = append(notices, store.FileNotice{Path: c.Path, SHA256: c.SHA256})
			errs = append(errs, s.record(caller, "", c.FileChange))
		}
	}
	for _, worm := range worms {
		if slices.ContainsFunc(worm.Paths, func(path string) bool { return fresh[path] }) {
			errs = append(errs, s.firewall.Alert(caller, api.Record{Subject: worm.Paths[0], Outcome: "worm",
				Detail: "the same new text is in " + strings.Join(worm.Paths, ", ") + ". Run `memmoat drift`, then `memmoat restore`"}))
		}
	}
	return errors.Join(append(errs, s.tenant(caller).SaveFileNotices(ctx, notices))...)
}

func pathsOf(files []api.File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}

func byPath(baselines []api.Baseline) map[string]api.Baseline {
	index := make(map[string]api.Baseline, len(baselines))
	for _, b := range baselines {
		index[b.Path] = b
	}
	return index
}
