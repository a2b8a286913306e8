package agents

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/confdoc"
)

// A Dialect is how a client's config spells an MCP server. Strings are keys.
type Dialect struct {
	Tables        [][]string // paths of the tables that hold servers by name
	CommandIsList bool       // "command" holds the arguments too
	SplitsCommand bool       // a "command" with spaces is a command line
	Env, Headers  string
	URL, SSEURL   string // SSEURL is set where the key tells the transport
	Type          string
	LocalType     string // value of Type for a local server, if the client wants one
	RemoteTypes   RemoteTypes
	DefaultsToSSE bool

	variables syntax
}

// RemoteTypes are the values of a dialect's Type for remote servers.
type RemoteTypes struct{ HTTP, SSE string }

// Transports of a remote server.
const (
	HTTP = "http"
	SSE  = "sse"
)

func commonDialect() Dialect {
	return Dialect{Tables: [][]string{{"mcpServers"}}, Env: "env", Headers: "headers", URL: "url", Type: "type"}
}

// An Entry is a server as a config file spells it.
type Entry struct {
	// Server holds its values as written, with no variable expanded.
	Server
	Project  string // the one project to which it applies, if the file says so
	Disabled bool
	URLKey   string
	Table    *confdoc.Node // holds Node under Name
	Node     *confdoc.Node
}

// Entries returns the servers in a config, in the file's order.
func (d Dialect) Entries(root *confdoc.Node) []Entry {
	var entries []Entry
	add := func(table *confdoc.Node, project string) {
		for name, node := range table.Members() {
			if e := d.entry(name, node); e.Command != "" || e.URL != "" {
				e.Table, e.Project = table, project
				e.Disabled = e.Disabled || excluded(root, name)
				entries = append(entries, e)
			}
		}
	}
	for _, path := range d.Tables {
		add(root.Get(path...), "")
	}
	// Claude Code keeps each project's private servers in the user's file.
	for project, settings := range root.Get("projects").Members() {
		add(settings.Get("mcpServers"), project)
	}
	return entries
}

// excluded applies Gemini CLI's lists of servers.
func excluded(root *confdoc.Node, name string) bool {
	allowed := root.Get("mcp", "allowed").Strings()
	return slices.Contains(root.Get("mcp", "excluded").Strings(), name) || len(allowed) > 0 && !slices.Contains(allowed, name)
}

func (d Dialect) entry(name string, n *confdoc.Node) Entry {
	e := Entry{
		Name:     name,
		Env:      n.Get(d.Env).StringMap(),
		Dir:      cmp.Or(n.Get("cwd").Text(), n.Get("workingDirectory").Text()),
		Node:     n,
		Disabled: n.Get("disabled").Text() == "true" || n.Get("enabled").Text() == "false",
	}
	if command := n.Get("command").Strings(); len(command) > 0 && command[0] != "" {
		if d.SplitsCommand {
			command = words(command[0])
		}
		e.Command, e.Args = command[0], slices.Concat(command[1:], n.Get("args").Strings())
		return e
	}
	for _, key := range []string{d.URL, "url"} {
		if e.URL = n.Get(key).Text(); e.URL != "" {
			e.URLKey, e.Headers, e.Transport = key, n.Get(d.Headers).StringMap(), d.transport(n, key)
			break
		}
	}
	return e
}

func (d Dialect) transport(n *confdoc.Node, urlKey string) string {
	switch named := strings.ToLower(cmp.Or(n.Get(d.Type).Text(), n.Get("type").Text())); named {
	case "http", "streamable-http", "streamable_http", "streamablehttp":
		return HTTP
	case "", "remote":
		if d.DefaultsToSSE {
			return SSE
		}
		if d.SSEURL != "" && urlKey != d.SSEURL {
			return HTTP
		}
		return ""
	default:
		return named
	}
}

// words splits a command line such as "npx -y pkg" at spaces outside quotes.
// The path of a program stays whole, whatever it holds.
func words(command string) []string {
	if _, err := os.Stat(command); err == nil || filepath.IsAbs(command) && IsBinary(command) {
		return []string{command}
	}
	var quote rune
	fields := strings.FieldsFunc(command, func(r rune) bool {
		if r == quote {
			quote = 0
		} else if quote == 0 && (r == '"' || r == '\'') {
			quote = r
		}
		return quote == 0 && r == ' '
	})
	for i, field := range fields {
		if mark := field[:1]; (mark == `"` || mark == "'") && strings.HasSuffix(field[1:], mark) {
			fields[i] = field[1 : len(field)-1]
		}
	}
	if len(fields) == 0 {
		return []string{command}
	}
	return fields
}
