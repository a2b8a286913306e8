package shell

import (
	"slices"
	"strings"
)

func builtins() map[string]handler {
	return map[string]handler{
		"true false : sleep wait exit return break continue shift set shopt umask ulimit test [ clear sync": func(c *command) { c.out = "" },
		"date cal seq expr bc basename dirname which type whereis whoami id groups hostname uname arch nproc uptime free df" +
			" ps pgrep top lsof ss netstat printenv locale tty yes tput getconf sw_vers uuidgen tr get-date" +
			" get-location write-output write-host": func(*command) {},
		"echo":   echo,
		"printf": printf,
		"pwd":    func(c *command) { c.out = c.variable("PWD") },
		"mktemp": func(c *command) { c.out = "/tmp/mktemp" },
		"cd pushd": func(c *command) {
			switch dir := c.parse("").operand(0); dir {
			case "":
				c.dirs = c.paths(c.variable("HOME"))
			case "-":
				c.dirs = []string{Unseen}
			default:
				c.dirs = c.paths(dir)
			}
			c.out = ""
		},
		"popd":    func(c *command) { c.dirs = []string{Unseen} },
		"jobs":    func(c *command) { c.opaqueIf(c.parse("").has(" -x ")) },
		"history": func(c *command) { c.opaqueIf(c.parse("").has(" -a -w ")) },
		"read mapfile readarray getopts unset let": func(c *command) {
			c.noticeIndex(c.stdin)
			c.opaqueIf(c.parse("").has(" -C "))
			for _, name := range c.args {
				name, _, _ = strings.Cut(name, "=")
				if c.assigned[name] += 2; strings.Contains(name, Unseen) {
					c.forgetVariables()
				}
			}
		},
		"eval": func(c *command) { c.out = c.script(strings.Join(c.args, " ")) },
		"trap": func(c *command) {
			if o := c.parse(""); len(o.operands) > 1 && o.operands[0] != "-" {
				c.apart(func() string { return c.script(o.operands[0]) })
			}
		},
		"source .": func(c *command) {
			if len(c.args) > 0 {
				c.runFile(c.args[0], c.args[1:])
			}
		},
		"kill pkill killall": func(c *command) {
			if strings.Contains(strings.Join(c.args, " "), "memmoat") {
				c.add(Step{Kind: Control, Program: c.name + " memmoat"})
			}
			c.touch(Develop, c.name, ".")
		},
		"crontab": func(c *command) {
			if !slices.Equal(c.args, []string{"-l"}) {
				c.add(Step{Kind: Configure, Program: c.name})
			}
		},
		"claude codex gemini cursor-agent": func(c *command) {
			if w := c.parse("").operands; len(w) > 1 && list(" mcp config plugin extensions hooks ").has(w[0]) && !list(" list get ").has(w[1]) {
				c.add(Step{Kind: Configure, Program: c.name + " " + w[0]})
			} else if len(w) < 2 || w[0] != "mcp" {
				c.opaque(strings.Join(c.args, " "))
			}
		},
	}
}

func echo(c *command) {
	args, end := c.args, "\n"
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0], "-neE") == "" {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		args = args[1:]
	}
	// Some shells read escapes without being asked to.
	c.out = decode(strings.Join(args, " ")) + end
}

func printf(c *command) {
	args := c.args
	if len(args) > 0 && strings.HasPrefix(args[0], "-v") {
		c.forgetVariables()
		return
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return
	}
	pieces := strings.Split(decode(args[0]), "%s")
	if args = args[1:]; strings.Contains(strings.Join(pieces, ""), "%") || len(pieces)*len(args) > maxWords {
		c.out = Unseen + strings.Join(c.args, " ")
		return
	}
	var out strings.Builder
	for first := true; first || len(args) > 0 && len(pieces) > 1 && out.Len() < maxScript; first = false {
		out.WriteString(pieces[0])
		for _, piece := range pieces[1:] {
			if len(args) > 0 {
				out.WriteString(args[0])
			}
			out.WriteString(piece)
			args = tail(args, 1)
		}
	}
	if c.out = out.String(); len(args) > 0 {
		c.out += Unseen
	}
}

