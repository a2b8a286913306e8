package api

import (
	"encoding/json/jsontext"
	"time"
)

// Operations on memories. Each one that returns a memory's text to an agent
// also records that the agent has read it.
var (
	Remember     = define[RememberRequest, RememberResult]("memory/remember", ScopeWrite, "Store a memory, or revise one")
	Recall       = define[RecallRequest, RecallResult]("memory/recall", ScopeRead, "Find the memories that best match a query")
	Memories     = define[MemoriesRequest, MemoriesResult]("memory/list", ScopeRead, "List memories, latest first")
	GetMemory    = define[MemoryRef, MemoryResult]("memory/get", ScopeRead, "Show one memory and its history")
	UpdateMemory = define[UpdateMemoryRequest, Memory]("memory/update", ScopeWrite, "Pin, tag or expire a memory")
	Forget       = define[MemoryRef, ForgetResult]("memory/forget", ScopeWrite, "Erase a memory, its history and its copies")
	Namespaces   = define[Empty, NamespacesResult]("memory/namespaces", ScopeRead, "List the namespaces that hold memories")
	Import       = define[ImportRequest, ImportResult]("memory/import", ScopeWrite, "Store memories from a file, as untrusted")
	Consolidate  = define[Empty, ConsolidateResult]("memory/consolidate", ScopeApprove, "Fold duplicates and let unused memories sink")
	EmbedPending = define[Empty, EmbedResult]("memory/embed", ScopeApprove, "Embed a batch of the memories that have no vector yet")
	Reindex      = define[Empty, Empty]("memory/reindex", ScopeApprove, "Build the index anew from the memories")
	MemoryStats  = define[Empty, MemoryStatsResult]("memory/stats", ScopeApprove, "Count memories by state and trust")
)

// Limits on memories.
const (
	MaxMemoryBytes    = 1 << 20 // of a memory's text, and of its value
	MaxQueryBytes     = 64 << 10
	MaxPage           = 1000 // memories in one request or result
	MaxTags           = 32
	MaxKeyBytes       = 512
	MaxNamespaceDepth = 16

	DefaultRecallLimit = 10
	DefaultListLimit   = 50
	DefaultBudget      = 4000 // tokens
)

// A MemoryState says whether a memory can be recalled.
type MemoryState string

// Only an active memory that has not expired is recalled.
const (
	Active      MemoryState = "active"
	Superseded  MemoryState = "superseded"  // revised, or folded into a duplicate
	Quarantined MemoryState = "quarantined" // waits for the person
	RolledBack  MemoryState = "rolled_back" // written after the time that the store was taken back to
)

// A Memory is a stored text with its label and provenance. A checkpoint is one too.
type Memory struct {
	ID         string         `json:"id"`
	Text       string         `json:"text"` // empty if quarantined, except for the person
	Value      jsontext.Value `json:"value,omitzero"`
	Namespace  string         `json:"namespace,omitzero"`
	Key        string         `json:"key,omitzero"`
	Tags       []string       `json:"tags,omitzero"`
	Shared     bool           `json:"shared,omitzero"` // else only the agent that wrote it, and the person, see it
	Checkpoint bool           `json:"checkpoint,omitzero"`

	Trust      Trust       `json:"trust"`
	Provenance Provenance  `json:"provenance"`
	State      MemoryState `json:"state"`
	Reason     string      `json:"reason,omitzero"` // why it is in that state
	Pinned     bool        `json:"pinned,omitzero"`
	Faded      bool        `json:"faded,omitzero"` // long unused, so it ranks lower

	Time    time.Time `json:"time"`    // when it happened or became true
	Created time.Time `json:"created"` // when its first version was written
	Written time.Time `json:"written"` // when this version was
	Expires time.Time `json:"expires,omitzero"`

	Supersedes   []string `json:"supersedes,omitzero"`
	SupersededBy string   `json:"superseded_by,omitzero"`
}

// RememberRequest is a text to keep. Nothing in it can raise the text's trust.
type RememberRequest struct {
	Text string `json:"text,omitzero"` // if empty, the text in Value
	// Value is any JSON to keep with the text. It passes the same gate.
	Value jsontext.Value `json:"value,omitzero"`
	// Namespace is names joined by "/", each as [CheckName] allows. Empty is the
	// default namespace.
	Namespace string `json:"namespace,omitzero"`
	// Key makes the write supersede the namespace's memory with that key.
	Key string `json:"key,omitzero"`
	// Supersedes is the id of a memory to revise. The new version takes its
	// namespace and key, and its tags unless new ones are given.
	Supersedes string    `json:"supersedes,omitzero"`
	Tags       []string  `json:"tags,omitzero"`
	Shared     bool      `json:"shared,omitzero"` // with the tenant's other agents, as the person's always are
	Pinned     bool      `json:"pinned,omitzero"`
	Time       time.Time `json:"time,omitzero"` // now, if zero
	Expires    time.Time `json:"expires,omitzero"`
}

// RememberResult says what became of a write. It is on disk.
type RememberResult struct {
	ID         string      `json:"id"`
	Trust      Trust       `json:"trust"`
	State      MemoryState `json:"state"`
	Reason     string      `json:"reason,omitzero"`
	Duplicate  bool        `json:"duplicate,omitzero"` // the text was there already, under ID
	Superseded string      `json:"superseded,omitzero"`
	Redacted   []string    `json:"redacted,omitzero"` // the kinds of credential taken out
	Message    string      `json:"message"`           // all of that, for the writer
}

