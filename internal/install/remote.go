package install

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/confdoc"
)

// Secrets reach the proxy in its environment, because other users can read a command line.
const (
	urlVariable    = "MCP_URL"
	headerVariable = "MCP_HEADER_"
)

// Codex's keys for secrets that are in its own environment.
const (
	codexBearer  = "bearer_token_env_var"
	codexHeaders = "env_http_headers"
	codexForward = "env_vars"
)

// remoteOnly lists keys that a local entry must not have. The proxy needs none
// of them, and uninstall takes them back from the backup.
func remoteOnly(d agents.Dialect) []string {
	return slices.Compact([]string{d.Type, "type", "oauth", "auth", "authProviderType", "scopes", "sslVerify"})
}

func (e *editor) remoteObstacle(entry agents.Entry) string {
	n := entry.Node
	if entry.Transport != "" && entry.Transport != agents.HTTP && entry.Transport != agents.SSE {
		return fmt.Sprintf("memmoat does not speak the transport %q", entry.Transport)
	}
	if entry.URLKey != "url" && n.Get("url") != nil {
		return fmt.Sprintf(`it has both %q and "url"`, entry.URLKey)
	}
	for _, key := range []string{
		"headersHelper", "http_headers_helper", "bearer_token", "oauth_resource", "targetAudience", "clientCert", "clientKey",
		"oauth.clientId", "oauth.client_id", "oauth.authorizationUrl", "oauth.authServerMetadataUrl", "auth.CLIENT_ID",
	} {
		if n.Get(strings.Split(key, ".")...) != nil {
			return fmt.Sprintf("it signs in with %q, which only the client can use", key)
		}
	}
	if provider := n.Get("authProviderType").Text(); provider != "" && provider != "dynamic_discovery" {
		return `it signs in with "authProviderType", which only the client can use`
	}
	if n.Get("sslVerify").Text() == "false" {
		return "it turns off certificate checks, which memmoat does not do"
	}
	return ""
}

// guardRemote turns a remote entry into a local one that runs the proxy. It
// reports whether the server may want a login.
func (e *editor) guardRemote(entry agents.Entry) (login bool) {
	d, n := e.client.Dialect, entry.Node
	login = len(entry.Headers) == 0 && n.Get(codexBearer) == nil && n.Get(codexHeaders) == nil && n.Get("oauth").Text() != "false"
	args := e.arguments("proxy", "--name", entry.Name)
	variables := moveHeadersToEnv(n, d)
	if mayHoldSecret(entry.URL) {
		object(n, d.Env).Set(urlVariable, n.Get(entry.URLKey))
		args = append(args, "--url-env", urlVariable)
	} else {
		args = append(args, "--url", entry.URL)
	}
	if entry.Transport == agents.SSE {
		args = append(args, "--transport", agents.SSE)
	}
	var forward []string
	for header, variable := range n.Get(codexHeaders).Members() {
		variables, forward = append(variables, header+"="+variable.Text()), append(forward, variable.Text())
	}
	for _, pair := range variables {
		args = append(args, "--header-env", pair)
	}
	if variable := n.Get(codexBearer).Text(); variable != "" {
		args, forward = append(args, "--bearer-env", variable), append(forward, variable)
	}
	if len(forward) > 0 {
		n.Rename(codexBearer, codexForward)
		n.Set(codexForward, forward)
	}
	n.Delete(codexHeaders)
	for _, key := range remoteOnly(d) {
		if key == d.Type && d.LocalType != "" {
			n.Set(key, d.LocalType)
		} else {
			n.Delete(key)
		}
	}
	n.Rename(entry.URLKey, "command")
	e.setCommand(n, args)
	return login
}

// mayHoldSecret reports whether a URL has a user, a query, a variable, or a path element as long as a key.
func mayHoldSecret(address string) bool {
	elements := strings.Split(address, "/")
	return strings.ContainsAny(address, "@?${") ||
		slices.ContainsFunc(elements[min(3, len(elements)):], func(element string) bool { return len(element) >= 16 })
}

