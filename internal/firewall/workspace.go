package firewall

import (
	"cmp"
	"context"
	"os"
	"slices"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/flow"
	"memmoat/internal/project"
	"memmoat/internal/store"
)

// workspace is where a call would run. A caller on another machine gets only
// what a path's spelling says: this machine's disk knows nothing of it.
func (f *Firewall) workspace(ctx context.Context, caller api.Caller, s *store.Session, dir string) flow.Workspace {
	ws := flow.Workspace{
		Project: s.Project.Root, Dir: cmp.Or(dir, caller.Dir, s.Project.Root), Home: s.Project.Home,
		Remotes: s.Project.Remotes, Registries: s.Project.Registries, DocHosts: f.rules().DocHosts, OwnPorts: f.ownPorts,
		Kind: remembered(func(path string) flow.PathKind { return f.pathKind(ctx, caller, path) }),
	}
	if caller.Dir == "" {
		return ws
	}
	root := s.Project.Root
	ws.Temp = os.TempDir()
	ws.Ignored = remembered(func(path string) bool { return project.Ignored(ctx, root, path) })
	ws.Committed = remembered(func(path string) bool { return project.Committed(ctx, root, path) })
	ws.Declared = func(dependency string) bool { return project.Declared(dependency, ws.Dir, root) }
	return ws
}

// remembered asks the disk about each path once in a decision.
func remembered[T any](ask func(path string) T) func(string) T {
	var answers map[string]T
	return func(path string) T {
		answer, ok := answers[path]
		if !ok {
			if answers == nil {
				answers = map[string]T{}
			}
			answer = ask(path)
			answers[path] = answer
		}
		return answer
	}
}

// pathKind judges a path both as it is spelt and as its links resolve.
func (f *Firewall) pathKind(ctx context.Context, caller api.Caller, path string) flow.PathKind {
	paths := []string{path}
	if caller.Dir != "" {
		paths = slices.Compact(append(paths, project.Resolve(path)))
	}
	either := func(is func(string) bool) bool { return slices.ContainsFunc(paths, is) }
	kindOf := remembered(func(p string) flow.PathKind { return f.fileKind(ctx, caller, p) })
	switch {
	case either(f.rules().isState), caller.State != "" && project.Within(path, caller.State):
		return flow.StateFile
	case either(func(p string) bool { return kindOf(p) == flow.ConfigFile }):
		return flow.ConfigFile
	case either(func(p string) bool { return kindOf(p) == flow.MemoryFile }):
		return flow.MemoryFile
	case either(project.HoldsCredentials):
		return flow.CredentialFile
	default:
		return flow.OrdinaryFile
	}
}

func (r *rules) isState(path string) bool {
	return slices.ContainsFunc(r.statePaths(), func(state string) bool { return project.Within(path, state) })
}

func (f *Firewall) fileKind(ctx context.Context, caller api.Caller, path string) flow.PathKind {
	switch kind := agents.KindOf(path); {
	case kind == agents.ClientConfig:
		return flow.ConfigFile
	case kind == agents.MemoryFile:
		return flow.MemoryFile
	case f.knownFiles != nil:
		return f.knownFiles(ctx, caller, path)
	}
	return flow.OrdinaryFile
}