// A Selection narrows a search or a list.
type Selection struct {
	Namespace string   `json:"namespace,omitzero"`
	Below     bool     `json:"below,omitzero"` // also the namespaces below it; with no namespace, all
	Tags      []string `json:"tags,omitzero"`  // all of them
	Trust     Trust    `json:"trust,omitzero"` // this or higher
	// Filter is a JSON object that a memory's value must match. Each member is a
	// value to equal, an object to match in turn, or an object of the operators
	// $eq, $ne, $gt, $gte, $lt, $lte, $in and $nin.
	Filter jsontext.Value `json:"filter,omitzero"`
	Limit  int            `json:"limit,omitzero"`
	Offset int            `json:"offset,omitzero"`
}

// RecallRequest is a question. It is searched as plain text.
type RecallRequest struct {
	Query string `json:"query"`
	Selection
	Budget  int  `json:"budget,omitzero"` // tokens that the fenced text may take
	Explain bool `json:"explain,omitzero"`
	// Briefing is for the start of a session. It uses no model, and fills what the
	// query leaves of the limit with trusted pinned memories, then the person's latest.
	Briefing bool `json:"briefing,omitzero"`
}

// RecallResult is the answer, twice: fenced for a model, and as data for a program.
type RecallResult struct {
	// Text is the fence. To fit the budget it shows only the best passage of a
	// long memory, and then leaves out the last hits.
	Text    string `json:"text"`
	Hits    []Hit  `json:"hits"`
	Warning string `json:"warning,omitzero"` // why only words were searched, though there is a model
}

// A Hit is a recalled memory.
type Hit struct {
	Memory
	Score float64      `json:"score"`
	Why   *Explanation `json:"why,omitzero"`
}

// An Explanation gives the parts of a score:
// (Words + Meaning + Context) × Fit × Standing × Crowding.
type Explanation struct {
	Matched  []string `json:"matched"`  // the query's words that the memory holds
	Words    float64  `json:"words"`    // from those
	Meaning  float64  `json:"meaning"`  // from its vector
	Context  float64  `json:"context"`  // from the turns around it in a conversation
	Fit      float64  `json:"fit"`      // for the date, speaker or kind of answer asked for
	Standing float64  `json:"standing"` // for its trust, a pin, or disuse
	Crowding float64  `json:"crowding"` // for copies and memories of its origin above it
}

// MemoriesRequest selects memories. Only the person may ask for a state but [Active].
type MemoriesRequest struct {
	Selection
	State       MemoryState `json:"state,omitzero"` // [Active] if empty
	All         bool        `json:"all,omitzero"`   // every state, and the expired
	OldestFirst bool        `json:"oldest_first,omitzero"`
	Page        string      `json:"page,omitzero"` // the Next of the page before
}

// MemoriesResult is one page of memories.
type MemoriesResult struct {
	Memories []Memory `json:"memories"`
	Next     string   `json:"next,omitzero"` // set if there may be more
	Text     string   `json:"text,omitzero"` // the page, fenced and cut to the default budget; not for the person
}

// A MemoryRef names a memory by id, or else by namespace and key.
type MemoryRef struct {
	ID        string `json:"id,omitzero"`
	Namespace string `json:"namespace,omitzero"`
	Key       string `json:"key,omitzero"`
}

// MemoryResult is a memory and, if it was asked for by id, the versions before it, latest first.
type MemoryResult struct {
	Memory  Memory   `json:"memory"`
	History []Memory `json:"history,omitzero"`
	Text    string   `json:"text"` // all of them, fenced
}

// UpdateMemoryRequest changes what it gives. The result has no text.
type UpdateMemoryRequest struct {
	MemoryRef
	Pinned  *bool      `json:"pinned,omitzero"`
	Tags    *[]string  `json:"tags,omitzero"`
	Expires *time.Time `json:"expires,omitzero"` // the zero time for never
}

// ForgetResult lists what was erased. A tainted agent that would erase what
// another session wrote is held instead, with a [Denied] error that has the gate's id.
type ForgetResult struct {
	IDs []string `json:"ids"`
	// Scrubbed lists what was derived from the memory and quoted it. The quote is gone.
	Scrubbed []string `json:"scrubbed,omitzero"`
}

// NamespacesResult lists namespaces in order. The default one is "".
type NamespacesResult struct {
	Namespaces []string `json:"namespaces"`
}

// ImportRequest is a batch of memories from Source. Their ids, trust and
// provenance are ignored. One that was private or quarantined stays so, and one
// that was superseded or rolled back is skipped.
type ImportRequest struct {
	Source   string   `json:"source"`
	Memories []Memory `json:"memories"`
}

// ImportResult counts what became of a batch.
type ImportResult struct {
	Stored      int `json:"stored"`
	Duplicates  int `json:"duplicates"`
	Quarantined int `json:"quarantined"`
	Redacted    int `json:"redacted"`
	Skipped     int `json:"skipped"`
}

// ConsolidateResult counts what consolidation changed.
type ConsolidateResult struct {
	Examined int `json:"examined"`
	Folded   int `json:"folded"`
	Faded    int `json:"faded"`
	Revived  int `json:"revived"`
}

// EmbedResult says how far embedding has come. Model is empty if there is none.
type EmbedResult struct {
	Model   string `json:"model"`
	Pending int    `json:"pending"`
}

// MemoryStatsResult counts a tenant's memories.
type MemoryStatsResult struct {
	ByState     map[MemoryState]int `json:"by_state"`
	ByTrust     map[Trust]int       `json:"by_trust"` // of the active ones
	Checkpoints int                 `json:"checkpoints"`
}
