package shell

import (
	"slices"
	"strings"
	"sync"
)

// command is one program with its expanded arguments.
type command struct {
	*walker
	name  string
	args  []string
	stdin string
	out   string // what it prints; Unseen unless its handler knows better
}

type handler func(*command)

var handlers struct {
	once   sync.Once
	byName map[string]handler
}

func handlerOf(name string) handler {
	handlers.once.Do(func() {
		handlers.byName = map[string]handler{}
		for _, table := range []map[string]handler{builtins(), wrappers(), fileTools(), networkTools(), developerTools(), serviceTools()} {
			for names, h := range table {
				for n := range strings.FieldsSeq(names) {
					handlers.byName[n] = h
				}
			}
		}
	})
	if h, ok := handlers.byName[name]; ok {
		return h
	}
	return handlers.byName[strings.TrimRight(name, "0123456789.-")] // python3.12
}

// run walks one command, and returns what it prints.
func (w *walker) run(args []string, stdin string) string {
	if w.work += 1 + len(args)/64; len(args) == 0 || w.work > maxWork {
		return ""
	}
	dir, name := splitProgram(args[0])
	c := &command{walker: w, name: name, args: args[1:], stdin: stdin, out: Unseen}
	if !list(" git gh echo ").has(name) { // whose messages often quote code
		w.noticeIndex(strings.Join(c.args, " "))
	}
	h := handlerOf(name)
	_, written := w.files[w.path(args[0])]
	installed := dir == "" || strings.HasSuffix(dir, "bin/") && !written
	switch {
	case name == "memmoat":
		c.memmoat()
	case strings.Contains(args[0], Unseen):
		c.name = "a program that is chosen at run time"
		w.unknown(c.name, nil, strings.Join(args, " "))
	case dir == "" && w.functions[name]:
	case len(args) == 2 && dir == "" && list(" --version --help ").has(args[1]):
	case h != nil && installed:
		h(c)
	case dir != "":
		c.runFile(args[0], c.args)
		if h != nil {
			h(c)
		}
	default:
		c.unknown()
	}
	return c.out
}

