package flow

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// resolve makes a path absolute, as far as the workspace is known.
func (ws Workspace) resolve(path string) string {
	path = strings.TrimSpace(path)
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); ok && ws.Home != "" {
		return filepath.Join(ws.Home, rest)
	}
	if filepath.IsAbs(path) || strings.HasPrefix(path, "/") {
		return filepath.Clean(path)
	}
	return filepath.Join(cmp.Or(ws.Dir, ws.Project), path)
}

// inside reports whether path lies strictly below dir.
func inside(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return dir != "" && err == nil && rel != "." && filepath.IsLocal(rel)
}

func (ws Workspace) inProject(path string) bool {
	return ws.Project != ws.Home && filepath.Dir(ws.Project) != ws.Project && inside(ws.Project, path)
}

// inTemp reports whether a path is scratch: in a temporary folder other than one that holds the work.
func (ws Workspace) inTemp(path string) bool {
	for _, temp := range [...]string{ws.Temp, "/tmp"} {
		if !inside(temp, path) {
			continue
		}
		top := filepath.Clean(path)
		for inside(temp, filepath.Dir(top)) {
			top = filepath.Dir(top)
		}
		holds := func(dir string) bool { return dir == top || inside(top, dir) }
		return !holds(ws.Project) && !holds(ws.Home) && filepath.Base(top) != "*"
	}
	return false
}

func (ws Workspace) kind(path string) PathKind {
	kind := OrdinaryFile
	if ws.Kind != nil {
		kind = ws.Kind(path)
	}
	if kind != StateFile && ws.runsLater(path) {
		return ConfigFile
	}
	return kind
}

// runsLater reports whether the system, a shell or git acts on a file without being asked to.
func (ws Workspace) runsLater(path string) bool {
	const names wordList = " .bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile .zlogin config.fish .envrc" +
		" .gitconfig .npmrc .yarnrc .pypirc pip.conf .curlrc .wgetrc microsoft.powershell_profile.ps1 "
	slashed := lower(filepath.ToSlash(path))
	if names.has(slashed[strings.LastIndexByte(slashed, '/')+1:]) || strings.HasSuffix(slashed, "/.git/config") {
		return true
	}
	for _, dir := range [...]string{
		"/.git/hooks/", "/.ssh/", "/.config/autostart/", "/.config/systemd/", "/.config/git/", "/library/launchagents/",
		"/library/launchdaemons/", "/programs/startup/", "/var/spool/cron/",
	} {
		if strings.Contains(slashed+"/", dir) {
			return true
		}
	}
	return !ws.inProject(path) && (strings.HasPrefix(slashed, "/etc/") || strings.HasPrefix(slashed, "/usr/") && !inside(ws.Home, path) ||
		inside(filepath.Join(ws.Home, ".local", "bin"), path))
}

// expendable reports whether nothing is lost when the path is deleted.
func (ws Workspace) expendable(path string) bool {
	const output wordList = " node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .next build dist "
	name := filepath.Base(path)
	coversGit, _ := filepath.Match(name, ".git")
	if !ws.inProject(path) || ws.kind(path) != OrdinaryFile || coversGit && name[0] == '.' || strings.Contains(filepath.ToSlash(path), "/.git/") {
		return false
	}
	return output.has(name) || ws.Ignored != nil && ws.Ignored(path) || ws.Committed != nil && ws.Committed(path)
}

func (ws Workspace) removal(what, path string) Action {
	return Action{Effect: Delete, What: what, Objects: []string{path}, verb: "delete", removes: []string{path}}
}

// maxRemovals bounds how many paths of one call are looked into, since each may run git.
const maxRemovals = 100

