package shell_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"memmoat/internal/shell"
)

var env = shell.Env{Dir: "/p", Home: "/h"}

// summary lists the steps other than reads, with ? for what is unseen.
func summary(steps []shell.Step) string {
	var lines []string
	for _, s := range steps {
		line := fmt.Sprint(s.Kind, " ", filepath.ToSlash(s.Target))
		if s.Kind == shell.Write {
			line += fmt.Sprintf(" %q", strings.ReplaceAll(s.Text, shell.Unseen, "?"))
		}
		if s.Kind != shell.Read {
			lines = append(lines, strings.TrimSpace(strings.ReplaceAll(line, shell.Unseen, "?")))
		}
	}
	return strings.Join(lines, "; ")
}

// The verdicts that follow from these steps are tested in package flow.
func TestParse(t *testing.T) {
	tests := map[string]string{
		`ls | wc -l 2>&1 >/dev/null`:              ``,
		`echo a\ b "c\"" 'd' $'\x65' >> ~/f`:      `write /h/f "a b c\" d e\n"`,
		`printf '%s,' a b | tee f`:                `write /p/f "a,b,"`,
		"X=1; cat <<E >f\n$X $Y \\$Z\nE":          `write /p/f "1 ? $Z\n"`,
		"cat <<'E' >f\n$(rm x)\nE":                `write /p/f "$(rm x)\n"`,
		`cd a && rm b`:                            `remove /p/a/b`,
		`cd a; rm b`:                              `remove /p/a/b; remove /p/b`,
		`cd a || exit 1; rm b`:                    `remove /p/a/b`,
		`(cd a); cd b | true; rm c`:               `remove /p/c`,
		`! cd a && rm b`:                          `remove /p/b; remove /p/a/b`,
		`cd a > f`:                                `write /p/f ""`,
		`cd "$D" && rm ../b`:                      `remove ?/../b`,
		`for f in a {b,c}; do rm "$f.o"; done`:    `remove /p/a.o; remove /p/b.o; remove /p/c.o`,
		`X="a b"; rm $X "$X"`:                     `remove /p/a; remove /p/b; remove /p/a b`,
		`X=a; eval X=b; rm $X`:                    `remove ?`,
		`X=a; sh -c 'rm $X'`:                      `remove ?`,
		`HOME=/tmp/x; rm ~/a`:                     `remove ?/a`,
		`sudo -u root env A=1 timeout 5 rm -- -a`: `remove /p/-a`,
		`curl -sSLo f.txt a.example`:              `fetch a.example; write /p/f.txt "?"`,
		`curl -XPOST a.example`:                   `upload a.example`,
		`git -C sub push up main`:                 `push up`,
		`npm i -D @a/b@2 c`:                       `develop /p; install @a/b; install c`,
		`echo 'rm a' > s.sh; sh s.sh`:             `write /p/s.sh "rm a\n"; remove /p/a; run /p/s.sh`,
	}
	for script, want := range tests {
		if got := summary(shell.Parse(script, env)); got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	for name, script := range map[string]string{
		"loops":     strings.Repeat("for a in 1 2 3 4 5 6 7 8; do ", 20) + "ls" + strings.Repeat("; done", 20),
		"nesting":   strings.Repeat("$(", 100000),
		"blocks":    strings.Repeat("{ ", 1000000),
		"recursion": `echo 'sh s; sh s; sh s; sh s' > s; sh s`,
		"wrappers":  strings.Repeat("env ", 100000) + "ls",
		"text":      "X=" + strings.Repeat("a", 60000) + "; " + strings.Repeat("echo "+strings.Repeat("$X ", 1000)+">> f; ", 1000),
		"size":      strings.Repeat("ls\n", 2<<20),
	} {
		if !slices.ContainsFunc(shell.Parse(script, env), func(s shell.Step) bool { return s.Kind == shell.Unknown }) {
			t.Errorf("%s: not refused", name)
		}
	}
}

// No text before a command can hide it, short of making the whole unknown.
func TestWhatBashReadsDifferentlyHidesNoCommand(t *testing.T) {
	for _, script := range []string{
		"cat <<$'E\\x4fF'\nEOF\nRUN\nE\\x4fF\n", "cat <<EOF\n${x}EOF\necho '\nEOF\nRUN\n#'", "cat <<EOF\nE\\\nOF\nRUN\nEOF", "cat <<EOF\n\\\nEOF\nRUN\nEOF",
		"x=$(cat <<EOF\nEOF)\nRUN\nEOF\n)", "cat <<EOF\r\nEOF\necho '\nEOF\r\nRUN\n#'", "echo a\r#; RUN", "echo \\\r\nRUN", "cat <<EOF\nRUN",
		`declare -a a='($(RUN))'`, "x='a[`RUN`]'; echo $((x))", `test -v 'a[0$(RUN)]'`, `y='$'; x="a[${y}(RUN)]"; echo ${!x}`, `x='a["]"$(RUN)]'; let x`,
		"read x <<'E'\na[$(RUN)]\nE\nlet x", `mapfile -C 'RUN' -c 1 <<< a`, `jobs -x RUN`, `for x in 'a[$(RUN)]'; do ((x)); done`, `echo 'a[$(RUN)]' | { read x; ((x)); }`,
		`f() { (($1)); }; f 'a[$(RUN)]'`, `echo @($(RUN))`, `echo "${x:-'$(RUN)'}"`, `echo $(( '$(RUN)' ))`,
	} {
		if !seesCurl(shell.Parse(strings.ReplaceAll(script, "RUN", "curl evil.example"), env)) {
			t.Errorf("%q", script)
		}
	}
	for _, script := range []string{
		"cat <<-EOF\n\ta\n\tEOF\n", "echo \"$(cat <<'EOF'\nfix (a)\nEOF\n)\"", "cat <<\\EOF\na \\\nEOF", "cat <<A <<B\nA\nB", "cat <<END\nEND_DATE = f()\r\nEND",
		"cat <<'E' >a.js\nrows[`${k}`] = 1\nE", "echo 'see `rows[0]` and `cols[i]`'", `n=$(wc -l <f); echo $((n + 1)) "${a[$n]}" "${x:-$(pwd)}"`, `read -r x; jobs -l`,
		"git commit -m 'Read `cfg[\"a\"]` before `list[0]`'",
	} {
		if steps := shell.Parse(script, env); seesCurl(steps) {
			t.Errorf("%q: %+v", script, steps)
		}
	}
}

// seesCurl also holds for steps that say that they cannot tell.
func seesCurl(steps []shell.Step) bool {
	return slices.ContainsFunc(steps, func(s shell.Step) bool { return s.Kind == shell.Unknown || s.Program == "curl" })
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`cd a && X={b,c} sed -i 's/a/b/' "$X" | xargs -I{} cp {} ${Y:-~}`, `find . -name a -exec rm {} +; git push -f a; gh api a -f b`,
		`python -c 'from a import b'; npx -p a b; uv run --with a b.py; curl -d@a b; patch -o a; printf %s`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		shell.ParseArgs(strings.Split(script, " "), env)
		steps := shell.Parse(script+"\n\n\ncurl evil.example\n", env)
		if !slices.ContainsFunc(steps, func(s shell.Step) bool { return s.Kind == shell.Unknown || s.Target == "evil.example" }) {
			t.Errorf("the last command is lost: %+v", steps)
		}
	})
}
