package shell

import (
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
	" msbuild lcov gcov prove perlcritic bats markdownlint-cli2 actionlint codespell tflint ktlint swiftlint"

func developerTools() map[string]handler {
	return map[string]handler{
		builders:            func(c *command) { c.develop(c.args) },
		"npm pnpm yarn bun": nodePackages,
		"npx bunx pnpx uvx": func(c *command) { c.runPackage(c.args) },
		"pip pipx uv poetry pipenv pdm hatch cargo bundle gem composer brew apt apt-get": packages,
		"go":                           goTool,
		"python py":                    python,
		"node tsx ts-node":             node,
		"ruby php lua pwsh powershell": interpreter,
		"docker podman docker-compose": docker,
		"kubectl helm terraform tofu": func(c *command) {
			o := c.parse(" -n --namespace --context ")
			if !list(" get describe logs top version explain list status lint template fmt validate plan show ").has(o.operand(0)) ||
				o.has(" --server --kubeconfig --kube-apiserver --repo ") || c.name == "kubectl" && o.has(" -s ") {
				c.unknown()
			}
			c.reachURLs(c.args)
		},
	}
}

// develop is a build or test, unless its arguments say that it ships something.
func (c *command) develop(args []string) {
	c.noticeControl(strings.Join(args, " "))
	c.touch(Develop, c.name, ".")
	c.outward(args)
	for _, arg := range args {
		if name, value, ok := strings.Cut(arg, "="); ok && (list(" --eval -exec -toolexec -vettool SHELL ").has(name) || strings.Contains(value, "$(shell")) || list(" --eval -exec -toolexec ").has(arg) {
			c.opaque(strings.Join(args, " "))
		}
	}
	if i := slices.IndexFunc(args, func(a string) bool { return list(" -f --file ").has(a) }); i >= 0 && i+1 < len(args) && (args[i+1] == "-" || strings.HasPrefix(args[i+1], "/dev/")) {
		c.opaque(c.stdin)
	}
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
	case sub == "config" || sub == "set":
		c.add(Step{Kind: Configure, Program: c.name + " config"})
	case adding.has(sub):
		c.install(o)
	case list(" exec x dlx create ").has(sub), sub == "init" && len(o.operands) > 0:
		c.runPackage(tail(o.rest, 1))
	case reaching.has(sub):
		c.unknown()
	case c.name == "bun" && o.has(" -e --eval -p --print "):
		node(c)
	case c.name != "npm" && handlerOf(sub) != nil && !list(" test install link unlink patch set ").has(sub): // these run any program
		c.run(o.rest, c.stdin)
	default:
		c.install(options{flags: o.flags})
		c.develop(o.rest)
	}
}

// runPackage runs a package's program, which is fetched first if the project does not have it.
func (c *command) runPackage(args []string) {
	c.args = args
	o := c.leading(installFlags)
	c.install(options{flags: o.flags, operands: o.values(" -p --package --from --with ")})
	if o.has(" -c --call ") {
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
		" list show freeze info search outdated remove uninstall update export env version fetch compile audit fix python "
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
	c.writeAll(o.values(" -o "), Unseen)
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
	if containsAny(strings.Join(o.values(" --import --loader "), " "), ":") {
		c.opaque(strings.Join(c.args, " "))
	}
	if o.has(" --test --check --run ") && !o.has(" -e -p --eval --print ") {
		c.develop(o.rest)
		return
	}
	c.interpret(o, " -e -p --eval --print ", harmlessJavaScript)
}

func interpreter(c *command) {
	if slices.ContainsFunc(c.leading("").flags, func(f flag) bool { return f.name != "-w" }) || len(c.args) == 0 {
		c.opaque(strings.Join(c.args, " ")) // a flag may bring code
		return
	}
	c.interpret(c.leading(""), "", func(string) bool { return false })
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

func docker(c *command) {
	o := c.parse(" -f -p -H --file --project-name --profile --env-file --host --context ")
	words := o.operands
	if c.name == "docker-compose" {
		words = append([]string{"compose"}, words...)
	}
	words = append(slices.Clip(words), "", "")
	switch {
	case o.has(" -H --host --context --push "):
		c.unknown()
	case list(" ps images logs inspect version info stats top port ").has(words[0]) || list(" ls ps logs config inspect ").has(words[1]) && !list(" run exec push rm rmi ").has(words[0]):
	case list(" build start stop restart ").has(words[0]),
		words[0] == "compose" && (list(" up build start stop restart pull ").has(words[1]) || words[1] == "down" && !o.has(" -v --volumes ")):
		c.develop(c.args)
	default:
		c.unknown()
	}
}
