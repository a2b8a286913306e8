// Package shell says what a command line would do, without running it. It sees through
// wrappers, pipes, substitutions, variables and cd, and knows the programs of everyday
// development. Whatever it cannot understand is an Unknown step. It is pure: no I/O.
package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Kind is what a step does.
type Kind string

// The kinds of step. Target is what the comment names.
const (
	Read      Kind = "read"      // reads a path
	Write     Kind = "write"     // writes Text, or a copy of Source, to a path
	Patch     Kind = "patch"     // applies the patch in Text within a folder
	Remove    Kind = "remove"    // deletes a path
	Develop   Kind = "develop"   // builds, tests or keeps the repository in a folder
	Run       Kind = "run"       // runs the program or script at a path
	Install   Kind = "install"   // fetches and runs a package, by name
	Fetch     Kind = "fetch"     // requests a URL or looks up a host, and sends nothing else
	Clone     Kind = "clone"     // copies a repository into the folder Source
	Upload    Kind = "upload"    // sends data, perhaps the file Source, to a URL or host
	Push      Kind = "push"      // exchanges commits with a git remote, from the folder Source
	Post      Kind = "post"      // publishes Text in a forge's repository; "" is the project's own
	Query     Kind = "query"     // runs the database statement in Text
	Destroy   Kind = "destroy"   // discards work, named by Words
	Configure Kind = "configure" // changes a setting that decides what runs later
	Control   Kind = "control"   // runs a memmoat command that only the person may run
	Unknown   Kind = "unknown"   // Words are its leading words, and Text all of them
)

// Unseen stands for text that is known only when the command runs.
const Unseen = "\x00"

// Step is one thing that a command line would do.
type Step struct {
	Kind    Kind
	Program string
	Target  string // may hold Unseen; a path is absolute if Env.Dir is
	Text    string // may hold Unseen
	Source  string
	Words   []string
}

// Env is where a command line runs.
type Env struct {
	Dir, Home string
}

const (
	maxScript    = 4 << 20
	maxWork      = 20000 // commands and steps, with loops unrolled
	bytesPerWork = 1024  // of expanded text, that count as one of them
	maxNest      = 8     // scripts within scripts
	maxOpen      = 20000 // brackets, which the parser follows by recursion
)

// Parse returns the steps of a Bash command line, in order. A command that only prints has none.
func Parse(script string, env Env) []Step {
	w := newWalker(env)
	w.script(script)
	return w.finish()
}

// ParseArgs is Parse for a command that is already split into words.
func ParseArgs(args []string, env Env) []Step {
	w := newWalker(env)
	w.run(args, "")
	return w.finish()
}

func (w *walker) finish() []Step {
	if w.work > maxWork {
		w.steps = append(w.steps, Step{Kind: Unknown, Program: "a command line that is too long to follow"})
	}
	return w.steps
}

// script walks the text of a script, and returns what it prints.
func (w *walker) script(text string) string {
	if w.nest++; w.nest > maxNest || len(text) > maxScript || strings.Count(text, "(") > maxOpen || strings.Contains(text, Unseen) {
		w.nest--
		w.unknown("a script that cannot be seen", nil, text)
		return Unseen
	}
	defer func() { w.nest-- }()
	w.work += len(text) / bytesPerWork
	text = strings.ReplaceAll(text, "\r", carriageReturn)
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if err != nil {
		w.unknown("a command line that cannot be parsed", nil, text)
		return Unseen
	}
	if hasUnclearHeredoc(file, text) {
		w.unknown("a here-document whose end is unclear", nil, "")
	}
	w.countAssignments(file)
	return w.block(file.Stmts, Unseen)
}

// list is a short list of words with a space before and after each.
type list string

func (l list) has(word string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(string(l), " "+word+" ")
}

func (l list) hasAny(words []string) bool {
	return slices.ContainsFunc(words, l.has)
}

func containsAny(text string, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}
