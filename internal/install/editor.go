package install

import (
	"fmt"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/confdoc"
)

// An editor changes one parsed config, and notes its steps.
type editor struct {
	Installer
	client   agents.Client
	root     *confdoc.Node
	original *confdoc.Node // when undoing, the file before install, if known
	steps    []Step
	err      error
}

func (e *editor) note(action Action, entry agents.Entry) *Step {
	e.steps = append(e.steps, Step{Action: action, Subject: entry.Name, Project: entry.Project})
	return &e.steps[len(e.steps)-1]
}

// arguments returns a subcommand with what it needs to find memmoat's state.
func (in Installer) arguments(subcommand ...string) []string {
	if in.PinHome {
		return append(subcommand, "--home", in.Home)
	}
	return subcommand
}

// ensure returns the object or array at a path, making what is missing. If the
// file has something else there, it fails the edit and returns nil.
func (e *editor) ensure(kind confdoc.Kind, path ...string) *confdoc.Node {
	n := e.root
	for i, key := range path {
		want, empty := confdoc.Object, any(confdoc.Fields{})
		if i == len(path)-1 && kind == confdoc.Array {
			want, empty = kind, []any{}
		}
		child := n.Get(key)
		if child == nil || child.Text() == "null" {
			child = n.Set(key, empty)
		}
		if n = child; n.Kind() != want {
			e.err = fmt.Errorf("%q is not of the type that %s documents", strings.Join(path[:i+1], "."), e.client.Title)
			return nil
		}
	}
	return n
}

// prune removes what install made along a path, now that it is empty.
func (e *editor) prune(path ...string) {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if e.root.Get(path...).Len() == 0 && e.original.Get(path...) == nil {
			e.root.Get(path[:len(path)-1]...).Delete(path[len(path)-1])
		}
	}
}

func values(words []string) []any {
	all := make([]any, len(words))
	for i, word := range words {
		all[i] = word
	}
	return all
}