// host returns the part of a URL that is safe to show.
func host(address string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return u.Host
	}
	return "a remote server"
}

// object returns n's member of that name, making it an object if it is none.
func object(n *confdoc.Node, key string) *confdoc.Node {
	if child := n.Get(key); child.Kind() == confdoc.Object {
		return child
	}
	return n.Set(key, confdoc.Fields{})
}

// moveHeadersToEnv returns a "Header=VARIABLE" for each header. It renames
// where it can, so that values keep their spelling and comments.
func moveHeadersToEnv(n *confdoc.Node, d agents.Dialect) (pairs []string) {
	headers := n.Get(d.Headers)
	if headers.Len() > 0 && n.Get(d.Env).Len() == 0 {
		n.Rename(d.Headers, d.Env)
	}
	for header, value := range headers.Members() {
		if headers.Get(header) != value {
			continue // a duplicate
		}
		env, variable := object(n, d.Env), headerVariable+strings.Map(variableRune, header)
		for env.Get(variable) != nil {
			variable += "_"
		}
		if pairs = append(pairs, header+"="+variable); env == headers {
			env.Rename(header, variable)
		} else {
			env.Set(variable, value)
		}
	}
	n.Delete(d.Headers)
	return pairs
}

func variableRune(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return r - 'a' + 'A'
	case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return r
	}
	return '_'
}

// unguardRemote undoes guardRemote, with the URL and headers that the entry has now.
func (e *editor) unguardRemote(entry, was agents.Entry, args agents.ProxyArgs) {
	d, n := e.client.Dialect, entry.Node
	urlKey, kind := d.URL, d.RemoteTypes.HTTP
	if args.Transport == agents.SSE {
		urlKey, kind = cmp.Or(d.SSEURL, d.URL), d.RemoteTypes.SSE
	}
	unchanged := was.URL != "" && (was.Transport == agents.SSE) == (args.Transport == agents.SSE)
	if unchanged {
		urlKey = was.URLKey
	}
	n.Delete("args")
	n.Rename("command", urlKey)
	n.Set(urlKey, cmp.Or(args.URL, entry.Env[args.URLEnv]))
	n.Get(d.Env).Delete(args.URLEnv)
	if args.BearerEnv != "" {
		n.Rename(codexForward, codexBearer)
		n.Set(codexBearer, args.BearerEnv)
	}
	n.Delete(codexForward)
	moveEnvToHeaders(n, d, args)

	if !unchanged && kind != "" {
		n.Set(d.Type, kind)
	} else if was.Node.Get(d.Type) == nil {
		n.Delete(d.Type)
	}
	previous := ""
	for key, value := range was.Node.Members() {
		emptied := (key == d.Headers || key == d.Env) && value.Len() == 0 && n.Get(key) == nil
		if unchanged && slices.Contains(remoteOnly(d), key) || emptied {
			n.SetAfter(previous, key, value)
		}
		previous = key
	}
}

func moveEnvToHeaders(n *confdoc.Node, d agents.Dialect, args agents.ProxyArgs) {
	env := n.Get(d.Env)
	headerOf := map[string]string{}
	for _, pair := range args.HeaderEnv {
		if header, variable, _ := strings.Cut(pair, "="); env.Get(variable) != nil {
			headerOf[variable] = header
		} else {
			object(n, codexHeaders).Set(header, variable)
		}
	}
	if len(headerOf) > 0 && len(headerOf) == env.Len() {
		n.Rename(d.Env, d.Headers)
	}
	for variable, value := range env.Members() {
		if header, ok := headerOf[variable]; ok && n.Get(d.Headers) == env {
			env.Rename(variable, header)
		} else if ok {
			object(n, d.Headers).Set(header, value)
			env.Delete(variable)
		}
	}
	for _, line := range args.Headers {
		header, value, _ := strings.Cut(line, ":")
		object(n, d.Headers).Set(header, strings.TrimSpace(value))
	}
	if n.Get(d.Env).Len() == 0 {
		n.Delete(d.Env)
	}
}
