package install

import (
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/confdoc"
	"memmoat/internal/secret"
)

func (e *editor) guardServers() {
	for _, entry := range e.client.Dialect.Entries(e.root) {
		switch reason := e.obstacle(entry); {
		case entry.IsMemmoat() || entry.IsProxied():
			if e.repoint(entry) {
				e.note(Repoint, entry)
			} else if entry.IsProxied() {
				e.note(Keep, entry)
			}
		case reason != "":
			e.note(Skip, entry).Reason = reason
		case entry.URL != "":
			step := e.note(Guard, entry)
			step.Server, step.Login = host(entry.URL), e.guardRemote(entry)
		default:
			line, _ := secret.Redact(strings.Join(append([]string{entry.Command}, entry.Args...), " "))
			e.note(Guard, entry).Server = agents.HideKeys(line)
			e.guardLocal(entry)
		}
	}
}

// obstacle says why a server would stop working behind the proxy, if it would.
func (e *editor) obstacle(entry agents.Entry) string {
	n := entry.Node
	switch {
	case entry.URL != "":
		return e.remoteObstacle(entry)
	case n.Get("sandboxEnabled").Text() == "true":
		return "it runs in the client's sandbox, where memmoat cannot reach its store"
	case n.Get("experimental_environment").Text() == "remote":
		return "it runs on another machine"
	case n.Get("args").Kind() != confdoc.Array && len(n.Get("args").Strings())+n.Get("args").Len() > 0:
		return `its "args" is not a list`
	case (n.Get("command").Kind() == confdoc.Array) != e.client.Dialect.CommandIsList:
		return `its "command" is not of the type that the client documents`
	}
	return ""
}

// A commandLine edits an entry's program and arguments as one list of words.
type commandLine struct {
	entry  *confdoc.Node
	inList bool // "command" holds them all
}

func (e *editor) commandLine(entry *confdoc.Node) commandLine {
	return commandLine{entry, e.client.Dialect.CommandIsList && entry.Get("command").Kind() == confdoc.Array}
}

func (c commandLine) setProgram(program string) {
	if c.inList {
		c.entry.Get("command").SetAt(0, program)
	} else {
		c.entry.Set("command", program)
	}
}

// splice replaces n arguments, from the one numbered at, by words. The others keep their spelling.
func (c commandLine) splice(at, n int, words ...string) {
	list := c.entry.Get("args")
	if c.inList {
		list, at = c.entry.Get("command"), at+1
	} else if list.Kind() != confdoc.Array || list.Len() == 0 {
		list = c.entry.SetAfter("command", "args", []string{})
	}
	list.Insert(at+n, values(words)...)
	for range n {
		list.Remove(at)
	}
}

// commandWords returns the words that an entry's "command" stands for, when it is a string.
func commandWords(entry agents.Entry) []string {
	if entry.Node.Get("command").Kind() == confdoc.Array {
		return []string{entry.Command}
	}
	return append([]string{entry.Command}, entry.Args[:len(entry.Args)-len(entry.Node.Get("args").Strings())]...)
}

func (e *editor) guardLocal(entry agents.Entry) {
	line := e.commandLine(entry.Node)
	line.splice(0, 0, slices.Concat(e.arguments("proxy", "--name", entry.Name), []string{"--"}, commandWords(entry))...)
	line.setProgram(e.Binary)
}

// repoint makes an entry that runs memmoat run this binary on this state folder.
func (e *editor) repoint(entry agents.Entry) bool {
	flags := entry.Args
	if end := slices.Index(flags, "--"); end >= 0 {
		flags = flags[:end]
	}
	at, words, home := 1, 0, []string(nil)
	for i, flag := range slices.Backward(flags) { // the first is memmoat's
		if folder, joined := strings.CutPrefix(flag, "--home="); joined {
			at, words, home = i, 1, []string{"--home", folder}
		} else if flag == "--home" && i+1 < len(flags) {
			at, words, home = i, 2, flags[i:i+2]
		}
	}
	if entry.Command == e.Binary && slices.Equal(home, e.arguments()) {
		return false
	}
	line := e.commandLine(entry.Node)
	line.splice(0, 0, commandWords(entry)[1:]...)
	line.splice(at, words, e.arguments()...)
	line.setProgram(e.Binary)
	return true
}

// addTools adds "memmoat serve", unless the file has it.
func (e *editor) addTools() {
	d := e.client.Dialect
	if slices.ContainsFunc(d.Entries(e.root), func(entry agents.Entry) bool { return entry.IsMemmoat() && entry.Project == "" }) {
		return
	}
	path := d.Tables[len(d.Tables)-1]
	if newer := e.root.Get(d.Tables[0]...); newer != nil && newer.Get("type").Kind() != confdoc.String {
		path = d.Tables[0]
	}
	table := e.ensure(confdoc.Object, path...)
	if table == nil {
		return
	}
	name := "memmoat"
	for table.Get(name) != nil {
		name += "-tools"
	}
	var fields confdoc.Fields
	if d.LocalType != "" {
		fields = append(fields, confdoc.Field{Key: d.Type, Value: d.LocalType})
	}
	e.setCommand(table.Set(name, fields), e.arguments("serve"))
	e.steps = append(e.steps, Step{Action: AddTools, Subject: name})
}

func (e *editor) setCommand(entry *confdoc.Node, args []string) {
	if e.client.Dialect.CommandIsList {
		entry.Set("command", append([]string{e.Binary}, args...))
		return
	}
	entry.Set("command", e.Binary)
	entry.SetAfter("command", "args", args)
}

// unguardServers undoes guardServers and addTools. What ran memmoat before
// install did, the person set up themselves, and it stays.
func (e *editor) unguardServers() {
	d := e.client.Dialect
	type id struct{ project, name string }
	originals := map[id]agents.Entry{}
	for _, entry := range d.Entries(e.original) {
		originals[id{entry.Project, entry.Name}] = entry
	}
	for _, entry := range d.Entries(e.root) {
		switch was := originals[id{entry.Project, entry.Name}]; {
		case was.IsMemmoat() || was.IsProxied():
		case entry.IsMemmoat():
			e.note(RemoveTools, entry)
			entry.Table.Delete(entry.Name)
			for _, path := range d.Tables {
				if e.root.Get(path...) == entry.Table {
					e.prune(path...)
				}
			}
		case entry.IsProxied():
			e.unguard(entry, was)
		}
	}
}

func (e *editor) unguard(entry, was agents.Entry) {
	args, err := entry.ProxyArgs()
	switch {
	case err != nil || len(args.Command) == 0 && args.URL+args.URLEnv == "" || len(commandWords(entry)) > 1:
		e.note(Skip, entry).Reason = "install did not write its command line; edit it by hand"
		return
	case len(args.Command) == 0:
		e.unguardRemote(entry, was, args)
	default:
		program, words := args.Command[0], 1
		if was.Command != "" {
			if old := commandWords(was); len(old) > 1 && slices.Equal(old, args.Command[:min(len(old), len(args.Command))]) {
				program, words = was.Node.Get("command").Text(), len(old)
			}
		}
		line := e.commandLine(entry.Node)
		line.splice(0, len(entry.Args)-len(args.Command)+words)
		line.setProgram(program)
		if entry.Node.Get("args").Len() == 0 && was.Node.Get("args") == nil {
			entry.Node.Delete("args")
		}
	}
	e.note(Unguard, entry)
}
