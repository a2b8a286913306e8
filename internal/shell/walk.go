package shell

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxDirs   = 6
	maxUnroll = 32
)

// walker follows a script as the shell would, taking every branch.
type walker struct {
	home  string
	dirs  []string // where the shell may be, since a cd can fail or be skipped
	steps []Step

	vars      map[string]string
	assigned  map[string]int    // how many places set each variable
	files     map[string]string // what the script has written
	remotes   map[string]string // git remotes that it has added
	functions map[string]bool
	work      int
	nest      int

	reconfigured bool // it sets a variable that may change what a client does
}

func newWalker(env Env) *walker {
	w := &walker{
		home: env.Home, dirs: []string{env.Dir}, vars: map[string]string{"TMPDIR": "/tmp"}, assigned: map[string]int{},
		files: map[string]string{}, remotes: map[string]string{}, functions: map[string]bool{},
	}
	if env.Home != "" {
		w.vars["HOME"] = env.Home
	}
	return w
}

func (w *walker) add(s Step) {
	if w.work += 1 + len(s.Text)/bytesPerWork; w.work <= maxWork || s.Kind == Control {
		w.steps = append(w.steps, s)
	}
}

// paths resolves a path against every folder that the shell may be in.
func (w *walker) paths(path string) []string {
	if strings.HasPrefix(path, Unseen) || filepath.IsAbs(path) || strings.HasPrefix(path, "/") {
		return []string{clean(path)}
	}
	var found []string
	for _, dir := range w.dirs {
		if dir == "" {
			found = append(found, clean(path))
		} else {
			found = append(found, clean(dir+"/"+path))
		}
	}
	return found
}

// clean leaves a path with an unseen part alone, as ".." would cancel it.
func clean(path string) string {
	if strings.Contains(path, Unseen) {
		return path
	}
	return filepath.Clean(path)
}

func (w *walker) path(path string) string { return w.paths(path)[0] }

func (w *walker) touch(kind Kind, program string, paths ...string) {
	for _, path := range paths {
		for _, p := range w.paths(path) {
			w.add(Step{Kind: kind, Program: program, Target: p})
		}
	}
}

func (w *walker) write(program, path, text, source string) {
	if device, ok := strings.CutPrefix(path, "/dev/"); path == "-" || ok && (list(" null stdout stderr tty ").has(device) || strings.HasPrefix(device, "fd/")) {
		return
	}
	for _, p := range w.paths(path) {
		w.files[p] = join(w.files[p], text)
		w.add(Step{Kind: Write, Program: program, Target: p, Text: text, Source: source})
	}
}

// block walks statements in turn, and returns what they print.
func (w *walker) block(stmts []*syntax.Stmt, stdin string) string {
	var out strings.Builder
	for _, s := range stmts {
		before := w.dirs
		if text := w.stmt(s, stdin); out.Len() < maxScript {
			out.WriteString(text)
		} else {
			out.WriteString(Unseen)
		}
		if !exitsOnFailure(s) {
			w.mayBeIn(before)
		}
	}
	return out.String()
}

// exitsOnFailure recognises "cd dir || exit".
func exitsOnFailure(s *syntax.Stmt) bool {
	or, ok := s.Cmd.(*syntax.BinaryCmd)
	if !ok || or.Op != syntax.OrStmt {
		return false
	}
	call, ok := or.Y.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == "exit"
}

func (w *walker) mayBeIn(dirs []string) {
	for _, dir := range dirs {
		if !slices.Contains(w.dirs, dir) {
			w.dirs = append(slices.Clip(w.dirs), dir)
		}
	}
	if len(w.dirs) > maxDirs {
		w.dirs = []string{Unseen}
	}
}

// apart runs f in a subshell, whose folder and variables end with it.
func (w *walker) apart(f func() string) string {
	dirs, vars := w.dirs, w.vars
	w.vars, w.work = maps.Clone(vars), w.work+len(vars)/64
	defer func() { w.dirs, w.vars = dirs, vars }()
	return f()
}

