package shell

import (
	"cmp"
	"slices"
	"strings"
)

// builders work on the project and nothing else, whatever their arguments.
const builders = "make gmake just task cmake ctest ninja meson bazel gcc g++ cc c++ clang clang++ clang-format clang-tidy" +
	" rustc rustfmt gofmt gofumpt goimports golangci-lint staticcheck govulncheck gotestsum javac java kotlinc mvn gradle" +
	" sbt swift xcodebuild dotnet mix dart flutter zig pytest py.test tox nox ruff black isort flake8 pylint mypy pyright" +
	" coverage pre-commit unittest venv compileall py_compile doctest json.tool http.server uvicorn flask sphinx-build mkdocs" +
	" tsc eslint prettier biome jest vitest mocha playwright cypress vite webpack rollup esbuild next nuxt astro turbo nx" +
	" stylelint rake rspec rubocop phpunit phpstan shellcheck shfmt hadolint yamllint markdownlint protoc buf hugo" +
	" msbuild lcov gcov prove perlcritic bats markdownlint-cli2 actionlint codespell tflint ktlint swiftlint" +
	" mockgen stringer sqlc benchstat autoreconf autoconf automake pkg-config cppcheck alembic bandit pydocstyle"

func developerTools() map[string]handler {
	return map[string]handler{
		builders: builder,
		"valgrind": func(c *command) {
			o := c.leading("")
			c.opaqueIf(!o.only(" -q -s -v --tool --leak-check --show-leak-kinds --track-origins --error-exitcode "))
			c.wrap(o.rest)
		},
		"rustup nvm corepack conda deno": toolchain,
		"npm pnpm yarn bun":              nodePackages,
		"npx bunx pnpx uvx":              func(c *command) { c.runPackage(c.args) },
		"pip pipx uv poetry pipenv pdm hatch cargo bundle gem composer brew apt apt-get": packages,
		"go":                           goTool,
		"python py":                    python,
		"node tsx ts-node":             node,
		"ruby php lua pwsh powershell": interpreter,
	}
}

// toolchain passes the subcommands that fetch nothing. A word with a colon is a package to Deno.
func toolchain(c *command) {
	const local list = " show which current enable ls list info test fmt lint check "
	w := slices.Concat(c.args, []string{"", ""})
	known := local.has(w[0]) || c.name == "nvm" && w[0] == "use" || list(" env toolchain target component ").has(w[0]) && w[1] == "list"
	if !known || containsAny(strings.Join(c.args, " "), ":", Unseen) {
		c.unknown()
	}
	c.develop(c.args)
}

// builder knows the subcommands by which a build tool leaves the project.
func builder(c *command) {
	o := c.parse(" -o ")
	switch {
	case c.name == "cmake" && len(c.args) > 1 && c.args[0] == "-E": // portable forms of the usual commands
		usual := map[string]string{"copy": "cp", "copy_if_different": "cp", "rename": "mv", "remove": "rm", "remove_directory": "rm", "make_directory": "mkdir"}
		if !list(" capabilities environment ").has(c.args[1]) {
			c.run(append([]string{cmp.Or(usual[c.args[1]], c.args[1])}, c.args[2:]...), c.stdin)
		}
		return
	case compilers.has(c.name):
		c.opaqueIf(slices.Contains(c.args, "-") && !list(" -E -fsyntax-only ").hasAny(c.args)) // inline code
		c.compiles(o.values(" -o "))
	case c.name == "pre-commit" && o.operand(0) == "try-repo", c.name == "alembic" && list(" downgrade stamp ").hasAny(c.args),
		!splicing.has(c.name) && list(" shell console repl ").has(o.operand(0)):
		c.unknown()
	case c.name == "dotnet" && list(" tool add new ").has(o.operand(0)) && list(" install package ").hasAny(o.operands):
		c.install(options{operands: tail(o.operands, slices.IndexFunc(o.operands, list(" install package ").has)+1)})
	}
	c.develop(c.args)
}

