package api

import (
	"time"

	"memmoat/internal/scan"
)

// Operations on memory files. The side that has the files reads them and sends
// hashes or content; package files has the functions that do so.
var (
	Baselines    = define[BaselinesRequest, BaselinesResult]("files/baselines", ScopeRead, "List the hashes of reviewed memory files")
	CompareFiles = define[CompareFilesRequest, Drift]("files/compare", ScopeRead, "Compare memory files with their baselines")
	LoadFiles    = define[LoadFilesRequest, LoadFilesResult]("files/load", ScopeRead, "Report memory files that enter the agent's context")
	AcceptFiles  = define[AcceptFilesRequest, AcceptFilesResult]("files/accept", ScopeApprove, "Record memory files as reviewed")
	RestoreFile  = define[FilePath, File]("files/restore", ScopeApprove, "Fetch the reviewed content of a memory file, to put it back")
)

// A Baseline names one version of a file.
type Baseline struct {
	Path string `json:"path"` // absolute, on the caller's machine
	// SHA256 is of the text without a byte order mark and with LF line ends.
	// It is empty for a file that is gone.
	SHA256 string `json:"sha256,omitzero"`
	// Scope is the folder whose agents load the file; empty for all of the user's.
	Scope string `json:"scope,omitzero"`
	// Settings marks a client's config. Its content is a digest without secrets,
	// which vouches for nothing.
	Settings bool `json:"settings,omitzero"`
}

// A File is a memory file as it is now.
type File struct {
	Baseline
	Content []byte `json:"content,omitzero"`
	Problem string `json:"problem,omitzero"` // why it could not be read whole
	// Earlier is what a watcher first saw in a file. It stands in for a missing
	// baseline in a comparison, and nowhere else.
	Earlier []byte `json:"earlier,omitzero"`
}

// FilePath names a file.
type FilePath struct {
	Path string `json:"path"`
}

// BaselinesRequest selects the baselines of some paths, or with none, all.
type BaselinesRequest struct {
	Paths []string `json:"paths,omitzero"`
}

// BaselinesResult lists baselines.
type BaselinesResult struct {
	Baselines []Baseline `json:"baselines"`
}

// CompareFilesRequest holds the files whose hashes differ from their baselines'.
type CompareFilesRequest struct {
	Files []File `json:"files"`
	// Report is for a watcher. It puts each change on the audit trail once, and
	// raises an alert for flagged text, settings and worms.
	Report bool `json:"report,omitzero"`
}

// A FileState says how a file differs from its baseline.
type FileState string

// The ways in which a file can differ.
const (
	FileNew     FileState = "new"
	FileChanged FileState = "changed"
	FileDeleted FileState = "deleted"
)

// A FileChange is how one file differs from its baseline. Diff, Addresses and
// the findings' excerpts are only for callers who may approve.
type FileChange struct {
	Baseline
	State     FileState      `json:"state"`
	Added     int            `json:"added"` // lines that are not blank
	Removed   int            `json:"removed"`
	Diff      string         `json:"diff,omitzero"` // with credentials taken out
	Flagged   bool           `json:"flagged"`
	Findings  []scan.Finding `json:"findings,omitzero"`  // in the added lines
	Addresses []string       `json:"addresses,omitzero"` // that the baseline does not have
	Problem   string         `json:"problem,omitzero"`   // why it cannot be read as text
	Writer    *FileWriter    `json:"writer,omitzero"`
}

// A FileWriter is the last session that memmoat saw write a file since its baseline.
type FileWriter struct {
	Session   string    `json:"session"`
	Client    string    `json:"client,omitzero"`
	Time      time.Time `json:"time"`
	TaintedBy string    `json:"tainted_by,omitzero"`
}

// A Worm is the same new text in the files of several agents.
type Worm struct {
	Text  string   `json:"text,omitzero"` // its first line; only for callers who may approve
	Paths []string `json:"paths"`
}

// Drift is all that differs from the baselines.
type Drift struct {
	Checked int          `json:"checked"`
	Changes []FileChange `json:"changes"`
	Worms   []Worm       `json:"worms,omitzero"`
}

// LoadFilesRequest names files by hash. Content is needed only for those that
// the result asks for.
type LoadFilesRequest struct {
	Conversation string `json:"conversation,omitzero"`
	Files        []File `json:"files"`
}

// LoadFilesResult says what came of loading. The texts repeat nothing from the files.
type LoadFilesResult struct {
	// Wanted lists files whose content is needed. Then nothing has been decided:
	// ask again, with it.
	Wanted []string `json:"wanted,omitzero"`
	// Unreviewed lists the files that tainted the session.
	Unreviewed []string `json:"unreviewed,omitzero"`
	// Notice tells the person of changes, once each.
	Notice string `json:"notice,omitzero"`
	// Stop says why the prompt must wait until the person has looked. It is
	// given at every asking until they have.
	Stop string `json:"stop,omitzero"`
}

// AcceptFilesRequest records each file's content as reviewed, and forgets those that are gone.
type AcceptFilesRequest struct {
	Files []File `json:"files"`
	// Flagged also accepts new flagged lines, and content that is not text.
	Flagged bool `json:"flagged,omitzero"`
}

// AcceptFilesResult lists the changes, without diffs.
type AcceptFilesResult struct {
	Checked  int          `json:"checked"`
	Accepted []FileChange `json:"accepted"`
	Refused  []FileChange `json:"refused"`
}
