package install

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/confdoc"
	"memmoat/internal/fence"
)

// hookSeconds outlasts the longest wait for a held call.
const hookSeconds = 120

// hookCommand returns the shell command that a client runs for an event.
func (in Installer) hookCommand(h *agents.Hooks, event, goos string) string {
	// On Windows, Claude Code runs hooks in Git Bash and the others in PowerShell.
	powerShell := goos == "windows" && h.Agent != "claude"
	words := append([]string{in.Binary}, in.arguments("hook", h.Agent)...)
	for i, word := range words {
		if goos == "windows" {
			word = strings.ReplaceAll(word, `\`, "/")
		}
		words[i] = fence.ShellWord(word, powerShell)
	}
	command := strings.Join(words, " ")
	switch {
	case powerShell && command[0] == '\'':
		return "& " + command
	case h.Agent == "codex" && event == h.Gate && goos != "windows":
		// Codex has no setting for it, and runs the tool after any other failure.
		return command + " || exit 2"
	}
	return command
}

// isOurs reports whether a handler runs "memmoat hook", from whatever path.
func (e *editor) isOurs(handler *confdoc.Node) bool {
	command, _, found := strings.Cut(handler.Get("command").Text(), " hook "+e.client.Hooks.Agent)
	program := strings.ReplaceAll(strings.Trim(strings.TrimPrefix(command, "& "), `'"`), `'\''`, "'")
	return found && agents.IsBinary(program)
}

// handler returns the settings of memmoat's hook. Only the event before a tool
// fails closed: were prompts refused too, a missing binary would lock the person out.
func (e *editor) handler(event string) confdoc.Fields {
	h := e.client.Hooks
	fields := confdoc.Fields{
		{Key: "type", Value: "command"},
		{Key: "command", Value: e.hookCommand(h, event, runtime.GOOS)},
		{Key: "timeout", Value: hookSeconds},
	}
	switch {
	case h.Agent == "gemini":
		fields[2].Value = hookSeconds * 1000
	case h.Agent == "claude" && event == h.Gate:
		fields = append(fields, confdoc.Field{Key: "onFailure", Value: "block"})
	case h.Agent == "cursor" && event == h.Gate:
		fields = append(fields, confdoc.Field{Key: "failClosed", Value: true})
	}
	return fields
}

// flatHooks says whether handlers stand directly under their event, not in groups.
func (e *editor) flatHooks() bool { return e.client.Hooks.Agent == "cursor" }

// ourHandlers returns memmoat's handlers among an event's hooks, and whether a matcher narrows any.
func (e *editor) ourHandlers(list *confdoc.Node) (ours []*confdoc.Node, narrowed bool) {
	for _, group := range list.Elements() {
		for _, handler := range append(group.Get("hooks").Elements(), group) {
			if e.isOurs(handler) {
				ours = append(ours, handler)
				narrowed = narrowed || !slices.Contains([]string{"", "*", ".*"}, group.Get("matcher").Text())
			}
		}
	}
	return ours, narrowed
}

func (e *editor) addHooks() {
	if e.flatHooks() && e.root.Get("version") == nil {
		e.root.Set("version", 1)
	}
	var added, mended []string
	for _, event := range e.client.Hooks.Events {
		list := e.ensure(confdoc.Array, "hooks", event)
		if list == nil {
			return
		}
		handler := e.handler(event)
		switch ours, narrowed := e.ourHandlers(list); {
		case len(ours) != 1 || narrowed:
			e.removeHandlers(list)
			if !e.flatHooks() {
				handler = confdoc.Fields{{Key: "hooks", Value: []any{handler}}}
			}
			list.Insert(list.Len(), handler)
			added = append(added, event)
		case slices.ContainsFunc(handler, func(f confdoc.Field) bool {
			return f.Key != "timeout" && ours[0].Get(f.Key).Text() != fmt.Sprint(f.Value)
		}):
			for _, field := range handler {
				ours[0].Set(field.Key, field.Value)
			}
			mended = append(mended, event)
		}
	}
	e.noteHooks(AddHooks, added)
	e.noteHooks(MendHooks, mended)
}

func (e *editor) noteHooks(action Action, events []string) {
	if len(events) > 0 {
		e.steps = append(e.steps, Step{Action: action, Subject: strings.Join(events, ", ")})
	}
}

// removeHandlers removes memmoat's handlers from a list, with the groups that they alone made up.
func (e *editor) removeHandlers(list *confdoc.Node) (removed bool) {
	for i, element := range slices.Backward(list.Elements()) {
		emptied := false
		if inner := element.Get("hooks"); e.removeHandlers(inner) {
			removed, emptied = true, inner.Len() == 0
		}
		if emptied || e.isOurs(element) {
			list.Remove(i)
			removed = true
		}
	}
	return removed
}

func (e *editor) removeHooks() {
	if e.client.Hooks == nil {
		return
	}
	var events []string
	for event, list := range e.root.Get("hooks").Members() {
		if persons, _ := e.ourHandlers(e.original.Get("hooks", event)); len(persons) == 0 && e.removeHandlers(list) {
			e.prune("hooks", event)
			events = append(events, event)
		}
	}
	e.noteHooks(RemoveHooks, events)
}
