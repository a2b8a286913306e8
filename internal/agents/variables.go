package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"memmoat/internal/project"
)

// syntax is the way a client writes variables in its config.
type syntax int

const (
	literal syntax = iota // none
	braced                // ${V} and ${V:-default}
	bare                  // those and $V
	editor                // ${env:V}, ${workspaceFolder}, ${input:id} and the like
	tagged                // {env:V} and {file:path}
)

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{[^{}]+\}|\$[A-Za-z_]\w*|\{(?:env|file):[^{}]+\}`)
})

// An expander fills in variables as one client would, and keeps the first failure.
type expander struct {
	syntax  syntax
	dir     string // of the config file
	project string
	err     error
}

func (x *expander) expand(s string) string {
	return placeholder().ReplaceAllStringFunc(s, func(written string) string {
		name := strings.Trim(written, "${}")
		switch inBraces := strings.HasPrefix(written, "${"); {
		case x.syntax == tagged && (strings.HasPrefix(name, "env:") || strings.HasPrefix(name, "file:")):
			dollar, _, _ := strings.Cut(written, "{") // which is only text here
			return dollar + x.named(name, written)
		case x.syntax == editor && inBraces:
			return x.named(name, written)
		case x.syntax == braced && inBraces, x.syntax == bare && written[0] == '$':
			name, fallback, hasFallback := strings.Cut(name, ":-")
			if value, ok := os.LookupEnv(name); ok || hasFallback {
				return cmp.Or(value, fallback)
			}
		}
		return written
	})
}

func (x *expander) named(name, written string) string {
	switch kind, argument, _ := strings.Cut(name, ":"); kind {
	case "env":
		return os.Getenv(argument)
	case "file":
		data, err := os.ReadFile(project.Absolute(x.dir, argument))
		x.err = cmp.Or(x.err, err)
		return strings.TrimSpace(string(data))
	case "input":
		x.err = cmp.Or(x.err, fmt.Errorf("only the editor can ask for %s; guard this server with `memmoat install` instead", written))
	case "userHome":
		return resolve("~", "")
	case "workspaceFolder", "workspaceRoot":
		return x.project
	case "workspaceFolderBasename":
		return filepath.Base(x.project)
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	return written
}

func (x *expander) expandMap(written map[string]string) map[string]string {
	values := make(map[string]string, len(written))
	for key, value := range written {
		values[key] = x.expand(value)
	}
	return values
}
