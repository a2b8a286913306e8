package wire

// Stateless is the first protocol revision without a handshake, in which each
// request says for itself what the client speaks.
const Stateless = "2026-07-28"

// LastStateful is the last revision that begins with initialize.
const LastStateful = "2025-11-25"

// Revisions returns the protocol revisions that memmoat speaks, newest first.
func Revisions() []string {
	return []string{Stateless, LastStateful, "2025-06-18", "2025-03-26", "2024-11-05"}
}

// Keys of _meta in the stateless revisions.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// Meta returns the members of the body's _meta.
func (m *Message) Meta() Object { return m.Body.Open("_meta") }

// Version returns the revision that a stateless request names, or "".
func (m *Message) Version() string {
	if version := m.Meta().Text(MetaVersion); version >= Stateless {
		return version
	}
	return ""
}
