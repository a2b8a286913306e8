package agents

import (
	"cmp"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// IsBinary reports whether a command is a memmoat binary, this one or another,
// also with a version or a platform in its name.
func IsBinary(command string) bool {
	name := path.Base(strings.ToLower(strings.ReplaceAll(command, `\`, "/")))
	if suffixed, _ := path.Match(`memmoat[\-_.]*`, name); name == "memmoat" || suffixed && !strings.Contains(name, " ") {
		return true
	}
	self, err := os.Executable()
	return err == nil && command == self
}

// IsMemmoat reports whether the server is "memmoat serve".
func (s Server) IsMemmoat() bool { return s.runs("serve") }

// IsProxied reports whether the server is behind "memmoat proxy".
func (s Server) IsProxied() bool { return s.runs("proxy") }

func (s Server) runs(subcommand string) bool {
	at := s.subcommandAt()
	return at < len(s.Args) && s.Args[at] == subcommand && IsBinary(s.Command)
}

// subcommandAt counts the arguments that memmoat's global flags take up.
func (s Server) subcommandAt() (at int) {
	for ; at < len(s.Args) && strings.HasPrefix(s.Args[at], "--"); at++ {
		if s.Args[at] == "--home" {
			at++
		}
	}
	return at
}

// ProxyArgs are the arguments of "memmoat proxy" that say what it fronts.
type ProxyArgs struct {
	Name, Home             string
	Command                []string
	URL, URLEnv, Transport string
	Headers                []string // "Name: value"
	HeaderEnv              []string // "Name=VARIABLE"
	BearerEnv              string
}

// Bind defines the flags, for the command itself and for reading an entry that runs it.
func (p *ProxyArgs) Bind(f *pflag.FlagSet) {
	f.SetInterspersed(false)
	f.StringVar(&p.Name, "name", "", "the name under which its tools are pinned (default: from its command or URL)")
	f.StringVar(&p.URL, "url", "", "the `URL` of a remote server")
	f.StringVar(&p.URLEnv, "url-env", "", "take the URL from this environment `VARIABLE`")
	f.StringVar(&p.Transport, "transport", "", "http or sse (default: http, and sse if the server refuses that)")
	f.StringArrayVar(&p.Headers, "header", nil, "send this `'Name: value'` header")
	f.StringArrayVar(&p.HeaderEnv, "header-env", nil, "send a header whose value is in the environment: `Name=VARIABLE`")
	f.StringVar(&p.BearerEnv, "bearer-env", "", "send the bearer token in this environment `VARIABLE`")
}

// ProxyArgs parses the arguments of a server that IsProxied.
func (s Server) ProxyArgs() (ProxyArgs, error) {
	var p ProxyArgs
	flags := pflag.NewFlagSet("proxy", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.StringVar(&p.Home, "home", "", "")
	p.Bind(flags)
	flags.Bool("json", false, "")
	at := s.subcommandAt()
	err := flags.Parse(slices.Concat(s.Args[:at], s.Args[at+1:]))
	p.Command = flags.Args()
	return p, err
}

// Server returns the server that the arguments describe, with lookup as the proxy's environment.
func (p *ProxyArgs) Server(lookup func(variable string) string) Server {
	if len(p.Command) > 0 {
		return Server{Name: p.Name, Command: p.Command[0], Args: p.Command[1:]}
	}
	s := Server{Name: p.Name, URL: p.URL, Transport: p.Transport, Headers: map[string]string{}}
	if p.URLEnv != "" {
		s.URL = lookup(p.URLEnv)
	}
	for _, header := range p.Headers {
		name, value, _ := strings.Cut(header, ":")
		s.Headers[name] = strings.TrimSpace(value)
	}
	for _, header := range p.HeaderEnv {
		if name, variable, _ := strings.Cut(header, "="); lookup(variable) != "" {
			s.Headers[name] = lookup(variable)
		}
	}
	if p.BearerEnv != "" {
		s.Headers["Authorization"] = "Bearer " + lookup(p.BearerEnv)
	}
	return s
}

// Unwrap returns the server that s has behind "memmoat proxy", or else s.
func (s Server) Unwrap() Server {
	if !s.IsProxied() {
		return s
	}
	p, err := s.ProxyArgs()
	inner := p.Server(func(variable string) string { return cmp.Or(s.Env[variable], os.Getenv(variable)) })
	inner.Name, inner.Source, inner.Err = s.Name, s.Source, cmp.Or(s.Err, err)
	if inner.Command != "" {
		inner.Env, inner.Dir = s.Env, s.Dir
	}
	return inner.Unwrap()
}
