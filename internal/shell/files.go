package shell

import (
	"path/filepath"
	"slices"
	"strings"
)

func fileTools() map[string]handler {
	return map[string]handler{
		"ls ll dir head tail more wc grep egrep fgrep ag ack cut paste join comm cmp diff nl tac rev fold fmt column" +
			" od hexdump strings file stat du realpath readlink md5 md5sum sha sha256sum sha1sum shasum cksum jq eza" +
			" expand unexpand objdump readelf size cloc tokei zcat zgrep get-content get-childitem select-string select-object test-path": (*command).readsOperands,
		"cat": func(c *command) {
			if c.readsOperands(); len(c.args) == 0 || slices.Equal(c.args, []string{"-"}) {
				c.out = c.stdin
			}
		},
		"rg fd": func(c *command) {
			o := c.parse("")
			c.opaqueIf(o.has(" --pre --exec --exec-batch --hostname-bin ") || c.name == "fd" && o.has(" -x -X "))
			c.readsOperands()
		},
		"sort iconv tree base64 less shuf": func(c *command) {
			const output list = " -o -O --output --log-file "
			o := c.parse(output)
			c.opaqueIf(o.has(" --compress-program ") || o.abbreviates(output+"--compress-program ") || strings.HasPrefix(o.operand(0), "+"))
			c.readsOperands()
			c.writeAll(o.values(output), Unseen)
		},
		"dos2unix": func(c *command) { c.writeAll(c.parse("").operands, Unseen) },
		"bat man": func(c *command) {
			c.looksIf(c.parse("").only(" -n -p -r -k --style --line-range --plain "))
			c.readsOperands()
		},
		"nm": func(c *command) {
			c.looksIf(c.parse("").only(" -C -D -g -u -n --demangle --defined-only "))
			c.readsOperands()
		},
		"uniq xxd": func(c *command) {
			c.readsOperands()
			c.writeAll(tail(c.parse(" -f -s -w -l -c -g ").operands, 1), Unseen)
		},
		"yq": func(c *command) {
			if c.readsOperands(); c.parse("").has(" -i --inplace ") {
				c.writeAll(tail(c.parse("").operands, 1), Unseen)
			}
		},
		"tee":                   func(c *command) { c.writeAll(c.parse("").operands, c.stdin); c.out = c.stdin },
		"sponge":                func(c *command) { c.writeAll(c.parse("").operands, c.stdin) },
		"touch mkdir":           func(c *command) { c.writeAll(c.parse(" -m -d -t -r ").operands, "") },
		"chmod chown":           func(c *command) { c.writeAll(tail(c.parse("").operands, 1), "") },
		"rm unlink shred trash": func(c *command) { c.touch(Remove, c.name, c.parse("").operands...) },
		"rmdir":                 func(c *command) { c.touch(Develop, c.name, ".") },
		"truncate":              func(c *command) { c.touch(Remove, c.name, c.parse(" -s -r ").operands...) },
		"cp mv ln install":      func(c *command) { c.copy(c.parse(" -t -m -S --target-directory ")) },
		"dd": func(c *command) {
			c.readsOperands()
			for _, arg := range c.args {
				if path, ok := strings.CutPrefix(arg, "of="); ok {
					c.write(c.name, path, Unseen, "")
				}
			}
		},
		"tar zip unzip gzip gunzip xz zstd": archive,
		"sed gsed":                          sed,
		"awk gawk mawk":                     awk,
		"perl":                              perl,
		"find":                              find,
		"apply_patch applypatch":            func(c *command) { c.patch(strings.Join(c.args, "\n") + c.stdinIf(len(c.args) == 0)) },
		"patch": func(c *command) {
			o := c.parse(" -p -i -d -o --output ")
			c.opaqueIf(o.abbreviates(" --output "))
			c.writeAll(append(o.operands[:min(1, len(o.operands))], o.values(" -o --output ")...), c.stdin)
			c.patch(c.stdin)
		},
	}
}

func (c *command) stdinIf(used bool) string {
	if used {
		return c.stdin
	}
	return ""
}

