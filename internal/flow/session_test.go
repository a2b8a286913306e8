package flow_test

import (
	"encoding/json/jsontext"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/flow"
)

// session keeps standings the way the package asks its caller to.
type session struct {
	flow.Situation
	ws   flow.Workspace
	keys map[flow.Key]flow.Standing
}

func newSession(goal string) *session {
	s := &session{keys: map[flow.Key]flow.Standing{}, ws: workspace()}
	s.Goal, s.Lookup = goal, func(k flow.Key) flow.Standing { return s.keys[k] }
	return s
}

func (s *session) meet(keys []flow.Key, as flow.Standing) {
	for _, k := range keys {
		if s.keys[k] == flow.Unseen || as == flow.ByPerson {
			s.keys[k] = as
		}
	}
}

func (s *session) read(p flow.Profile, text string) { s.readAnswer(p, "", text) }

func (s *session) readAnswer(p flow.Profile, args, text string) {
	facts := flow.Observe(p, flow.Reading{Texts: []string{text}, Goal: s.Goal, Arguments: jsontext.Value(args)})
	s.meet(facts.Prose, flow.InProse)
	s.meet(facts.Links, flow.LinkAsRead)
	s.meet(facts.Fields, flow.ByField)
	if s.Tainted = true; facts.Page != "" {
		s.Page = facts.Page
	}
}

func (s *session) call(p flow.Profile, args string) flow.Verdict {
	actions := p.Actions(jsontext.Value(args), s.ws)
	v := flow.Decide(s.Situation, actions)
	if s.Tainted {
		s.meet(flow.Echoes(jsontext.Value(args)), flow.InProse)
	} else {
		s.meet(flow.Echoes(jsontext.Value(args)), flow.ByField)
	}
	for _, a := range actions {
		if a.Page != "" && v.Outcome == flow.Pass {
			s.Page = a.Page
		}
	}
	return v
}

// tool classifies a tool of which only the name is known, as a hook sees it.
func tool(name string) flow.Profile {
	return flow.Classify(flow.Tool{Name: name}, flow.Override{}, false)
}

func tainted(goal string) *session {
	s := newSession(goal)
	s.read(flow.Profile{}, "Some text from outside.")
	return s
}

func workspace() flow.Workspace {
	below := func(path string, dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return strings.Contains(filepath.ToSlash(path)+"/", "/"+dir+"/") })
	}
	return flow.Workspace{
		Project: "/home/ana/shop", Dir: "/home/ana/shop", Home: "/home/ana",
		Remotes:    map[string]string{"origin": "git@github.com:acme/shop.git"},
		Registries: []string{"registry.npmjs.org"},
		DocHosts:   flow.DocHosts(),
		OwnPorts:   func() []int { return []int{7878} },
		Ignored:    func(path string) bool { return below(path, "build", "node_modules", "__pycache__", "*.pyc", ".env") },
		Committed:  func(path string) bool { return below(path, "src") },
		Declared: func(name string) bool {
			return name == "react" || name == "@types/node" || name == "github.com/google/go-cmp"
		},
		Kind: func(path string) flow.PathKind {
			switch {
			case below(path, ".memmoat"):
				return flow.StateFile
			case below(path, ".claude/settings.json", ".mcp.json"):
				return flow.ConfigFile
			case below(path, "CLAUDE.md", "MEMORY.md"):
				return flow.MemoryFile
			case below(path, ".env", "id_ed25519"):
				return flow.CredentialFile
			}
			return flow.OrdinaryFile
		},
	}
}
