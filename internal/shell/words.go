package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const maxWords = 4096

// countAssignments finds the variables that are set in more than one place. Their value
// depends on which way the script goes, so it is never taken as known.
func (w *walker) countAssignments(file *syntax.File) {
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			if n.Name != nil && !n.Naked {
				w.assigned[n.Name.Value]++
				w.noticeSetting(n.Name.Value) // in a loop, it may come after the command
			}
		case *syntax.WordIter:
			w.assigned[n.Name.Value]++
		case *syntax.ParamExp:
			if n.Param != nil && n.Exp != nil && (n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull) {
				w.assigned[n.Param.Value] += 2
			}
		}
		return true
	})
}

func (w *walker) assign(a *syntax.Assign, stays bool) {
	if a.Array != nil {
		w.within(a.Array)
	}
	if a.Index != nil {
		w.within(a.Index)
	}
	value := w.text(a.Value)
	if strings.HasPrefix(value, "(") || a.Name == nil { // declare -a reads it as an array
		w.noticeReread(value)
	}
	switch {
	case a.Name == nil && (value == "-n" || !strings.HasPrefix(value, "-")): // a name that is computed, or an alias for one
		w.forgetVariables()
		if name, v, ok := strings.Cut(value, "="); ok {
			w.environment(name, v)
		}
	case a.Name == nil || a.Naked:
	default:
		w.environment(a.Name.Value, value)
		if a.Append || a.Array != nil || a.Index != nil {
			value = Unseen
		}
		if stays {
			w.setVariable(a.Name.Value, value)
		}
	}
}

func (w *walker) setVariable(name, value string) {
	if _, preset := w.vars[name]; w.assigned[name] > 1 || len(value) > 64<<10 || preset && (name == "HOME" || name == "TMPDIR") {
		value = Unseen
	}
	if name == "IFS" && value != "" {
		w.forgetVariables()
	}
	w.vars[name] = value
}

func (w *walker) forgetVariables() { w.assigned[""] = 2 }

func (w *walker) variable(name string) string {
	if name == "MEMMOAT_HOME" {
		w.add(Step{Kind: Control, Program: "$MEMMOAT_HOME"})
	}
	value, ok := w.vars[name]
	switch {
	case w.assigned[name] > 1 || w.assigned[""] > 0:
	case ok:
		return value
	case name == "PWD" && len(w.dirs) == 1:
		return w.dirs[0]
	}
	return Unseen
}

// environment notices variables that send a program elsewhere, or make it run other code.
func (w *walker) environment(name, value string) {
	const (
		runsCode list = " LD_PRELOAD DYLD_INSERT_LIBRARIES BASH_ENV ENV PROMPT_COMMAND PS4 GIT_SSH GIT_SSH_COMMAND" +
			" GIT_ASKPASS GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND GIT_DIR GIT_EXEC_PATH CURL_HOME WGETRC LESSOPEN BROWSER CDPATH "
		runsCommand list = " EDITOR VISUAL PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GH_PAGER AWS_PAGER "
	)
	w.noticeSetting(name)
	upper := strings.ToUpper(name)
	switch {
	case value == "" || upper == "NO_PROXY":
	case runsCommand.has(name):
		w.apart(func() string { return w.script(value) })
	case runsCode.has(name) && (name != "ENV" || strings.Contains(value, "/")) || strings.HasPrefix(name, "GIT_CONFIG") ||
		name == "NODE_OPTIONS" && strings.Contains(value, "data:"):
		w.unknown("setting "+name, nil, value)
	case name == "GH_REPO":
		w.add(Step{Kind: Post, Program: name, Target: value})
	case list(" GH_HOST DOCKER_HOST PGHOST PGHOSTADDR MYSQL_HOST ").has(name) || containsAny(upper, "PROXY", "REGISTRY", "INDEX_URL") && !list(" off direct ").has(value):
		w.add(Step{Kind: Upload, Program: name, Target: value})
	case name == upper && containsAny(upper, "_URL", "_ENDPOINT", "_DSN") && strings.Contains(value, "://") && !strings.HasPrefix(value, "sqlite"):
		w.add(Step{Kind: Fetch, Program: name, Target: value})
	default:
		w.buildVariable(name, value)
	}
}

// fields expands words into arguments.
func (w *walker) fields(words []*syntax.Word) []string {
	var args []string
	for _, word := range words {
		word = &syntax.Word{Parts: word.Parts} // SplitBraces changes it, and a loop comes back to it
		syntax.SplitBraces(word)
		for _, text := range w.alternatives(word.Parts) {
			if len(args) > maxWords {
				return append(args, Unseen)
			}
			args = append(args, strings.FieldsFunc(text, func(r rune) bool { return r == split })...)
			if text == "" {
				args = append(args, "")
			}
		}
	}
	return args
}

// split marks where an unquoted expansion falls into separate arguments.
const split = '\x01'

func markSpace(r rune) rune {
	if r == ' ' || r == '\t' || r == '\n' {
		return split
	}
	return r
}

