package shell

import (
	"path"
	"slices"
	"strings"
)

// This file finds the commands and code that a build tool is given in its options and variables.

// splicing are the tools that paste their arguments into a shell's command line.
const splicing list = " make gmake just task configure "

// buildOptions judges the arguments of a tool that otherwise only works on the project.
func (c *command) buildOptions(tool string, args []string) {
	wrapped := false
	for i := 0; i < len(args); i++ {
		name, value, attached := splitOption(args[i])
		switch u := useOf(tool, name); {
		case i+1 == len(args):
		case !wrapped && (name == "" && startsCommand(tool, value) || args[i+1] == "--" && !attached && u == asProgram):
			// The rest may be the tool's own options all the same, so they are judged both ways.
			c.nested(func() { c.wrap(slices.DeleteFunc(slices.Clone(args[i+1:]), list(" -- ").has)) })
			wrapped = true
		case attached || u == asData:
		case !strings.HasPrefix(args[i+1], "-") || u != asPattern && strings.Contains(args[i+1], " "):
			i++
			value = args[i]
		}
		c.buildOption(tool, name, value)
	}
}

// splitOption reads "--name=value", "-Dname=value", "-nvalue" and "NAME=value". An operand has no name.
func splitOption(arg string) (name, value string, attached bool) {
	name, value, attached = strings.Cut(arg, "=")
	switch {
	case len(name) > 2 && name[0] == '-' && name[1] != '-' && strings.ContainsAny(name[2:3], "/.-"): // "-B/opt"
		return arg[:2], arg[2:], true
	case strings.HasPrefix(arg, "-javaagent:") || strings.HasPrefix(arg, "-agentpath:"):
		return "-javaagent", arg[strings.IndexByte(arg, ':')+1:], true
	case strings.ContainsAny(name, " \n(@") || !attached && !strings.HasPrefix(arg, "-"):
		return "", arg, false
	}
	return name, value, attached
}

// startsCommand reports whether the rest of a tool's arguments is a command line of its own.
func startsCommand(tool, operand string) bool {
	return operand == "exec" && !splicing.has(tool) || list(" mix:cmd meson:devenv npm:env ").has(tool+":"+operand)
}

// use is what a tool does with the value of an option or variable.
type use uint8

const (
	asData    use = iota
	asPattern     // selects or formats, and may look like anything
	asProgram
	asModule // loads a package that is installed, or a file
	asPlugin // loads whatever it can find by that name
	asCode
)

// ownUses are the options whose names do not say what they take.
var ownUses = map[string]use{
	"make -E": asCode, "make -f": asModule, "make --file": asModule, "make --makefile": asModule, "just -c": asProgram,
	"rake -e": asCode, "rake -E": asCode, "rake -p": asCode, "mix -e": asCode, "cmake -P": asModule, "cmake -C": asModule,
	"cc -B": asModule, "cc -specs": asModule, "pytest -p": asPlugin, "pytest -c": asModule, "pytest --pdbcls": asCode, "pytest --tx": asCode, "tox -x": asCode, "tox --override": asCode,
	"bazel --run_under": asProgram, "ninja -f": asModule, "rspec -r": asModule, "mocha -r": asModule,
	"cargo -s": asProgram, "node -r": asModule, "go -f": asPattern, "ctest -E": asPattern, "docker --secret": asCode, "docker --ssh": asCode,
}

func useOf(tool, name string) use {
	const (
		programs list = " exec executable shell shellflags wrapper runner launcher command cmd linker extld compiler tool toolexec" +
			" vettool exe prog program emulator runtool cc cxx cpp ld ar as rm install git editor pager "
		modules  list = " require import loader plugin fplugin javaagent script setup teardown config userconfig load "
		code     list = " eval execute hook prebuildevent postbuildevent onerror onoutofmemoryerror event error "
		patterns list = " k m t g r run skip bench fuzz grep filter test tests pattern patterns regex match exclude include ignore" +
			" rule checks format message "
	)
	if compilers.has(strings.TrimRight(tool, "0123456789.-")) {
		tool = "cc"
	}
	if u, ok := ownUses[strings.Replace(tool, "gmake", "make", 1)+" "+name]; ok {
		return u
	}
	isOption, last := strings.HasPrefix(name, "-"), lastWord(name)
	switch {
	case name == "" || strings.HasPrefix(name, "--no-") || tool == "cc" && strings.HasPrefix(name, "-W") && !strings.Contains(name, ","):
	case programs.has(last) && (!isOption || len(last) > 2 && last != "install"), !isOption && name == strings.ToUpper(name) && isToolchain(last):
		return asProgram
	case modules.has(last):
		return asModule
	case code.has(last) && (last != "error" || strings.HasPrefix(name, "-XX")) && (last != "event" || strings.Contains(name, "Build")),
		splicing.has(tool) && list(" --ev --eva ").has(name): // make takes these for --eval
		return asCode
	case isOption && patterns.has(last) && !splicing.has(tool):
		return asPattern
	}
	return asData
}