// compiles notes where a build puts its output, which is then the project's own program.
func (c *command) compiles(outputs []string) {
	for _, output := range outputs {
		// A build can fail, and leave what this line wrote there before.
		fresh := slices.DeleteFunc(c.paths(output), func(path string) bool { return c.files[path] != "" })
		c.write(c.name, output, Unseen, "")
		for _, path := range fresh {
			delete(c.files, path)
		}
	}
}

// develop is a build or test, unless its arguments say that it ships something.
func (c *command) develop(args []string) {
	c.noticeControl(strings.Join(args, " "))
	c.touch(Develop, c.name, ".")
	c.outward(args)
	c.buildOptions(c.name, c.ownArguments(args))
	for _, goal := range args {
		if c.name == "mvn" && strings.Count(goal, ":") > 1 && !strings.HasPrefix(goal, "-") { // a plugin, by its coordinates
			c.reach(Install, goal)
		}
	}
	if i := slices.IndexFunc(args, func(a string) bool { return list(" -f --file ").has(a) }); i >= 0 && i+1 < len(args) && (args[i+1] == "-" || strings.HasPrefix(args[i+1], "/dev/")) {
		c.opaque(c.stdin)
	}
}

// ownArguments leaves out those that "go run" and "cargo run" hand to the project's program.
func (c *command) ownArguments(args []string) []string {
	if len(args) == 0 || args[0] != "run" || c.name != "go" && c.name != "cargo" {
		return args
	}
	end := slices.IndexFunc(args, func(arg string) bool { return arg == "--" })
	if c.name == "go" && len(args) > 1 && !strings.HasPrefix(args[1], "-") {
		end = 1
	}
	if end < 0 {
		return args
	}
	return args[:end]
}

// outward notices the arguments by which project code is sent beyond this machine.
func (c *command) outward(args []string) {
	const shipping list = " deploy publish release upload destroy push "
	c.reachURLs(args)
	for i, arg := range args {
		if arg == "" || arg[0] == '-' || i > 0 && list(" -k -t -run -c --configuration --config --profile --grep ").has(args[i-1]) {
			continue
		}
		name := strings.TrimSuffix(strings.TrimSuffix(arg[strings.LastIndexByte(arg, '/')+1:], ".sh"), ".py")
		first, _, _ := strings.Cut(strings.NewReplacer("-", ":", "_", ":").Replace(name), ":")
		if shipping.has(first) && (i == 0 || !strings.ContainsAny(arg, "/.")) {
			c.walker.unknown(c.name+" "+first, []string{first}, "")
		}
		if strings.HasPrefix(arg, "/") {
			c.touch(Read, c.name, arg)
		}
	}
}

func (c *command) reachURLs(args []string) {
	for _, arg := range args {
		if before, _, ok := strings.Cut(arg, "://"); ok {
			url, _, _ := strings.Cut(arg[strings.LastIndexAny(before, "= +@'\"")+1:], " ")
			c.reach(Upload, url)
		}
	}
}

// install takes each package that is named. A path is part of the project, and a URL an address.
func (c *command) install(o options) {
	c.touch(Develop, c.name, ".")
	c.reachURLs(c.args)
	for _, host := range o.values(" --registry -i --index-url --extra-index-url --index ") {
		if !strings.Contains(host, "://") {
			c.reach(Upload, host)
		}
	}
	for _, spec := range o.operands {
		switch {
		case spec == "" || strings.Contains(spec, "://"):
		case spec[0] == '.' || spec[0] == '/':
			c.touch(Run, c.name, spec)
		default:
			c.reach(Install, packageName(spec))
		}
	}
}

// packageName drops a version or extras. What stands for another package, as "a@npm:b" does, stays.
func packageName(spec string) string {
	if i := strings.IndexAny(spec[1:], "@=<>~![ ") + 1; i > 0 && !strings.ContainsAny(spec[i:], ":/"+Unseen) {
		return spec[:i]
	}
	return spec
}

const installFlags list = " -r -c -i -C -w -p -F -G --requirement --constraint --index-url --extra-index-url --index --registry" +
	" --prefix --filter --workspace --dir --cwd --group --extra --python --target --features --package --with --from --project "

