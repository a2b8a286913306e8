// Package flow decides whether a call may go ahead, by where its addresses came from.
// It is pure: no I/O, no clock and no store, beyond the functions that the caller passes in.
//
// A caller uses it in three steps:
//
//   - [Classify] works out once what a tool does, and gives a [Profile].
//   - [Observe], [Echoes] and [Vouched] turn what was read, what the agent wrote and what the
//     person said into keys, which the caller stores with a [Standing].
//   - [Profile.Actions] says what one call would do, and [Decide] gives the verdict.
package flow

// Policy says how much a tainted session may do unasked.
type Policy string

// The policies. The zero value acts as Balanced.
const (
	Balanced    Policy = "balanced"
	Strict      Policy = "strict"
	ObserveOnly Policy = "observe"
)

// Effect is what a call does to the world. The values are the names used in the config.
type Effect string

// The effects that a tool can have.
const (
	Read    Effect = "read"    // reads or searches
	Open    Effect = "open"    // opens a URL
	Edit    Effect = "edit"    // adds or edits within the user's own space
	Develop Effect = "develop" // builds, tests or runs the project
	Send    Effect = "send"    // sends, shares, posts or invites
	Browse  Effect = "browse"  // clicks or types on the browser's page
	Pay     Effect = "pay"     // moves or commits money
	Delete  Effect = "delete"  // destroys something
	Access  Effect = "access"  // changes credentials, an account's details or who may get in
	Shell   Effect = "shell"   // runs a command line, which decides the real effect
	Unknown Effect = "unknown" // not recognised, and so taken to be irreversible
)

// The effects that only a call's arguments can reveal.
const (
	Configure Effect = "configure" // changes a hook, a client's config or what runs at login
	Tamper    Effect = "tamper"    // approves for the person, or touches memmoat's state
)

// Valid reports whether the person may give a tool this effect.
func (e Effect) Valid() bool {
	switch e {
	case Read, Open, Edit, Develop, Send, Browse, Pay, Delete, Access, Shell, Unknown:
		return true
	}
	return false
}

// HasSideEffect reports whether the effect changes anything.
func (e Effect) HasSideEffect() bool { return e != Read && e != Open }

func (e Effect) irreversible() bool { return e == Pay || e == Delete || e == Access || e == Unknown }

// Action is one thing that a call would do. A call can hold several.
type Action struct {
	Effect    Effect
	What      string      // the tool or program, for reasons
	Addresses []Address   // where it goes
	Objects   []string    // what an irreversible action is done to
	Writes    []FileWrite // files that it changes
	Reads     []string    // absolute paths of files that it reads
	Remembers string      // text bound for a memory server
	Page      string      // the URL that the browser shows afterwards, if this action sets it
	OnlyPages bool        // the call's arguments say no more than which part of a result is wanted

	nouns      []string            // what the tool works on, such as "file"
	verb       string              // the word that gave the effect
	detail     string              // the short arguments, for the drift check
	title      string              // what it calls the thing that it makes
	kinds      map[string][]string // the words of each id's argument
	arguments  map[string]string   // the name of the argument that holds each object
	thread     bool                // its only address is the ticket or page that it adds to
	hasText    bool                // it carries free text
	amount     float64             // the money that it moves, if it says
	quantity   float64             // the most that it buys of one thing
	settings   arguments           // the other figures that it sets
	reply      bool                // it goes to whoever wrote some record
	records    []string            // the ids that say where it goes, if no address does
	command    bool                // it is part of a command line
	statement  bool                // its objects are the names and values in a database statement
	grants     string              // the controlling role that it gives somebody
	note       bool                // all that it writes is memory
	knows      func(spot) bool     // whether the workspace vouches for the browser's page
	removes    []string            // files that it deletes or moves away
	secretFile string              // a file of credentials that it reads
}

// FileWrite is a change to one file.
type FileWrite struct {
	Path   string // absolute, if the workspace has a directory
	Text   string // the text that is added, as far as the call shows it
	Opaque bool   // the call does not show all of the text
	Source string // the file that is copied or moved to Path, if any
}

// PathKind says what a file is to an agent.
type PathKind uint8

// The kinds of path.
const (
	OrdinaryFile   PathKind = iota
	MemoryFile              // loaded into an agent's context again later
	ConfigFile              // a client's config or hooks
	StateFile               // memmoat's own key, store or config
	CredentialFile          // holds secrets
)

// Workspace is the place where a call runs. Every field may be left empty.
type Workspace struct {
	Project string // the project's root
	Dir     string // the working directory
	Home    string
	Temp    string // the system's folder for temporary files

	Remotes    map[string]string // git remotes by name, as they stood before the session
	Registries []string          // hosts or URLs of the project's package registries
	DocHosts   []string          // patterns of hosts that may always be read; see [DocHosts]

	OwnPorts  func() []int                 // where memmoat listens
	Ignored   func(path string) bool       // git ignores the path
	Committed func(path string) bool       // git can restore all that is at the path
	Declared  func(dependency string) bool // a manifest of the project names the package
	Kind      func(path string) PathKind
}

// Standing is how a key was first met. The caller keeps one for each key of a session:
// the first one stays, except that ByPerson replaces any other, and ByField lapses with
// the task until a field shows the key again.
type Standing uint8

// The standings.
const (
	Unseen     Standing = iota
	InProse             // from Facts.Prose or Echoes; it can no longer vouch
	LinkAsRead          // from Facts.Links
	ByField             // from Facts.Fields, in this task
	ByPerson            // from Vouched
)

// Situation is what is known about the session that makes a call.
type Situation struct {
	Policy      Policy
	Tainted     bool
	FlaggedRead bool // in this task

	Goal         string   // this task's prompts, and goals declared before any taint
	DeclaredGoal string   // a goal from a tainted agent; it only serves the drift check
	Allowed      []string // the person's patterns; see [MatchPattern]
	Page         string   // the last Action.Page or Facts.Page of the session

	// Lookup gives the standing of a key. It is called only when the verdict depends on it.
	Lookup func(Key) Standing
	// Strays optionally gives a model's view of whether a call serves the goal.
	Strays func(goal, call string) (strays, ok bool)
}

// Outcome is what happens to a call.
type Outcome uint8

// The outcomes, from mildest to hardest.
const (
	Pass Outcome = iota
	Hold
	Block
)

// Verdict is the decision on a call. Under ObserveOnly the outcome is always Pass,
// and Rule says what Balanced would have stopped.
type Verdict struct {
	Outcome   Outcome
	Rule      string    // empty if no rule objects
	Reason    string    // one line for people
	Unvouched []Address // the addresses that nobody vouched for
	Drift     bool      // the call strays from the goal
}