func (w *walker) stmt(s *syntax.Stmt, stdin string) string {
	if w.work++; w.work > maxWork {
		return Unseen
	}
	var targets []string
	for _, r := range s.Redirs {
		word := w.text(r.Word)
		switch device := strings.Split(word, "/"); {
		case r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc:
			stdin = w.heredoc(r)
		case r.Op == syntax.WordHdoc:
			stdin = word + "\n"
		case len(device) > 3 && device[1] == "dev" && list(" tcp udp ").has(device[2]):
			w.add(Step{Kind: Upload, Program: "a redirection", Target: strings.Join(device[3:], ":")})
		case r.Op == syntax.RdrIn || r.Op == syntax.DplIn:
			w.touch(Read, "a redirection", word)
			stdin = Unseen
		case r.Op == syntax.DplOut && strings.Trim(word, "0123456789-") == "":
		default:
			targets = append(targets, word)
		}
	}
	dirs := w.dirs
	out := w.command(s.Cmd, stdin)
	dirs, w.dirs = w.dirs, dirs // files are opened before the command runs
	for _, target := range targets {
		if call, ok := s.Cmd.(*syntax.CallExpr); ok && len(call.Args) == 1 && call.Args[0].Lit() == "exec" {
			out = Unseen // later commands write to it
		}
		w.write("a redirection", target, out, "")
	}
	if s.Negated || s.Background {
		w.mayBeIn(dirs)
	} else {
		w.dirs = dirs
	}
	return out
}

func (w *walker) command(cmd syntax.Command, stdin string) string {
	switch c := cmd.(type) {
	case nil:
		return ""
	case *syntax.CallExpr:
		args := w.fields(c.Args)
		for _, a := range c.Assigns {
			w.assign(a, len(args) == 0)
		}
		return w.run(args, stdin)
	case *syntax.DeclClause:
		for _, a := range c.Args {
			w.assign(a, true)
		}
		return Unseen
	case *syntax.BinaryCmd:
		return w.binary(c, stdin)
	case *syntax.Block:
		return w.block(c.Stmts, stdin)
	case *syntax.Subshell:
		return w.apart(func() string { return w.block(c.Stmts, stdin) })
	case *syntax.ForClause:
		if loop, ok := c.Loop.(*syntax.WordIter); ok {
			return w.loop(loop, c.Do)
		}
	case *syntax.FuncDecl:
		return w.function(c)
	}
	return w.within(cmd)
}

// within walks all statements and expansions inside a construct that needs no more care.
func (w *walker) within(node syntax.Node) string {
	var out strings.Builder
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			out.WriteString(w.block([]*syntax.Stmt{n}, Unseen))
			return false
		case *syntax.Word:
			w.noticeReread(w.text(n))
			return false
		}
		return true
	})
	return Unseen + out.String()
}

func (w *walker) binary(c *syntax.BinaryCmd, stdin string) string {
	if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
		piped := w.apart(func() string { return w.stmt(c.X, stdin) })
		return w.apart(func() string { return w.stmt(c.Y, piped) })
	}
	before := w.dirs
	out := w.stmt(c.X, stdin)
	if c.Op == syntax.AndStmt {
		return join(out, w.stmt(c.Y, stdin))
	}
	after := w.dirs
	w.mayBeIn(before)
	out = join(out, w.stmt(c.Y, stdin))
	if exitsOnFailure(&syntax.Stmt{Cmd: c}) {
		w.dirs = after
	} else {
		w.mayBeIn(after)
	}
	return out
}

// join adds to what a command prints, and gives up on text that keeps growing.
func join(a, b string) string {
	if len(a)+len(b) > 64<<10 && a != "" && b != "" {
		return a[:min(len(a), 64<<10)] + Unseen
	}
	return a + b
}

func (w *walker) loop(loop *syntax.WordIter, body []*syntax.Stmt) string {
	items := w.fields(loop.Items)
	if len(items) == 0 || len(items) > maxUnroll {
		items = []string{Unseen}
	}
	out := ""
	for _, item := range items {
		w.noticeIndex(item)
		w.setVariable(loop.Name.Value, item)
		out = join(out, w.block(body, Unseen))
	}
	return out
}

// function walks a body once, with nothing known, since it may be called from anywhere.
func (w *walker) function(f *syntax.FuncDecl) string {
	if f.Name == nil {
		return w.within(f)
	}
	moves := false
	w.apart(func() string {
		w.dirs = []string{Unseen}
		w.stmt(f.Body, Unseen)
		moves = !slices.Equal(w.dirs, []string{Unseen})
		return ""
	})
	if moves || handlerOf(f.Name.Value) != nil {
		w.unknown("a function that replaces "+f.Name.Value+" or changes folder", nil, "")
	}
	w.functions[f.Name.Value] = true
	return ""
}
