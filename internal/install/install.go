// Package install puts agent clients behind memmoat and takes them out again,
// and checks how well each is guarded. It edits the person's own config files,
// so it changes as few bytes as it can and keeps what it needs to undo them.
package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"memmoat/internal/agents"
	"memmoat/internal/confdoc"
	"memmoat/internal/safefile"
)

// An Installer edits this user's client configs.
type Installer struct {
	Binary  string // absolute path of memmoat
	Home    string // memmoat's state folder
	PinHome bool   // clients would not find Home by themselves
	Project string // a folder of the project whose configs are edited too; empty for none
}

// A Change is what is to be done to one file, or what was.
type Change struct {
	Client string `json:"client"`
	Path   string `json:"path"`
	// Shared marks a project's file, which others may have a copy of.
	Shared bool   `json:"shared,omitzero"`
	Steps  []Step `json:"steps"`
	// Error says why the file is left alone.
	Error string `json:"error,omitzero"`

	target        target
	undo          bool
	existed       bool
	before, after []byte
	record        *record // to keep after installing
	remove        bool    // after is nothing, and the file was ours
}

// Edits reports whether the file's content changes.
func (c Change) Edits() bool {
	return c.Error == "" && (c.remove || !bytes.Equal(c.before, c.after))
}

// A Step is one part of a Change.
type Step struct {
	Action  Action `json:"action"`
	Subject string `json:"subject"`          // a server's name, or hook events
	Server  string `json:"server,omitzero"`  // for Guard: its command line or host, without credentials
	Reason  string `json:"reason,omitzero"`  // for Skip
	Login   bool   `json:"login,omitzero"`   // the server may need "memmoat login"
	Project string `json:"project,omitzero"` // if the server is for one project only
}

// An Action is a kind of Step.
type Action string

// The actions. The last two change nothing.
const (
	Guard       Action = "guard"
	AddTools    Action = "add tools"
	AddHooks    Action = "add hooks"
	MendHooks   Action = "mend hooks"
	Repoint     Action = "repoint" // it names another memmoat binary or state folder
	Unguard     Action = "unguard"
	RemoveTools Action = "remove tools"
	RemoveHooks Action = "remove hooks"
	Keep        Action = "keep" // guarded already
	Skip        Action = "skip" // cannot be guarded
)

// A target is a file and what belongs in it.
type target struct {
	client                agents.Client
	path                  string
	servers, tools, hooks bool
}

// Found returns the clients that this user has run, or that have a config in the project.
func (in Installer) Found() []agents.Client {
	return slices.DeleteFunc(agents.All(), func(c agents.Client) bool {
		return !c.Installed() && len(c.ConfigsAround(in.Project)) == 0
	})
}

func (in Installer) targets(c agents.Client) []target {
	var targets []target
	configs := c.ConfigsAround(in.Project)
	if c.Installed() && len(c.Configs("")) == 0 {
		configs = slices.Insert(configs, 0, agents.File{Path: c.UserConfig()})
	}
	for _, file := range configs {
		targets = append(targets, target{client: c, path: file.Path, servers: true, tools: !file.Project})
	}
	if c.Hooks == nil || !c.Installed() {
		return targets
	}
	if i := slices.IndexFunc(targets, func(t target) bool { return t.path == c.Hooks.File() }); i >= 0 {
		targets[i].hooks = true
		return targets
	}
	return append(targets, target{client: c, path: c.Hooks.File(), hooks: true})
}

// PlanInstall says what guarding the clients takes. It writes nothing.
func (in Installer) PlanInstall(clients []agents.Client) []Change {
	var plan []Change
	for _, c := range clients {
		for _, t := range in.targets(c) {
			plan = append(plan, in.plan(t, false))
		}
	}
	return plan
}

// PlanUninstall says what taking memmoat out of the clients takes, in every
// project where it was installed. It writes nothing.
func (in Installer) PlanUninstall(clients []agents.Client) ([]Change, error) {
	records, err := in.records()
	if err != nil {
		return nil, err
	}
	var plan []Change
	for _, c := range clients {
		var paths []string
		for _, r := range records {
			if r.Client == c.Name {
				paths = append(paths, r.Path)
			}
		}
		for _, t := range in.targets(c) {
			if !slices.Contains(paths, t.path) {
				paths = append(paths, t.path)
			}
		}
		for _, path := range paths {
			plan = append(plan, in.plan(target{client: c, path: path}, true))
		}
	}
	return plan, nil
}

