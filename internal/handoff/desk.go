package handoff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/files"
	"memmoat/internal/project"
	"memmoat/internal/safefile"
	"memmoat/internal/secret"
)

// FileName is the editable copy of the handoff, at the top of the project.
const FileName = "handoff.md"

// A Desk works on one project's handoffs, as the caller of its connection.
type Desk struct {
	conn    api.Conn
	project string
	root    string // empty if the project's files are not here
	inGit   bool
}

// At returns the desk of the project that holds dir.
func At(conn api.Conn, dir string) Desk {
	root, inGit := project.Root(project.Resolve(dir))
	return Desk{conn, root, root, inGit}
}

// Named returns a desk that touches no disk, for a project that is somewhere else.
func Named(conn api.Conn, name string) Desk { return Desk{conn: conn, project: name} }

func (d Desk) path() string { return filepath.Join(d.root, FileName) }

func (d Desk) repository() repository { return repository{root: d.root} }

func readFile(path string) (string, error) {
	file := files.Read(api.Baseline{Path: path})
	text, problem := files.Decode(file.Content)
	switch problem = cmp.Or(file.Problem, problem); {
	case file.SHA256 == "":
		return "", fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case len(text) > MaxSize:
		return "", fmt.Errorf("%s: %w", path, errTooLarge)
	case problem != "":
		return "", fmt.Errorf("%s %s", path, problem)
	}
	return text, nil
}

// checkLink refuses a link, which a repository can aim at any of the person's files.
func (d Desk) checkLink() error {
	if info, err := os.Lstat(d.path()); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a link or a folder: remove it", d.path())
	}
	return nil
}

// file returns what handoff.md says now.
func (d Desk) file() (string, error) {
	if d.root == "" {
		return "", fs.ErrNotExist
	}
	if err := d.checkLink(); err != nil {
		return "", err
	}
	return readFile(d.path())
}

// A Draft is a handoff on its way to the gate.
type Draft struct {
	Text string
	Path string // the file that holds it, if any
	// Own says that the session itself composed the text. Any other is untrusted.
	Own        bool
	compaction bool
}

// FileDraft returns handoff.md as a draft.
func (d Desk) FileDraft() (Draft, error) {
	text, err := d.file()
	return Draft{Text: text, Path: d.path()}, err
}

// Written is the gate's answer, and what was done about it.
type Written struct {
	api.WriteHandoffResult
	Draft string `json:"draft,omitzero"` // where a refused draft is
}

// Write passes a draft through the gate. If it is kept, it is copied to
// handoff.md and the work tree is checkpointed; a failure there is a note.
func (d Desk) Write(ctx context.Context, draft Draft) (w Written, err error) {
	req := api.WriteHandoffRequest{Project: d.project, Text: draft.Text, FromFile: !draft.Own, Compaction: draft.compaction}
	w.WriteHandoffResult, err = api.WriteHandoff.Do(ctx, d.conn, req)
	text, replaces := w.Text, w.Replaces
	if w.Text, w.Replaces = "", ""; err != nil || d.root == "" {
		return w, err
	}
	if !w.Persisted {
		if w.Draft = draft.Path; w.Draft == "" {
			w.Draft, err = d.keep(ctx, "draft", draft.Text)
		}
		w.note("The draft could not be kept", err)
		return w, nil
	}
	kept, err := d.replaceFile(ctx, text, replaces, files.Sum([]byte(draft.Text)))
	w.note(FileName+" was not updated", err)
	if kept != "" {
		w.Notes = append(w.Notes, editsKept(kept))
	}
	w.note("The work tree was not checkpointed", d.checkpoint(ctx, &w))
	return w, nil
}

func (w *Written) note(what string, err error) {
	if err != nil {
		w.Notes = append(w.Notes, fmt.Sprintf("%s: %v.", what, err))
	}
}

func (d Desk) checkpoint(ctx context.Context, w *Written) error {
	if !d.inGit {
		return errors.New("it is not in a git repository")
	}
	commit, left, err := d.repository().checkpoint(ctx, fmt.Sprintf("Checkpoint of handoff %d", w.ID))
	if err == nil {
		_, err = api.CheckpointHandoff.Do(ctx, d.conn, api.CheckpointHandoffRequest{Project: d.project, ID: w.ID, Commit: commit})
	}
	if err != nil {
		return err
	}
	if w.Commit = commit; len(left) > 0 {
		w.Notes = append(w.Notes, fmt.Sprintf("The checkpoint leaves out %d untracked file(s) of credentials or over %d MB.", len(left), maxUntracked>>20))
	}
	return nil
}

// replaceFile writes handoff.md. If its present content has none of the known
// hashes, that is kept first, in the file that it returns.
func (d Desk) replaceFile(ctx context.Context, text string, known ...string) (kept string, err error) {
	if err := d.checkLink(); err != nil {
		return "", err
	}
	present, err := os.ReadFile(d.path())
	switch sum := files.Sum(present); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil || sum == files.Sum([]byte(text)):
		return "", err
	case !slices.Contains(known, sum):
		if kept, err = d.keep(ctx, "edited", string(present)); err != nil {
			return "", err
		}
	}
	return kept, safefile.Replace(d.path(), []byte(text), 0o644)
}

// keep puts text, without credentials, where no commit takes it and no agent loads it.
func (d Desk) keep(ctx context.Context, what, text string) (string, error) {
	dir := filepath.Join(d.root, ".handoff-drafts")
	if d.inGit {
		gitDir, err := d.repository().gitDir(ctx)
		if err != nil {
			return "", err
		}
		dir = filepath.Join(gitDir, "handoff-drafts")
	}
	if project.Resolve(dir) != dir {
		return "", fmt.Errorf("%s is a link: remove it", dir)
	}
	text, _ = secret.Redact(text)
	path := filepath.Join(dir, fmt.Sprintf("%s-%.8s.md", what, files.Sum([]byte(text))))
	if err := cmp.Or(safefile.MkdirPrivate(dir), safefile.WritePrivate(path, []byte(text))); err != nil {
		return "", err
	}
	return path, nil
}

// SaveBeforeCompaction passes the handoff.md of the project around dir through
// the gate. Without that file it does nothing, and the result has no reason.
func SaveBeforeCompaction(ctx context.Context, conn api.Conn, dir string) (Written, error) {
	d := At(conn, dir)
	draft, err := d.FileDraft()
	if errors.Is(err, fs.ErrNotExist) {
		return Written{}, nil
	}
	if err != nil {
		return Written{}, err
	}
	draft.compaction = true
	return d.Write(ctx, draft)
}

// Resume returns the last gated handoff, and any edit made behind the gate.
func (d Desk) Resume(ctx context.Context) (api.Resumption, error) {
	req := api.ResumeHandoffRequest{Project: d.project}
	if text, err := d.file(); err == nil {
		req.File = &text
	} else if !errors.Is(err, fs.ErrNotExist) {
		req.Problem = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(err.Error(), d.path()), ":"))
	}
	r, err := api.ResumeHandoff.Do(ctx, d.conn, req)
	if err == nil && r.Edit != nil && d.inGit {
		r.Edit.Commit = d.repository().committedIn(ctx)
	}
	return r, err
}

// Log returns the project's latest handoffs, latest first.
func (d Desk) Log(ctx context.Context, limit int) (api.HandoffsResult, error) {
	return api.Handoffs.Do(ctx, d.conn, api.HandoffsRequest{Project: d.project, Limit: limit})
}