// wrappers are the programs that run another one.
func wrappers() map[string]handler {
	plain := func(valued list, skip int) handler {
		return func(c *command) { c.wrap(tail(c.leading(valued).rest, skip)) }
	}
	return map[string]handler{
		"nohup setsid builtin busybox chronic caffeinate unbuffer": plain("", 0),
		"exec nice ionice stdbuf time xvfb-run":                    plain(" -a -n -c -o -e -i -f ", 0),
		"timeout gtimeout":                                         plain(" -s -k --signal --kill-after ", 1),
		"command": func(c *command) {
			if o := c.leading(""); !o.has(" -v -V ") {
				c.out = c.run(o.rest, c.stdin)
			}
		},
		"env sudo doas cross-env": func(c *command) {
			o := c.leading(" -u -g -C -D -S --user --unset --chdir --split-string ")
			c.apart(func() string {
				for _, dir := range o.values(" -C -D --chdir ") {
					c.dirs = c.paths(dir)
				}
				for _, script := range o.values(" -S --split-string ") {
					c.script(script + " " + strings.Join(o.rest, " "))
				}
				c.wrap(o.rest)
				return ""
			})
		},
		"watch":                     func(c *command) { c.script(strings.Join(c.leading(" -n --interval ").rest, " ")) },
		"xargs":                     xargs,
		"sh bash zsh dash ksh fish": subshell,
	}
}

// wrap runs the command that follows a wrapper's own flags and variables.
func (c *command) wrap(args []string) {
	for len(args) > 0 {
		name, value, ok := strings.Cut(args[0], "=")
		if !ok || strings.Contains(name, Unseen) {
			break
		}
		c.environment(name, value)
		args = args[1:]
	}
	c.out = c.run(args, c.stdin)
}

func xargs(c *command) {
	o := c.leading(" -I -n -P -L -d -s -E -a --max-args --max-procs --delimiter --arg-file ")
	items := strings.Fields(c.stdin)
	if len(items) == 0 || len(items) > maxUnroll || o.has(" -a --arg-file -d --delimiter ") || strings.ContainsAny(c.stdin, `'"\`) {
		items = []string{Unseen}
	}
	marks := o.values(" -I ")
	if o.has(" -i --replace ") {
		marks = []string{"{}"}
	}
	switch {
	case len(o.rest) == 0:
	case marks == nil:
		c.run(slices.Concat(o.rest, items), Unseen)
	case len(items) > 1 && strings.Contains(strings.TrimSpace(c.stdin), " "):
		c.run(replace(o.rest, marks[0], Unseen), Unseen)
	default:
		for _, item := range items {
			c.run(replace(o.rest, marks[0], item), Unseen)
		}
	}
}

func replace(args []string, mark, with string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if mark == "" || strings.Count(arg, mark)*len(with) > 64<<10 {
			args[i] = Unseen
		} else {
			args[i] = strings.ReplaceAll(arg, mark, with)
		}
	}
	return args
}

func subshell(c *command) {
	o := c.leading(" -o -O --rcfile --init-file ")
	switch {
	case o.has(" -n ") && !o.has(" -c "):
	case o.has(" -c ") && len(o.rest) > 0:
		c.out = c.newShell(o.rest[0])
	case len(o.rest) == 0 || o.has(" -s ") || o.rest[0] == "-":
		c.out = c.newShell(c.stdin)
	default:
		c.runFile(o.rest[0], o.rest[1:])
	}
}

// newShell walks a script in a shell that may or may not inherit each variable.
func (c *command) newShell(script string) string {
	return c.apart(func() string {
		c.vars = map[string]string{"HOME": c.variable("HOME")}
		return c.script(script)
	})
}

// runFile runs a file. If this command line wrote the file, its text is judged as well.
func (c *command) runFile(path string, args []string) {
	c.noticeControl(path + " " + strings.Join(args, " "))
	text, written := c.files[c.path(path)]
	switch {
	case !written:
	case strings.HasSuffix(path, ".py") || strings.HasPrefix(c.name, "python"):
		c.inline(text, harmlessPython)
	case strings.HasSuffix(path, "js") || c.name == "node":
		c.inline(text, harmlessJavaScript)
	default:
		c.newShell(text)
	}
	c.touch(Run, c.name, path)
	c.outward(append([]string{path}, args...))
	switch _, name := splitProgram(path); {
	case list(" configure gradlew mvnw ").has(name): // they stand for a build tool
		c.name = strings.TrimSuffix(name, "w")
		c.develop(args)
	case list(" manage.py rails artisan ").has(name):
		c.opaqueIf(len(args) > 0 && list(" shell dbshell runner r console tinker ").has(args[0]))
	}
}