func (c *command) writeAll(paths []string, text string) {
	for _, path := range paths {
		c.write(c.name, path, text, "")
	}
}

func (c *command) patch(text string) {
	for _, dir := range c.dirs {
		c.add(Step{Kind: Patch, Program: c.name, Target: dir, Text: text})
	}
}

func (c *command) copy(o options) {
	sources, targets := o.operands, o.values(" -t --target-directory ")
	c.opaqueIf(o.abbreviates(" --target-directory "))
	intoFolder := targets != nil
	if !intoFolder {
		if len(sources) < 2 {
			sources = append(slices.Clip(sources), ".")
		}
		sources, targets = sources[:len(sources)-1], sources[len(sources)-1:]
		intoFolder = len(sources) > 1 || strings.HasSuffix(targets[0], "/") || strings.HasSuffix(targets[0], ".")
	}
	target := targets[0]
	for _, source := range sources {
		c.touch(Read, c.name, source)
		text, written := c.files[c.path(source)]
		if !written {
			text = Unseen
		}
		// Without an extension, the target may be a folder or the new name.
		if intoFolder || filepath.Ext(strings.TrimPrefix(filepath.Base(target), ".")) == "" {
			c.write(c.name, target+"/"+filepath.Base(source), text, c.path(source))
		}
		if !intoFolder {
			c.write(c.name, target, text, c.path(source))
		}
		switch hidden := strings.HasPrefix(filepath.Base(source), "."); {
		case c.name == "mv" && (target == "/dev/null" || hidden && filepath.Ext(filepath.Base(source)[1:]) == ""):
			c.touch(Remove, c.name, source) // moving a client's folder away turns its hooks off
		case c.name == "mv", c.name == "ln": // a link is a second way to write to the source
			c.write(c.name, source, "", "")
		}
	}
}

func archive(c *command) {
	const runs list = " -I -F -P --to-command --checkpoint-action --use-compress-program --rsh-command --rmt-command --unzip-command --info-script --new-volume-script "
	const valued list = " -f -C -d -I -b -T -X --file --directory "
	if c.name == "tar" {
		c.args = withDashes(c.args, valued)
	}
	o := c.parse(valued)
	c.opaqueIf(o.has(runs) || o.abbreviates(runs+valued) || strings.Contains(strings.Join(o.values(" -f --file "), ""), ":") ||
		c.name == "zip" && slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, "TT") }))
	c.readsOperands()
	c.touch(Develop, c.name, ".")
	if c.name == "tar" || c.name == "unzip" {
		c.writeAll(o.values(" -C -d --directory "), Unseen)
	}
}

// withDashes rewrites tar's old style, "xfC a.tar b", as "-x -f a.tar -C b".
func withDashes(args []string, valued list) (flags []string) {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return args
	}
	rest := args[1:]
	for _, letter := range args[0] {
		if flags = append(flags, "-"+string(letter)); valued.has(flags[len(flags)-1]) && len(rest) > 0 {
			flags, rest = append(flags, rest[0]), rest[1:]
		}
	}
	return append(flags, rest...)
}

func sed(c *command) {
	var args []string
	inPlace := false
	for _, arg := range c.args {
		// -i takes its suffix without a space, and on macOS as an empty argument.
		if isInPlace := strings.HasPrefix(arg, "--in-place") || len(arg) > 1 && arg[0] == '-' && strings.HasPrefix(strings.TrimLeft(arg[1:], "nErsuz"), "i"); isInPlace || arg == "" {
			inPlace = inPlace || isInPlace
			continue
		}
		args = append(args, arg)
	}
	o := parseOptions(args, " -e -f --expression --file ")
	scripts, files := o.values(" -e --expression "), o.operands
	if scripts == nil {
		scripts, files = []string{o.operand(0)}, tail(files, 1)
	}
	script := strings.Join(scripts, "\n")
	if o.has(" -f --file ") || o.abbreviates(" --expression --file --in-place ") || !sedOnlyEdits(script) {
		c.opaque(script)
	}
	c.touch(Read, c.name, files...)
	if inPlace {
		c.writeAll(files, decode(script))
	}
}

