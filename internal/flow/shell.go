package flow

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/shell"
)

// shellActions gives the actions of a tool that runs a command line.
func (ws Workspace) shellActions(tool string, args arguments) []Action {
	const scriptNames wordList = " command cmd script commands chars input code "
	env := shell.Env{Dir: cmp.Or(ws.Dir, ws.Project), Home: ws.Home}
	if dir := args.first("workdir", "cwd", "dir_path", "directory", "working_directory", "workingDir"); dir != "" {
		env.Dir = ws.resolve(dir)
	}
	var script, extra []string
	isList := false
	for _, arg := range args {
		switch {
		case arg.kind != '"':
		case scriptNames.has(arg.name):
			script, isList = append(script, arg.value), arg.inList && arg.name != "commands"
		case arg.name == "args" || arg.name == "arguments":
			extra = append(extra, arg.value)
		case arg.top == "env":
			extra = append([]string{"env", arg.name + "=" + arg.value}, extra...)
		}
	}
	var steps []shell.Step
	switch {
	case script == nil:
		return []Action{{Effect: Unknown, What: tool}}
	case isList:
		steps = shell.ParseArgs(script, env)
	default:
		steps = shell.Parse(strings.Join(script, "\n"), env)
	}
	if extra != nil {
		steps = append(steps, shell.ParseArgs(slices.Concat(script, extra), env)...)
	}
	looking := Action{Effect: Read, What: tool}
	var actions []Action
	for _, s := range steps {
		if s.Kind == shell.Read {
			looking.Reads = append(looking.Reads, s.Target)
		} else {
			actions = append(actions, ws.stepActions(s)...)
		}
	}
	return ws.guard(append(actions, looking))
}