func nodePackages(c *command) {
	const (
		reading  list = " ls list ll outdated why explain view info show search help root bin prefix whoami "
		adding   list = " install i add update up upgrade "
		reaching list = " publish unpublish deprecate owner access token login adduser logout dist-tag team org hook npm edit explore "
	)
	o := c.parse(installFlags)
	sub := o.operand(0)
	switch o.operands = tail(o.operands, 1); {
	case reading.has(sub), sub == "config" && list(" get list ").has(o.operand(0)):
		c.install(options{flags: o.flags})
	case sub == "pkg" && o.operand(0) == "set" && containsAny(strings.Join(o.operands, " "), "script", Unseen):
		c.opaque(strings.Join(c.args, " "))
	case sub == "config" || sub == "set":
		c.add(Step{Kind: Configure, Program: c.name + " config"})
	case adding.has(sub):
		c.buildOptions(c.name, c.args)
		c.install(o)
	case list(" exec x dlx create ").has(sub), sub == "init" && len(o.operands) > 0:
		c.runPackage(tail(o.rest, 1))
	case reaching.has(sub):
		c.unknown()
	case c.name == "bun" && o.has(" -e --eval -p --print "):
		node(c)
	case c.name != "npm" && handlerOf(sub) != nil && !list(" test install link unlink patch set ").has(sub): // these run any program
		c.run(o.rest, c.stdin)
	case c.name != "npm" && sub == "run" && handlerOf(o.operand(0)) != nil && !isWord(o.operand(0)):
		c.run(o.rest[slices.Index(o.rest, o.operand(0)):], c.stdin)
	default:
		c.install(options{flags: o.flags})
		c.buildOptions(c.name, c.args[:min(len(c.args), len(c.args)-len(o.rest)+1)]) // with what may be the last one's value
		c.develop(o.rest)
	}
}

// runPackage runs a package's program, which is fetched first if the project does not have it.
func (c *command) runPackage(args []string) {
	c.args = args
	o := c.leading(installFlags)
	c.install(options{flags: o.flags, operands: o.values(" -p --package --from --with ")})
	if o.has(" -c --call --shell-mode ") || strings.ContainsAny(strings.Join(o.rest[:min(1, len(o.rest))], ""), " ;|&`$") {
		c.opaque(strings.Join(args, " "))
	}
	if len(o.rest) == 0 || o.rest[0] == "" {
		return
	}
	if name := packageName(o.rest[0]); handlerOf(name) != nil || name == "memmoat" {
		c.run(append([]string{name}, o.rest[1:]...), c.stdin)
		return
	}
	c.install(options{operands: o.rest[:1]})
	c.develop(o.rest[1:])
}

// packages covers the package managers whose subcommands follow the common pattern.
func packages(c *command) {
	const working list = " build test check fmt clean tree sync lock venv init new" +
		" list show freeze info search outdated remove uninstall update export env version fetch compile audit fix python" +
		" dump-autoload validate "
	o := c.parse(installFlags)
	sub := o.operand(0)
	isSystem := list(" brew apt apt-get ").has(c.name)
	switch o.operands = tail(o.operands, 1); {
	case c.name == "cargo" && strings.HasPrefix(sub, "+"): // a toolchain
		c.args = tail(o.rest, 1)
		packages(c)
	case c.name == "uv" && (sub == "pip" || sub == "tool"):
		c.name, c.args = map[string]string{"pip": "pip", "tool": "pipx"}[sub], tail(o.rest, 1)
		packages(c)
	case list(" install add require download ").has(sub):
		c.install(o)
	case sub == "run" && c.name == "pipx":
		c.runPackage(tail(o.rest, 1))
	case c.name == "cargo" && slices.ContainsFunc(c.parse(" --config ").values(" --config "), riskyCargoSetting):
		c.opaque(strings.Join(c.args, " "))
	case c.name == "cargo" && !list(" publish yank owner login logout ").has(sub):
		c.develop(c.args)
	case sub == "run" || sub == "exec":
		c.runInProject(tail(o.rest, 1))
	case sub == "" || working.has(sub) && (!isSystem || list(" list show info search update ").has(sub)):
		c.install(options{flags: o.flags})
	default:
		c.unknown()
	}
}