// lastWord returns the word that says most of a name in any style: "shell" of "--script-shell".
func lastWord(name string) string {
	name = strings.TrimRight(name, ":+?")
	start := strings.LastIndexAny(name, "-_.:,") + 1
	for i := len(name) - 1; i > start; i-- {
		if isUpper(name[i]) && !isUpper(name[i-1]) {
			start = i
			break
		}
	}
	return strings.ToLower(name[start:])
}

func isUpper(c byte) bool { return c-'A' < 26 }

func (c *command) buildOption(tool, name, value string) {
	u := useOf(tool, name)
	switch {
	case tool == "pytest" && len(name) > 2 && strings.HasPrefix(name, "-p"):
		c.buildOption(tool, "-p", name[2:])
	case u == asCode && (value != "" || len(name) > 2), strings.HasSuffix(name, "!"), strings.Contains(value, "$(shell"),
		splicing.has(tool) && strings.ContainsAny(name+value, shellSyntax):
		c.refuse(name, value)
	case value == "" || u == asPattern || list(" on off true false 0 1 ").has(strings.ToLower(value)):
	case u == asProgram:
		c.program(name, value)
	case u == asModule:
		c.module(name, value)
	case u == asPlugin:
		if !strings.HasPrefix(value, "no:") {
			c.reach(Install, strings.ReplaceAll(value, "_", "-"))
		}
	default:
		c.data(tool, name, value)
	}
}

const shellSyntax = ";|&`$<>()\n"

func (c *command) refuse(name, value string) {
	c.walker.unknown(c.name+" with code in its arguments", nil, name+" "+value)
}

const compilers list = " cc c++ gcc g++ clang clang++ gfortran "

func isToolchain(name string) bool {
	return list(" go python pip pytest node npm yarn cargo rustc java mvn cmake make docker ").has(name)
}