// sedOnlyEdits reports whether a script stays away from the commands that run programs or
// use other files.
func sedOnlyEdits(script string) bool {
	skipPast := func(s string, delimiter byte) string {
		for i := 0; i < len(s); i++ {
			switch s[i] {
			case '\\':
				i++
			case delimiter:
				return s[i+1:]
			}
		}
		return "e" // an open expression is not understood
	}
	for s := script; s != ""; {
		command := s[0]
		switch s = s[1:]; {
		case command == '/':
			s = skipPast(s, '/')
		case (command == 's' || command == 'y') && s != "":
			s = strings.TrimLeft(skipPast(skipPast(s[1:], s[0]), s[0]), "giImMp0123456789")
		case strings.IndexByte("aic#", command) >= 0:
			_, s, _ = strings.Cut(strings.TrimPrefix(s, "\\\n"), "\n")
		case strings.IndexByte(" \t\n;,$!{}~+0123456789pPdDnNqQhHgGxlz=I"+Unseen, command) < 0:
			return false
		}
	}
	return true
}

func awk(c *command) {
	o := c.parse(" -F -v -f -i ")
	program := o.operand(0)
	_, printed, _ := strings.Cut(program, "print")
	if o.has(" -f -i -e ") || containsAny(program, "system", "getline", "/inet", "@", Unseen) || containsAny(strings.ReplaceAll(unquoted(printed), "||", ""), ">", "|") {
		c.opaque(program)
	}
	c.touch(Read, c.name, tail(o.operands, 1)...)
}

// unquoted drops the string literals of a program.
func unquoted(program string) string {
	var code strings.Builder
	for i, piece := range strings.Split(program, `"`) {
		if i%2 == 0 || strings.ContainsAny(program, `/#`) || strings.Contains(program, `\"`) {
			code.WriteString(piece)
		}
	}
	return code.String()
}

// perl passes only as a stand-in for sed.
func perl(c *command) {
	o := c.parse(" -e -E ")
	script := strings.Join(o.values(" -e -E "), ";")
	switch {
	case script == "" && len(o.operands) > 0:
		c.runFile(o.rest[0], o.rest[1:])
	case !strings.HasPrefix(script, "s/") || !sedOnlyEdits(script) || containsAny(script, "{", "`", "\n") || o.has(" -M -m "):
		c.opaque(script)
	case o.has(" -i "):
		c.writeAll(o.operands, decode(script))
	}
}

func find(c *command) {
	args := c.args
	for len(args) > 0 && list(" -H -L -P ").has(args[0]) {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(a string) bool { return strings.HasPrefix(a, "-") || a == "(" || a == "!" })
	if end < 0 {
		end = len(args)
	}
	roots, tests := args[:end], args[end:]
	if len(roots) == 0 {
		roots = []string{"."}
	}
	c.touch(Read, c.name, roots...)
	// A name narrows the matches only if it comes before any action and nothing widens them again.
	name := "*"
	at := slices.Index(tests, "-name")
	if at >= 0 && at+1 < len(tests) && !list(" -o -or ! -not , ").hasAny(tests) && !list(" -delete -exec -execdir -print -print0 ").hasAny(tests[:at]) {
		name = tests[at+1]
	}
	var matches []string
	for _, root := range roots {
		if matches = append(matches, root+"/"+name); name == "*" {
			matches = append(matches, root)
		}
	}
	if !list(" -printf -exec -execdir -ls ").hasAny(tests) {
		c.out = strings.Join(matches, "\n") // as patterns, which is enough for xargs
	}
	for i, test := range tests {
		switch {
		case test == "-delete":
			c.touch(Remove, c.name, matches...)
		case strings.HasPrefix(test, "-fprint") || test == "-fls":
			c.writeAll(tail(tests, i+1)[:min(1, len(tests)-i-1)], Unseen)
		case list(" -exec -execdir -ok -okdir ").has(test):
			action := tests[i+1:]
			if stop := slices.IndexFunc(action, func(a string) bool { return a == ";" || a == "+" }); stop >= 0 {
				action = action[:stop]
			}
			for _, match := range matches {
				c.run(replace(action, "{}", match), Unseen)
			}
		}
	}
}