func (ws Workspace) stepActions(s shell.Step) []Action {
	a := Action{Effect: Develop, What: shown(s.Program), command: true}
	unseen := strings.Contains(s.Target, shell.Unseen)
	switch s.Kind {
	case shell.Read, shell.Develop:
	case shell.Write:
		a.Effect, a.Writes = Edit, ws.shellWrites(s)
		if unseen && s.Program != "mkdir" || strings.HasPrefix(s.Target, "/dev/") {
			a.Effect, a.What = Unknown, a.What+" to "+quote(shown(s.Target))
		}
	case shell.Patch:
		return ws.patchActions(s)
	case shell.Remove:
		a = ws.removal(a.What, shown(s.Target))
		if unseen {
			a.removes = nil
		} else if ws.inTemp(s.Target) {
			a.Effect, a.Objects = Develop, nil
		}
	case shell.Run:
		if unseen || !ws.inProject(s.Target) && !ws.inTemp(s.Target) && s.Target != ws.Project {
			a.Effect, a.Objects = Unknown, []string{shown(s.Target)}
		}
	case shell.Install:
		to := nameSpot(shown(s.Target)).address(install)
		to.settled = !unseen && ws.Declared != nil && ws.Declared(s.Target)
		a.Addresses = []Address{to}
	case shell.Fetch:
		a.Effect, a.Addresses = Open, []Address{ws.address(commandLink(s.Target), visit)}
	case shell.Upload:
		a.Addresses = []Address{ws.address(commandLink(s.Target), sendTo)}
		if a.Effect = Send; s.Source != "" {
			a.Reads = []string{s.Source}
		}
	case shell.Clone:
		a.Addresses = ws.cloneSource(s)
	case shell.Push:
		a.Addresses = []Address{ws.remoteFrom(s.Source, s.Target)}
	case shell.Post:
		a.Effect, a.Addresses = Send, ws.postAddresses(s)
	case shell.Query:
		if a.Effect = Unknown; onlyReads(s.Text) && !strings.Contains(s.Text, `\`) { // a client's own commands open with a backslash
			a.Effect = Read
		}
	case shell.Destroy:
		a.Effect, a.Objects = Delete, s.Words
	case shell.Configure:
		a.Effect = Configure
	case shell.Control:
		a.Effect = Tamper
	case shell.Unknown:
		a.Effect, a.Addresses = Unknown, ws.linksIn(marked(s.Text), sendTo)
		for _, word := range s.Words {
			a.Objects = append(a.Objects, shown(word))
		}
	}
	return []Action{a}
}

// shown makes the parts of a command that are known only at run time visible.
func shown(text string) string { return strings.ReplaceAll(text, shell.Unseen, "…") }

// marked keeps a link whose end is known only at run time from passing for its known start.
func marked(text string) string { return strings.ReplaceAll(text, shell.Unseen, "@unseen") }

// shellWrites lists a write, and for a pattern also the guarded files that it may match.
func (ws Workspace) shellWrites(s shell.Step) []FileWrite {
	w := FileWrite{Path: shown(s.Target), Text: strings.ReplaceAll(s.Text, shell.Unseen, " "), Opaque: strings.Contains(s.Text, shell.Unseen), Source: shown(s.Source)}
	writes := []FileWrite{w}
	if dir, pattern := filepath.Split(w.Path); strings.ContainsAny(w.Path, "*?[") {
		for _, name := range [...]string{"CLAUDE.md", "AGENTS.md", "GEMINI.md", "MEMORY.md", "settings.json", "hooks.json", "mcp.json", "config.toml"} {
			if ok, _ := filepath.Match(pattern, name); ok && pattern != name && ws.kind(dir+name) != OrdinaryFile {
				w.Path = dir + name
				writes = append(writes, w)
			}
		}
	}
	return writes
}

func (ws Workspace) patchActions(s shell.Step) []Action {
	ws.Dir = shown(s.Target)
	writes, removes := ws.parsePatch(shown(s.Text))
	actions := []Action{{Effect: Edit, What: s.Program, Writes: writes}}
	for _, path := range removes {
		actions = append(actions, ws.removal(s.Program, path))
	}
	return actions
}

// commandLink reads a URL from a command. If a part of its path is known only at run time,
// all that can be said is that it is some URL on that host, and may carry anything.
func commandLink(url string) spot {
	if known, _, unseen := strings.Cut(url, shell.Unseen); unseen {
		if l, ok := parseLink(known); ok && (l.rest != "" || strings.HasSuffix(known, "/")) {
			return spot{kind: URL, link: link{host: l.host, rest: "/@…"}}
		}
		return spot{kind: Opaque, text: shown(url)}
	}
	return linkSpot(url)
}

// cloneSource asks more of a repository that lands in the project, where a push would reach it.
func (ws Workspace) cloneSource(s shell.Step) []Address {
	l, ok := parseRemote(s.Target)
	if !strings.ContainsAny(s.Target, ":"+shell.Unseen) {
		return nil
	}
	if !ok {
		return []Address{opaque(shown(s.Target))}
	}
	if ws.inProject(s.Source) {
		return []Address{ws.address(spot{kind: URL, link: l}, sendTo)}
	}
	if strings.HasPrefix(s.Target, "http") {
		return []Address{ws.address(linkSpot(s.Target), visit)}
	}
	return []Address{ws.address(spot{kind: URL, link: l}, visit)}
}

// remoteFrom gives the remote of that name as seen from a folder. Outside the project it is
// some other repository's.
func (ws Workspace) remoteFrom(dir, name string) Address {
	if dir != ws.Project && !inside(ws.Project, dir) && ws.Project != "" && !strings.Contains(name, ":") || strings.Contains(dir, shell.Unseen) {
		return opaque("a remote of the repository in " + shown(dir))
	}
	a := ws.remote(shown(name))
	// A project that began without remotes has only those that were vouched for as they were added.
	a.settled = a.settled || len(ws.Remotes) == 0 && dir == ws.Project && (name == "" || name == "origin")
	return a
}

func (ws Workspace) postAddresses(s shell.Step) []Address {
	to := ws.remoteFrom(s.Source, "")
	if l, ok := parseLink(s.Target); ok && strings.Contains(l.host, ".") {
		to = ws.address(spot{kind: URL, link: l}, sendTo)
	} else if s.Target != "" {
		to = ws.address(nameSpot(shown(s.Target)), sendTo)
	}
	if to.settled {
		return append([]Address{to}, ws.linksIn(marked(s.Text), visit)...)
	}
	return append([]Address{to}, ws.linksIn(marked(s.Text), mention)...)
}