func (in Installer) plan(t target, undo bool) Change {
	c := Change{Client: t.client.Name, Path: t.path, Shared: t.servers && !t.tools, target: t, undo: undo}
	if err := in.compute(&c); err != nil {
		c.Error = err.Error()
	}
	return c
}

func (in Installer) compute(c *Change) (err error) {
	c.before, err = confdoc.ReadFile(c.Path)
	if c.existed = err == nil; err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	old, err := in.record(c.Path)
	if err != nil {
		return err
	}
	if c.undo {
		err = c.planUndo(old)
	} else {
		err = in.planGuard(c, old)
	}
	if err != nil || !c.Edits() {
		return err
	}
	if _, err := confdoc.Parse(c.Path, c.after); err != nil {
		return fmt.Errorf("memmoat cannot edit this layout safely: %w", err)
	}
	return writable(c.Path)
}

func (in Installer) planGuard(c *Change, old *record) error {
	doc, err := confdoc.Parse(c.Path, c.before)
	if err != nil {
		return err
	}
	e := editor{Installer: in, client: c.target.client, root: doc.Root}
	if c.target.servers {
		e.guardServers()
	}
	if c.target.tools {
		e.addTools()
	}
	if c.target.hooks {
		e.addHooks()
	}
	if e.err != nil {
		return fmt.Errorf("in %s, %w", c.Path, e.err)
	}
	c.Steps, c.after = e.steps, doc.Bytes()

	// What uninstall goes back to is the file as the person has it, without memmoat.
	c.record = &record{Client: c.Client, Path: c.Path, Original: c.before, Created: !c.existed, Written: checksum(c.after)}
	if old != nil && c.existed && c.Edits() {
		undone := *c
		if err := undone.planUndo(old); err != nil {
			return err
		}
		c.record.Original, c.record.Created = undone.after, undone.remove
	}
	return nil
}

func (c *Change) planUndo(old *record) error {
	if !c.existed {
		return nil
	}
	doc, err := confdoc.Parse(c.Path, c.before)
	if err != nil {
		return err
	}
	e := editor{client: c.target.client, root: doc.Root}
	if old != nil {
		original, err := confdoc.Parse(c.Path, old.Original)
		if err != nil {
			return err
		}
		e.original = original.Root
	}
	e.unguardServers()
	e.removeHooks()
	c.Steps, c.after = e.steps, doc.Bytes()
	if old != nil && old.Written == checksum(c.before) {
		c.after, c.remove = old.Original, old.Created
	}
	return nil
}

// writable refuses what an atomic write would silently override.
func writable(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only", path)
	}
	if _, linkErr := os.Lstat(path); err != nil && linkErr == nil {
		return fmt.Errorf("%s is a link to a file that does not exist", path)
	}
	return nil
}

// Apply carries out a plan, and returns what was done. A file that cannot be
// written has its Error set, and does not stop the others.
func (in Installer) Apply(plan []Change) ([]Change, error) {
	if err := safefile.MkdirPrivate(in.recordDir()); err != nil {
		return nil, err
	}
	lock, err := safefile.Lock(filepath.Join(in.recordDir(), "lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	done := make([]Change, len(plan))
	for i, planned := range plan {
		// A running client may have saved the file while the person read the plan.
		c := in.plan(planned.target, planned.undo)
		if c.Error == "" {
			if err := in.write(c); err != nil {
				c.Error = err.Error()
			}
		}
		done[i] = c
	}
	return done, nil
}

// write orders its steps so that after a crash there is always a way back.
func (in Installer) write(c Change) error {
	var err error
	switch {
	case c.remove:
		err = os.Remove(c.Path)
	case c.Edits() && c.undo:
		err = safefile.Replace(c.Path, c.after, 0o600)
	case c.Edits():
		if err := errors.Join(in.save(c.record), os.MkdirAll(filepath.Dir(c.Path), 0o700)); err != nil {
			return err
		}
		return safefile.Replace(c.Path, c.after, 0o600)
	}
	if err != nil || !c.undo {
		return err
	}
	return in.forget(c.Path)
}
