package memmoat

import "memmoat/internal/api"

// These are the types of the HTTP API too. docs/go-api.md lists their fields.
type (
	// A Memory is a stored text with its trust and provenance.
	Memory = api.Memory
	// A Note is a memory to store, with a key, tags, a namespace, a time or an expiry.
	Note = api.RememberRequest
	// A Receipt says what became of a write: its id, its trust, and whether it was quarantined.
	Receipt = api.RememberResult
	// A Ref names a memory by id, or by namespace and key.
	Ref = api.MemoryRef
	// A Selection narrows a search or a list by namespace, tags, trust or value.
	Selection = api.Selection
	// A Query is a search, with a [Selection] and a budget of tokens.
	Query = api.RecallRequest
	// Results holds a search's hits twice: fenced in Text, and raw in Hits.
	Results = api.RecallResult
	// A Hit is a memory with its score.
	Hit = api.Hit
	// A Listing selects a page of memories.
	Listing = api.MemoriesRequest
	// A Page is a list of memories.
	Page = api.MemoriesResult
	// Versions is a memory and its history.
	Versions = api.MemoryResult
	// An Update changes a memory's pin, tags or expiry.
	Update = api.UpdateMemoryRequest
	// A Snapshot is an agent's state and messages, to save under a name.
	Snapshot = api.CheckpointRequest
	// A Checkpoint is a saved [Snapshot] with its trust.
	Checkpoint = api.Checkpoint
	// A Label is what [Session.Write] gives a text.
	Label = api.WriteResult
	// A Gate is a held call.
	Gate = api.Gate
	// A Lineage is a memory's ancestors and descendants.
	Lineage = api.TraceResult
	// A Poison names a memory, a session or a source that turned out to be bad.
	Poison = api.TaintRequest
	// A Sweep is what a taint or a rollback set aside.
	Sweep = api.Sweep
	// Consolidation counts what [Person.Consolidate] changed.
	Consolidation = api.ConsolidateResult
	// ImportCounts counts what [Person.Import] did.
	ImportCounts = api.ImportResult
	// Trust says where a text came from.
	Trust = api.Trust
	// A State says whether a memory can be recalled.
	State = api.MemoryState
	// A Code is a kind of error.
	Code = api.Code
)

// The levels of trust.
const (
	User      = api.TrustUser  // the person typed or approved it
	Agent     = api.TrustAgent // written before its session read anything untrusted
	Untrusted = api.TrustNone  // all else
)

// The states of a memory. Only an active one is recalled.
const (
	Active      = api.Active
	Superseded  = api.Superseded
	Quarantined = api.Quarantined
	RolledBack  = api.RolledBack
)

// The kinds of error.
const (
	Invalid     = api.Invalid
	NotFound    = api.NotFound
	Denied      = api.Denied
	Conflict    = api.Conflict
	TooLarge    = api.TooLarge
	Unavailable = api.Unavailable
)

// CodeOf returns the kind of an error, and "" for nil.
func CodeOf(err error) Code { return api.CodeOf(err) }