// riskyCargoSetting reports whether a setting could name a program or a place.
func riskyCargoSetting(setting string) bool {
	table, _, _ := strings.Cut(setting, ".")
	return !list(" profile term ").has(table) && !strings.HasPrefix(setting, "build.jobs") || !strings.Contains(setting, "=") || strings.Contains(setting, "flags")
}

// runInProject runs a script or program within the project's environment.
func (c *command) runInProject(args []string) {
	c.args = args
	o := c.leading(installFlags)
	c.install(options{flags: o.flags, operands: o.values(" --with ")})
	switch {
	case len(o.rest) == 0:
	case strings.HasSuffix(o.rest[0], ".py"):
		c.runFile(o.rest[0], o.rest[1:])
	case handlerOf(o.rest[0]) == nil && !strings.ContainsAny(o.rest[0], "/"+Unseen):
		c.reach(Install, o.rest[0]) // it passes if the project declares it
		c.develop(o.rest)
	default:
		c.wrap(o.rest)
	}
}

func goTool(c *command) {
	o := c.parse(" -C -o -tags -run -ldflags -exec ")
	sub := o.operand(0)
	if sub == "env" && slices.Contains(c.args, "-w") {
		c.add(Step{Kind: Configure, Program: "go env -w"})
	}
	c.compiles(o.values(" -o "))
	c.develop(c.args)
	// The go command asks the host in a module's path about it.
	for i, operand := range tail(o.operands, 1) {
		host, _, hasPath := strings.Cut(operand, "/")
		fetches := list(" get install ").has(sub) || list(" run list mod ").has(sub) && (i == 0 || sub != "run") && strings.Contains(operand, "@")
		if fetches && (hasPath && strings.Contains(host, ".") && host[0] != '.' || strings.Contains(host, Unseen)) {
			c.reach(Install, packageName(operand))
		}
	}
}

func python(c *command) {
	// All that follows a module's name is the module's.
	if i := slices.Index(c.args, "-m"); i >= 0 && i+1 < len(c.args) && len(parseOptions(c.args[:i], " -W -X ").operands) == 0 {
		const reaching list = " smtplib ftplib telnetlib webbrowser urllib.request twine timeit pdb code runpy "
		switch module := c.args[i+1]; {
		case handlerOf(module) != nil:
			c.run(c.args[i+1:], c.stdin)
		case reaching.has(module) || strings.Contains(module, Unseen):
			c.opaque(strings.Join(c.args, " "))
		default:
			c.develop(c.args[i+1:])
		}
		return
	}
	c.interpret(c.leading(" -c -W -X "), " -c ", harmlessPython)
}

func node(c *command) {
	o := c.leading(" -e -p -r --eval --print --require --import --loader ")
	for _, module := range o.values(" -r --require --import --loader ") {
		c.module("--import", module)
	}
	if o.has(" --test --check --run ") && !o.has(" -e -p --eval --print ") {
		c.develop(o.rest)
		return
	}
	c.interpret(o, " -e -p --eval --print ", harmlessJavaScript)
}

func interpreter(c *command) {
	flags := map[string]list{"ruby": " -w -c -I ", "php": " -l "}[c.name]
	o := c.leading(" -I ")
	if !o.only(flags) || len(c.args) == 0 {
		c.opaque(strings.Join(c.args, " ")) // a flag may bring code
		return
	}
	for _, dir := range o.values(" -I ") {
		c.module("-I", dir)
	}
	c.interpret(o, "", func(string) bool { return false })
}

func (c *command) interpret(o options, codeFlags list, harmless func(string) bool) {
	switch code := o.values(codeFlags); {
	case code != nil:
		c.inline(strings.Join(append(code, o.rest...), "\n"), harmless)
	case len(o.rest) > 0 && o.rest[0] != "-":
		c.runFile(o.rest[0], o.rest[1:])
	case !o.has(" -V -v "):
		c.inline(c.stdin, harmless)
	}
}

func (c *command) inline(code string, harmless func(string) bool) {
	if containsAny(code, Unseen, "memmoat", "://") || !harmless(code) {
		c.opaque(code)
	}
}
