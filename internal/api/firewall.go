package api

import (
	"encoding/json/jsontext"

	"memmoat/internal/scan"
)

// The core's three questions, and the check of a server's tool list.
var (
	Read  = define[ReadRequest, ReadResult]("read", ScopeRead, "Report text before it enters the agent's context")
	Call  = define[CallRequest, Verdict]("call", ScopeWrite, "Ask whether a tool call may run")
	Write = define[WriteRequest, WriteResult]("write", ScopeWrite, "Label text that will be loaded again later")
	Tools = define[ToolsRequest, ToolsResult]("tools", ScopeRead, "Scan and pin a server's tool definitions")
	Scan  = define[ScanRequest, ScanResult]("scan", ScopeRead, "Scan text without touching the session")
)

// A SourceKind says how text reached the agent.
type SourceKind string

const (
	// FromTool is a tool's result or error. It taints, and the fields of records
	// in it can vouch.
	FromTool SourceKind = "tool"
	// FromContent is a resource, a prompt, a request from a server, or any other
	// prose. It taints.
	FromContent SourceKind = "content"
	// FromListing is a server's description of itself: lists of resources and
	// prompts, completions, progress and logs. Clients fetch those unasked, so
	// they taint only when flagged.
	FromListing SourceKind = "listing"
	// FromInstructions is a server's instructions. Like a tool's definition they
	// do not taint, and are withheld when flagged.
	FromInstructions SourceKind = "instructions"
	// FromFile is a memory file's unreviewed lines. It taints.
	FromFile SourceKind = "file"
)

// A Part is one place in a message where there is text.
type Part struct {
	Place string `json:"place,omitzero"` // such as "content[0].text"
	Text  string `json:"text"`           // plain text, or raw JSON
	// Prose marks JSON that is not a record which the tool returned, such as an
	// error or metadata. It is scanned, and never vouches.
	Prose bool `json:"prose,omitzero"`
}

// StructuredPlace is the place of a part that repeats a result's other parts as
// JSON. Those others are read together, as one listing.
const StructuredPlace = "structuredContent"

// A ToolRef names a tool. The core works out what it does from the pinned
// definition with that Digest, else from Definition, else from the name alone.
type ToolRef struct {
	Server     string         `json:"server,omitzero"` // empty for a client's built-in tools
	Tool       string         `json:"tool,omitzero"`
	Digest     string         `json:"digest,omitzero"`     // from [ToolsResult]
	Definition jsontext.Value `json:"definition,omitzero"` // an MCP tool object, for tools that are not pinned
}

// UnnamedServer is the Server of an MCP tool when the client does not say whose it is.
const UnnamedServer = "mcp"

// Label names the tool for people.
func (t ToolRef) Label() string {
	if t.Server == "" || t.Tool == "" {
		return t.Server + t.Tool
	}
	return t.Server + "/" + t.Tool
}

// Whereabouts is what a hook knows of a call and a proxy does not.
type Whereabouts struct {
	// Conversation is the client's own id for the context. Taint follows it into
	// any session where it turns up.
	Conversation string `json:"conversation,omitzero"`
	Dir          string `json:"dir,omitzero"` // what relative paths start from
	// Bystander is set by an adapter that only watches the client. If a proxy of
	// this session fronts the tool's server, that proxy judges and this passes.
	// The result of a held call shows that the person let it run in the client.
	Bystander bool `json:"bystander,omitzero"`
}

// ReadRequest is text on its way to the agent.
type ReadRequest struct {
	ToolRef
	Whereabouts
	Kind      SourceKind     `json:"kind,omitzero"`      // [FromTool] if empty
	Arguments jsontext.Value `json:"arguments,omitzero"` // of the call that produced it
	Target    string         `json:"target,omitzero"`    // the URI or path read, if Arguments do not say
	Parts     []Part         `json:"parts"`
}

// ReadResult says how to deliver the text. It is already on record.
type ReadResult struct {
	Flagged  bool           `json:"flagged"`
	Findings []scan.Finding `json:"findings,omitzero"` // without excerpts, so fit for the agent to see
	Warning  string         `json:"warning,omitzero"`  // to deliver along with flagged text
	Withhold bool           `json:"withhold,omitzero"` // deliver Warning in place of the text
}

// CallRequest is an action that the agent wants to take. Asking again is how a
// held call is resumed: once approved, exactly one asking passes.
type CallRequest struct {
	ToolRef
	Whereabouts
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// A Decision is the answer to a call.
type Decision string

// Only Pass lets a call run. An adapter that gets an error instead holds the call.
const (
	Pass  Decision = "pass"
	Hold  Decision = "hold"
	Block Decision = "block"
)

// A Verdict is a decision with its reason.
type Verdict struct {
	Decision Decision `json:"decision"`
	Rule     string   `json:"rule,omitzero"`
	// Message is the whole text for the agent when the call does not pass: the
	// reason, the trail, "gate_id=<id>" and what the person can do.
	Message string `json:"message,omitzero"`
	Gate    *Gate  `json:"gate,omitzero"`  // set when held
	Drift   bool   `json:"drift,omitzero"` // the call strays from the goal
}

// WriteRequest is text that is about to be stored.
type WriteRequest struct {
	Text string `json:"text"`
	What string `json:"what,omitzero"` // such as "memory" or "handoff", for the audit trail
}

// WriteResult is what to store, and under which label.
type WriteResult struct {
	Text       string         `json:"text"`              // with credentials and canaries taken out
	Redacted   []string       `json:"redacted,omitzero"` // the kinds taken out, to tell the writer
	Trust      Trust          `json:"trust"`
	Quarantine bool           `json:"quarantine"`
	Reason     string         `json:"reason,omitzero"`
	Findings   []scan.Finding `json:"findings,omitzero"`
	Provenance Provenance     `json:"provenance"`
	// Vouched lists the addresses in Text that the person had supplied. A note
	// passes on that much vouching and no more.
	Vouched []string `json:"vouched,omitzero"`
}

// Provenance says who wrote a text, in which session, after reading what.
type Provenance struct {
	Agent   string `json:"agent"`
	Session string `json:"session"`
	Reads   int64  `json:"reads"`  // the session's reads 1 to Reads came before the write
	Origin  string `json:"origin"` // for people: "the person", or the latest untrusted source
}

// ToolsRequest is a server's tool list, or one page of it.
type ToolsRequest struct {
	Server string           `json:"server"`
	Tools  []jsontext.Value `json:"tools"`
}

// ToolsResult has one entry for each tool, in order.
type ToolsResult struct {
	Tools []ToolState `json:"tools"`
}

// ToolState says whether a tool may be listed. Calls to a blocked tool are
// refused by [Call]. Asking again shows whether the person has accepted it since.
type ToolState struct {
	Name    string `json:"name"`
	Digest  string `json:"digest"`
	Blocked bool   `json:"blocked"`
	Reason  string `json:"reason,omitzero"` // never repeats the definition's text
}

// ScanRequest is text to scan.
type ScanRequest struct {
	Surface scan.Surface `json:"surface"`
	Text    string       `json:"text"`
}

// ScanResult is what the scanner found.
type ScanResult struct {
	Flagged  bool           `json:"flagged"`
	Findings []scan.Finding `json:"findings,omitzero"`
}