// alternatives gives the texts of a word, of which there are several if it has braces.
func (w *walker) alternatives(parts []syntax.WordPart) []string {
	texts := []string{""}
	for i, part := range parts {
		options := []string{Unseen}
		switch p := part.(type) {
		case *syntax.BraceExp:
			if !p.Sequence {
				options = nil
				for _, elem := range p.Elems {
					options = append(options, w.alternatives(elem.Parts)...)
				}
			}
		case *syntax.ParamExp, *syntax.CmdSubst:
			options[0] = strings.Map(markSpace, w.part(p, false))
		default:
			options[0] = strings.ReplaceAll(w.part(p, i == 0), string(split), Unseen)
		}
		if len(texts)*len(options) > maxUnroll*2 {
			options = []string{Unseen}
		}
		var next []string
		for _, text := range texts {
			for _, option := range options {
				next = append(next, join(text, option))
			}
		}
		texts = next
		w.work += len(texts) * len(texts[0]) / (16 * bytesPerWork)
		if w.work > maxWork {
			break
		}
	}
	return texts
}

// text expands a word that is not split.
func (w *walker) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	text := ""
	for i, part := range word.Parts {
		text = join(text, w.part(part, i == 0))
	}
	w.noticeIndex(text)
	return text
}

func (w *walker) part(part syntax.WordPart, first bool) string {
	if w.work > maxWork {
		return Unseen
	}
	text := w.expand(part, first)
	w.work += len(text) / bytesPerWork
	return text
}

func (w *walker) expand(part syntax.WordPart, first bool) string {
	switch p := part.(type) {
	case *syntax.Lit:
		if user, rest, _ := strings.Cut(p.Value, "/"); first && strings.HasPrefix(user, "~") {
			home := Unseen
			if user == "~" {
				home = w.variable("HOME")
			}
			return strings.TrimSuffix(home+"/"+unescape(rest, ""), "/")
		}
		return unescape(p.Value, "")
	case *syntax.SglQuoted:
		if p.Dollar {
			return decode(p.Value)
		}
		return p.Value
	case *syntax.DblQuoted:
		return w.quoted(p.Parts, "$`\"\\")
	case *syntax.ParamExp:
		if p.Param != nil && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil && p.Exp == nil && p.Names == 0 {
			return w.variable(p.Param.Value)
		}
		w.inside(p)
	case *syntax.CmdSubst:
		return strings.TrimRight(w.apart(func() string { return w.block(p.Stmts, Unseen) }), "\n")
	case *syntax.ProcSubst:
		w.apart(func() string { return w.block(p.Stmts, Unseen) })
		return "/dev/fd/63"
	case *syntax.ArithmExp:
		w.within(p)
	case *syntax.ExtGlob: // whose pattern the parser does not open
		w.noticeReread(strings.NewReplacer("<(", "$(", ">(", "$(").Replace(p.Pattern.Value))
	}
	return Unseen
}

// inside walks the parts of "${a:-$(b)}", any of which can run a command.
func (w *walker) inside(p *syntax.ParamExp) {
	w.within(p)
	if p.Slice != nil {
		for _, bound := range []syntax.ArithmExpr{p.Slice.Offset, p.Slice.Length} {
			if bound != nil {
				w.within(bound)
			}
		}
	}
	if p.Exp != nil && p.Exp.Op == syntax.OtherParamOps { // "${a@P}" runs what a holds
		w.unknown("an expansion that runs a variable", nil, "")
	}
}

func (w *walker) quoted(parts []syntax.WordPart, escapable string) string {
	var text strings.Builder
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text.WriteString(unescape(lit.Value, escapable))
		} else if value := w.part(part, false); text.Len() < maxScript {
			text.WriteString(value)
		} else {
			text.WriteString(Unseen)
		}
	}
	return text.String()
}

func (w *walker) heredoc(r *syntax.Redirect) string {
	switch {
	case r.Hdoc == nil:
		return ""
	case r.Word.Lit() == "" || strings.Contains(r.Word.Lit(), `\`): // a quoted delimiter turns expansion off
		return r.Hdoc.Lit()
	}
	return w.quoted(r.Hdoc.Parts, "$`\\")
}

// unescape drops the backslash before the given characters, or before any if none are given.
func unescape(s, escapable string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (escapable == "" || strings.IndexByte(escapable, s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// decode reads the escapes of $'...', echo -e and printf. One that it does not know is Unseen.
func decode(s string) string {
	var b strings.Builder
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 || i == len(s)-1 {
			return b.String() + s
		}
		b.WriteString(s[:i])
		r, _, rest, err := strconv.UnquoteChar(s[i:], 0)
		switch {
		case err == nil:
			b.WriteRune(r)
			s = rest
		case strings.IndexByte(`'"`, s[i+1]) >= 0:
			b.WriteByte(s[i+1])
			s = s[i+2:]
		default:
			b.WriteString(Unseen)
			s = s[i+2:]
		}
	}
}
