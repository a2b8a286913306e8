package agents

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"memmoat/internal/confdoc"
	"memmoat/internal/project"
)

// A Server is an MCP server: a command to start, or else a URL.
type Server struct {
	Name    string
	Command string
	Args    []string
	Env     map[string]string // added to the inherited environment
	Dir     string

	URL       string
	Transport string // HTTP or SSE; empty if the client tries one and then the other
	Headers   map[string]string

	Source string // the config file
	// Err says why the server cannot be started as its client would start it.
	// The other servers in its file are not affected.
	Err error
}

// ReadConfig parses a client's config file: TOML by its name, or else JSON5.
func ReadConfig(path string) (*confdoc.Doc, error) {
	data, err := confdoc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return confdoc.Parse(path, data)
}

// LoadServers returns the enabled servers in any client's config file, with
// variables expanded and env files read as that client would.
func LoadServers(path string) ([]Server, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	doc, err := ReadConfig(path)
	if err != nil {
		return nil, err
	}
	project, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if dir := filepath.Dir(path); filepath.Base(dir) == ".vscode" || filepath.Base(dir) == ".cursor" && dir != resolve("~/.cursor", "") {
		project = filepath.Dir(dir)
	}
	return strongest(owner(path, doc.Root).Dialect.load(doc.Root, path, project)), nil
}

// Servers returns the servers that the client starts in project, as LoadServers does.
//
// Clients ask before they start a server that came with a project, and memmoat
// cannot. So beside servers of the user's own, which are what they will have
// meant, a project's have Err set.
func (c Client) Servers(project string) ([]Server, error) {
	configs := c.Configs(project)
	if len(configs) == 0 {
		return nil, fmt.Errorf("%s has no config at %s; name one with --config", c.Title, c.UserConfig())
	}
	var all []ranked
	usersOwn := false
	for _, file := range configs {
		doc, err := ReadConfig(file.Path)
		if err != nil {
			return nil, err
		}
		for _, s := range c.Dialect.load(doc.Root, file.Path, project) {
			if file.Project && usersOwn {
				s.Err = fmt.Errorf("it came with this project; if you trust that, use --config %s", file.Path)
			}
			usersOwn = usersOwn || !file.Project && !s.disabled && !s.IsMemmoat()
			all = append(all, s)
		}
	}
	return strongest(all), nil
}

// owner guesses whose config a file is: by its place, or else by its shape.
func owner(path string, root *confdoc.Node) Client {
	for _, c := range All() {
		for _, location := range c.configs {
			_, rest := split(location, "")
			if name := filepath.Base(rest); KindOf(name) == ClientConfig {
				rest = name // it is this client's in any folder
			}
			if strings.HasSuffix(filepath.ToSlash(path), "/"+rest) {
				return c
			}
		}
	}
	for _, c := range []Client{claudeCode(), vscode(), codex(), opencode(), gemini(), windsurf()} {
		entries := c.Dialect.Entries(root)
		if c.Dialect.CommandIsList && slices.ContainsFunc(entries, func(e Entry) bool {
			kind := e.Node.Get("type").Text()
			return kind != "local" && kind != "remote"
		}) {
			return openclaw()
		}
		if len(entries) > 0 && len(entries) >= root.Get("mcpServers").Len() {
			return c
		}
	}
	return claudeCode()
}

// ranked is a server with what decides between two of one name.
type ranked struct {
	Server
	private, disabled bool
}

func (d Dialect) load(root *confdoc.Node, path, project string) []ranked {
	var servers []ranked
	for _, e := range d.Entries(root) {
		if e.Project != "" && filepath.Clean(e.Project) != filepath.Clean(project) {
			continue
		}
		s := e.expand(&expander{syntax: d.variables, dir: filepath.Dir(path), project: project})
		s.Source = path
		servers = append(servers, ranked{s, e.Project != "", e.Disabled})
	}
	// Claude Code notes what the person has turned off for one project.
	for _, key := range []string{"disabledMcpServers", "disabledMcpjsonServers"} {
		for _, name := range root.Get("projects", filepath.ToSlash(project), key).Strings() {
			servers = append(servers, ranked{Server{Name: name}, true, true})
		}
	}
	return servers
}

// strongest keeps one server of each name: a project's private one, or else the last.
func strongest(all []ranked) []Server {
	winner := map[string]int{}
	for i, s := range all {
		if old, ok := winner[s.Name]; !ok || s.private || !all[old].private {
			winner[s.Name] = i
		}
	}
	var servers []Server
	for i, s := range all {
		if winner[s.Name] == i && !s.disabled {
			servers = append(servers, s.Server)
		}
	}
	return servers
}

func (e Entry) expand(x *expander) Server {
	s := Server{
		Name: e.Name, Command: x.expand(e.Command), Dir: x.expand(e.Dir), Env: map[string]string{},
		URL: x.expand(e.URL), Transport: e.Transport, Headers: x.expandMap(e.Headers),
	}
	for _, arg := range e.Args {
		s.Args = append(s.Args, x.expand(arg))
	}
	if file := e.Node.Get("envFile").Text(); file != "" {
		s.Env, s.Err = readEnvFile(project.Absolute(x.project, x.expand(file)))
	}
	maps.Copy(s.Env, x.expandMap(e.Env))
	// Codex names the variables that hold a remote server's secrets.
	for header, variable := range e.Node.Get("env_http_headers").StringMap() {
		if value := os.Getenv(variable); value != "" {
			s.Headers[header] = value
		}
	}
	if variable := e.Node.Get("bearer_token_env_var").Text(); variable != "" {
		s.Headers["Authorization"] = "Bearer " + os.Getenv(variable)
	}
	if s.Transport != "" && s.Transport != HTTP && s.Transport != SSE {
		s.Err = fmt.Errorf("memmoat does not speak the transport %q", s.Transport)
	}
	s.Err = cmp.Or(s.Err, x.err)
	return s
}

func readEnvFile(path string) (map[string]string, error) {
	data, err := confdoc.ReadFile(path)
	if err != nil {
		return map[string]string{}, err
	}
	env, err := godotenv.Unmarshal(strings.TrimPrefix(string(data), "\uFEFF"))
	if err != nil {
		// The parser's message quotes the file, which holds secrets.
		return map[string]string{}, errors.New(path + " is not a list of NAME=value lines")
	}
	return env, nil
}