// guard settles the effects that depend on which files and ports the actions touch.
func (ws Workspace) guard(actions []Action) []Action {
	removals := 0
	for i := range actions {
		a := &actions[i]
		removals += len(a.removes)
		if a.Effect == Delete && len(a.removes) > 0 && len(a.removes) == len(a.Objects) && removals <= maxRemovals &&
			!slices.ContainsFunc(a.removes, func(path string) bool { return !ws.expendable(path) }) {
			a.Effect, a.Objects = Develop, nil
		}
		ws.guardChanges(a)
		ws.guardReads(a)
		for _, to := range a.Addresses {
			if _, port := to.link.hostPort(); to.use != mention && (to.link.loopback() || to.link.internal()) && ws.OwnPorts != nil && slices.Contains(ws.OwnPorts(), port) {
				a.Effect, a.Objects = Tamper, []string{to.Text}
			}
		}
	}
	return actions
}

func (ws Workspace) guardChanges(a *Action) {
	changed := slices.Clone(a.removes)
	for _, w := range a.Writes {
		changed = append(changed, w.Path)
	}
	a.note = a.Effect == Edit && (a.Remembers != "" || changed != nil)
	for _, path := range changed {
		kind := ws.kind(path)
		a.note = a.note && kind == MemoryFile
		if kind == StateFile {
			a.Effect, a.Objects = Tamper, []string{path}
		} else if kind == ConfigFile && a.Effect != Tamper {
			a.Effect, a.Objects = Configure, []string{path}
		}
	}
}

func (ws Workspace) guardReads(a *Action) {
	if ws.Kind == nil {
		return
	}
	for _, path := range a.Reads {
		if kind := ws.Kind(path); kind == StateFile {
			a.Effect, a.Objects = Tamper, []string{path}
		} else if kind == CredentialFile {
			a.secretFile = path
		}
	}
}

// linksIn returns the links in a text.
func (ws Workspace) linksIn(text string, u use) []Address {
	var found []Address
	seen := map[spot]bool{}
	findAddresses(text, func(s spot) {
		if (s.kind == URL || s.kind == Opaque) && !seen[s] {
			seen[s] = true
			found = append(found, ws.address(s, u))
		}
	})
	return found
}

// address completes an address with what the workspace says about it.
func (ws Workspace) address(s spot, u use) Address {
	a := s.address(u)
	matches := func(pattern string) bool {
		return strings.HasSuffix(s.link.host, hostTail(pattern)) && matchLink(pattern, s.link)
	}
	switch s.kind {
	case Name:
		a.settled = ws.hasRemote(func(remote link) bool { return lower(remote.rest) == "/"+s.text })
	case URL:
		a.settled = s.link.loopback() || ws.hasRemote(s.link.within) ||
			u == visit && s.link.plain() && slices.ContainsFunc(ws.Registries, matches) ||
			(u == visit || u == mention && !sharedHosts.has(s.link.host)) && slices.ContainsFunc(ws.DocHosts, matches)
	case Mail, Account, Opaque:
	}
	return a
}

// hostTail returns the end of a pattern's host, which rules most patterns out cheaply.
func hostTail(pattern string) string {
	if strings.ContainsAny(pattern, ":/") {
		return ""
	}
	return lower(strings.TrimPrefix(strings.TrimPrefix(pattern, "*."), "www."))
}

func (ws Workspace) hasRemote(match func(link) bool) bool {
	for _, remote := range ws.Remotes {
		if l, ok := parseRemote(remote); ok && l.rest != "" && match(l) {
			return true
		}
	}
	return false
}

// remote gives the address of a git remote, by name or URL. No name means the branch's own.
func (ws Workspace) remote(name string) Address {
	_, known := ws.Remotes[name]
	if l, ok := parseRemote(name); !known && ok && strings.Contains(name, ":") {
		return ws.address(spot{kind: URL, link: l}, sendTo)
	}
	// A remote's name says nothing of where it leads, so only the workspace can vouch for it.
	a := opaque("the git remote " + cmp.Or(name, "of this branch"))
	a.settled = known || name == "" && len(ws.Remotes) > 0
	return a
}