// program judges the command that a tool is told to run, with arguments that only the tool knows.
func (c *command) program(name, value string) {
	const helpers list = " ccache sccache ld lld gold mold ar llvm-ar gc gccgo "
	dir, program := splitProgram(value)
	program = strings.TrimRight(program, "0123456789.-")
	isUsual := compilers.has(program) || helpers.has(program) || isToolchain(program) && strings.Contains(strings.ToLower(name), program) ||
		list(" sh bash ").has(program) && lastWord(name) == "shell"
	_, written := c.files[c.path(value)]
	switch {
	case strings.ContainsAny(value, shellSyntax+`"'\`+Unseen) || strings.HasPrefix(value, "-"):
		c.refuse(name, value)
	case isUsual && !written && !strings.Contains(value, " ") && (dir == "" || strings.HasSuffix(dir, "bin/")):
	default:
		args := strings.Fields(value)
		if len(args) > 1 && helpers.has(args[0]) {
			args = args[1:]
		}
		c.apart(func() string { c.wrap(append(args, Unseen)); return "" })
	}
}

// module judges code that a tool is told to load.
func (c *command) module(name, value string) {
	_, file, _ := strings.CutLast("="+value, "=") // protoc's "name=path"
	_, written := c.files[c.path(file)]
	switch {
	case written && splicing.has(c.name) || file == "-" || strings.HasPrefix(file, "/dev/") || strings.ContainsAny(value, shellSyntax+":"+Unseen):
		c.refuse(name, value)
	case leavesFolder(file):
		c.touch(Run, c.name, file)
	}
}

func leavesFolder(file string) bool {
	return strings.HasPrefix(file, "/") || strings.HasPrefix(file, "..")
}

var withoutQuotes = strings.NewReplacer(`"`, "", "'", "", `\`, "")

// data lets a value pass that is plain words, paths or further options, and so cannot be code.
func (c *command) data(tool, name, value string) {
	const code list = " .js .mjs .cjs .py .rb .jar .cmake .gradle .mk .sh "
	words := strings.Fields(withoutQuotes.Replace(value))
	several := len(words) > 1
	if strings.Contains(strings.ToLower(name), "node") {
		tool = "node"
	}
	switch {
	case len(words) == 0:
	case looksLikeCode(value), several && name != "" && strings.ContainsAny(value, "$<>"):
		c.refuse(name, value)
	case name != "" && startsRemoteCommand(value):
		c.program(name, value)
	case strings.HasPrefix(words[0], "-") && words[0] != name+value, name != "" && !several && strings.Contains(value, "="):
		c.nested(func() { c.buildOptions(tool, words) })
	case several && (splicing.has(tool) && name != "" && !holdsWords(name) || handlerOf(words[0]) != nil && !isWord(words[0])):
		c.program(name, value)
	case several && strings.ContainsAny(value, `"'`) && name == "":
		c.refuse(name, value)
	case leavesFolder(value) && !strings.Contains(value, Unseen) && (code.has(path.Ext(value)) || name != "" && !holdsPlace(name, value)):
		c.touch(Run, c.name, value)
	}
}

// looksLikeCode finds a call, a substitution, or commands in a row. Brackets in a path or a sentence are none.
func looksLikeCode(value string) bool {
	for i := 1; i < len(value); i++ {
		if value[i] == '(' && !strings.ContainsRune(" /(", rune(value[i-1])) {
			return true
		}
	}
	return strings.Contains(value, "`") || strings.Contains(value, " ") && strings.ContainsAny(value, ";|&\n")
}

// startsRemoteCommand reports whether a text opens with a program that is of use to no build under another name.
func startsRemoteCommand(value string) bool {
	first, _, _ := strings.Cut(strings.ReplaceAll(value, ";", " "), " ")
	_, program := splitProgram(first)
	return list(" curl wget ssh scp nc ").has(program) || first != value && list(" sh bash ").has(program)
}

// holdsPlace reports whether an option says where output goes or libraries lie, and so may point out of the project.
func holdsPlace(name, value string) bool {
	return list(" -I -L -o -C ").has(name) || strings.HasPrefix(value, "/dev/") || strings.HasSuffix(name, "_DIR") ||
		containsAny(strings.ToLower(name), "prefix", "out", "dest", "log", "report", "cache", "temp", "root", "home", "lib", "build", "data", "base", "url")
}

// nested follows options within options, as far as scripts within scripts.
func (c *command) nested(f func()) {
	if c.nest++; c.nest > maxNest {
		c.refuse("", "")
	} else {
		f()
	}
	c.nest--
}

// holdsWords reports whether a variable is named for a list or a text, which no recipe would start with.
func holdsWords(name string) bool {
	last := lastWord(name)
	return holdsOptions(name) || strings.HasSuffix(last, "s") || list(" msg message name title desc ").has(last)
}

func holdsOptions(name string) bool {
	return slices.ContainsFunc([]string{"FLAGS", "OPTS", "OPT", "OPTIONS", "ARGS"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

// isWord reports whether a program's name is as likely to open a sentence.
func isWord(name string) bool {
	return list(" test read set find open sort date time make install list clear which type next file ").has(name)
}

// buildVariable judges a variable of the environment that build tools act on.
func (w *walker) buildVariable(name, value string) {
	const (
		programs list = " CC CXX CPP LD AR RUSTC GOCACHEPROG "
		searched list = " PATH PYTHONPATH NODE_PATH RUBYLIB PERL5LIB PYTHONSTARTUP MAKEFILES GOENV "
	)
	c := &command{walker: w, name: "setting " + name}
	tool, _, _ := strings.Cut(strings.ToLower(name), "_")
	switch {
	case programs.has(name), name == "GOAUTH" && !list(" off netrc ").has(value), strings.Contains(value, " ") && startsRemoteCommand(value),
		strings.Contains(name, "_") && list(" wrapper runner linker launcher compiler rustc ").has(lastWord(name)):
		c.program(name, value)
	case tool == "npm" && strings.HasPrefix(strings.ToLower(name), "npm_config_"):
		c.buildOption(tool, "--"+strings.ToLower(name), value)
	case name == "PYTEST_PLUGINS":
		c.buildOption(tool, "-p", value)
	case list(" RUBYOPT PERL5OPT ").has(name):
		c.opaqueIf(strings.ContainsAny(value, shellSyntax+"/"))
	case name == "MAKEFLAGS":
		c.data("make", name, value)
	case holdsOptions(name):
		c.data(tool, name, value)
	case searched.has(name):
		for dir := range strings.SplitSeq(value, ":") {
			if leavesFolder(dir) && !strings.Contains(dir, Unseen) && (name != "PATH" || !strings.HasSuffix(dir, "bin")) {
				c.touch(Run, c.name, dir)
			}
		}
	}
}
