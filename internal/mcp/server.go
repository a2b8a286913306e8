package mcp

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/config"
	"memmoat/internal/mcp/oauth"
	"memmoat/internal/mcp/transport"
	"memmoat/internal/vault"
)

// TokenVariable holds the token of an endpoint on loopback, if the person fixes it.
const TokenVariable = "MEMMOAT_HTTP_TOKEN"

// A Server is an MCP server to stand in front of.
type Server struct {
	Name   string
	Dialer transport.Dialer
	// Check, if set, is asked before each start and each tool call, and
	// refuses it with an error.
	Check func(context.Context) error
}

// NewServer returns the server that an entry of a client's config describes.
// A remote one uses the login kept in logins. A local one writes its
// diagnostics to stderr, and does not inherit memmoat's own secrets.
func NewServer(entry agents.Server, logins vault.Vault, stderr io.Writer) Server {
	if entry.URL != "" {
		header := http.Header{}
		for name, value := range entry.Headers {
			header.Set(name, value)
		}
		return Server{Name: entry.Name, Dialer: transport.Remote{
			URL: entry.URL, Header: header, SSE: entry.Transport == agents.SSE, Token: oauth.Keep(logins, entry.URL).Tokens(),
		}}
	}
	command := transport.Command{Argv: append([]string{entry.Command}, entry.Args...), Dir: entry.Dir, Stderr: stderr}
	for _, name := range append(config.SecretVariables(), TokenVariable) {
		if os.Getenv(name) != "" {
			command.Env = append(command.Env, name+"=")
		}
	}
	for name, value := range entry.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return Server{Name: entry.Name, Dialer: command}
}

// GuessName names a server that nobody named. Its tools are pinned under that
// name, so the name must outlast upgrades and changed arguments, and must not
// be the server's to choose.
func GuessName(entry agents.Server) string {
	if u, err := url.Parse(entry.URL); err == nil && u.Host != "" {
		return u.Hostname()
	}
	launchers := strings.Fields("npx npm pnpm yarn bun bunx deno node tsx uv uvx pipx python py go java dotnet ruby docker podman env sh bash cmd /c run exec dlx")
	generic := strings.Fields("index main server cli app __main__ dist build lib bin src out")
	for _, word := range append([]string{entry.Command}, entry.Args...) {
		steps := strings.FieldsFunc(word, func(r rune) bool { return r == '/' || r == '\\' })
		isOption := strings.HasPrefix(word, "-") || strings.Contains(word, "=") || word == strings.ToUpper(word)
		if isOption || slices.Contains(launchers, word) || slices.Contains(launchers, strings.TrimRight(stem(steps[len(steps)-1]), "0123456789")) {
			continue
		}
		for len(steps) > 1 && slices.Contains(generic, stem(steps[len(steps)-1])) {
			steps = steps[:len(steps)-1]
		}
		return cmp.Or(stem(steps[len(steps)-1]), "server")
	}
	return "server"
}

// stem cuts off an extension, a version or a tag.
func stem(name string) string {
	name = strings.TrimLeft(name, ".@")
	if i := strings.IndexAny(name, ".@: "); i >= 0 {
		return name[:i]
	}
	return name
}