func splitProgram(path string) (dir, name string) {
	i := strings.LastIndexAny(path, `/\`) + 1
	name = strings.ToLower(path[i:])
	return path[:i], strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

func (w *walker) unknown(program string, words []string, text string) {
	w.noticeControl(text)
	w.add(Step{Kind: Unknown, Program: program, Words: words, Text: text})
}

// unknown gives up on a command. The person can still ask for it by its leading words.
func (c *command) unknown() {
	operands := c.parse("").operands
	c.walker.unknown(c.name, append([]string{c.name}, operands...), strings.Join(c.args, " "))
	c.readsOperands()
}

// opaque gives up on a command whose name says nothing of what it does.
func (c *command) opaque(text string) { c.walker.unknown(c.name, nil, text) }

// opaqueIf gives up on a command whose options may run another, or are not spelt out.
func (c *command) opaqueIf(condition bool) {
	if condition {
		c.opaque(strings.Join(c.args, " "))
	}
}

func (c *command) readsOperands() {
	for _, arg := range c.args {
		if _, value, ok := strings.Cut(arg, "="); ok {
			arg = value
		}
		if arg != "" && arg[0] != '-' && len(arg) < 1024 && !strings.ContainsAny(arg, "\n") {
			c.touch(Read, c.name, arg)
		}
	}
}

// memmoat lets through only the commands that neither decide for the person nor vouch as them.
// A harmless word counts only where it cannot be some flag's value.
func (c *command) memmoat() {
	const harmless list = " status scan drift wrap recall doctor version help completion demo "
	global := c.leading(" --home ")
	args := slices.DeleteFunc(slices.Clone(global.rest), func(arg string) bool { return arg == "--json" })
	w := slices.Concat(args, []string{"", ""})
	asksForHelp := len(args) <= 3 && slices.Index(args, "--help") > 0 && slices.Index(args, "--help") == slices.IndexFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") || strings.Contains(arg, Unseen)
	})
	switch {
	case !global.only(" --home --json --help -h --version -v "):
		c.add(Step{Kind: Control, Program: "memmoat"})
	case len(args) == 0, harmless.has(w[0]), asksForHelp && args[len(args)-1] == "--help", w[0] == "goal" && len(args) == 1:
	case w[0] == "handoff" && list(" write resume log ").has(w[1]):
	case list(" gate pins audit ").has(w[0]) && (list(" list show diff verify ").has(w[1]) || len(parseOptions(args, " --session --limit ").operands) == 1):
	case list(" model run chat collab review brief sessions ").has(w[0]): // they start an agent, or choose where text is sent
		c.opaque("")
	default:
		c.add(Step{Kind: Control, Program: strings.TrimSpace("memmoat " + w[0])})
	}
}

// noticeControl finds a memmoat command inside text that is handed to some other program.
func (w *walker) noticeControl(text string) {
	if !containsAny(text, "memmoat", "approve") {
		return
	}
	const personOnly list = " gate approve pause reset remember accept baseline pins token release restore uninstall allow" +
		" trust goal hook import serve proxy server session resume ui vault install "
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"',[]()/;", r) })
	for i := 1; i < len(words); i++ {
		if words[i-1] == "memmoat" && personOnly.has(words[i]) || words[i-1] == "gate" && words[i] == "approve" {
			w.add(Step{Kind: Control, Program: "memmoat " + words[i]})
			return
		}
	}
}

// options is a command's arguments, split the way getopt does.
type options struct {
	flags    []flag
	operands []string
	rest     []string // from the first operand on, untouched
}

type flag struct{ name, value string }

// parse splits the arguments. Valued lists the flags that take a value.
func (c *command) parse(valued list) options { return parseOptions(c.args, valued) }

func parseOptions(args []string, valued list) options {
	var o options
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" || len(arg) < 2 || arg[0] != '-' {
			if arg == "--" {
				o.operands = append(o.operands, args[i+1:]...)
				if o.rest == nil {
					o.rest = args[i+1:]
				}
				break
			}
			if o.operands = append(o.operands, arg); o.rest == nil {
				o.rest = args[i:]
			}
			continue
		}
		name, value, given := strings.Cut(arg, "=")
		if arg[1] != '-' && !valued.has(name) || len(name) == 2 { // a run of short flags
			j := 1
			for ; j < min(len(arg)-1, 16) && !valued.has("-"+arg[j:j+1]); j++ {
				o.flags = append(o.flags, flag{name: "-" + arg[j:j+1]})
			}
			name, value, given = "-"+arg[j:j+1], arg[j+1:], j+1 < len(arg)
		}
		if !given && valued.has(name) && i+1 < len(args) {
			i++
			value = args[i]
		}
		o.flags = append(o.flags, flag{name, value})
	}
	return o
}

func (o options) has(names list) bool { return o.values(names) != nil }

// only reports whether every flag is one of these.
func (o options) only(names list) bool {
	return !slices.ContainsFunc(o.flags, func(f flag) bool { return !names.has(f.name) })
}

// abbreviates reports whether a flag is the start of one of these long ones, which git and GNU's tools take for it.
func (o options) abbreviates(names list) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool {
		return strings.HasPrefix(f.name, "--") && !names.has(f.name) && strings.Contains(string(names), " "+f.name)
	})
}

func (o options) values(names list) []string {
	var found []string
	for _, f := range o.flags {
		if names.has(f.name) {
			found = append(found, f.value)
		}
	}
	return found
}

// operand returns the i-th operand, or "".
func (o options) operand(i int) string {
	if i < len(o.operands) {
		return o.operands[i]
	}
	return ""
}

// leading parses only the flags before the first operand, which belong to a wrapper or come
// before a subcommand.
func (c *command) leading(valued list) options {
	rest := c.parse(valued).rest
	o := parseOptions(c.args[:len(c.args)-len(rest)], valued)
	o.rest = rest
	return o
}

func tail(args []string, n int) []string { return args[min(n, len(args)):] }
