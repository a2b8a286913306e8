package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"memmoat/internal/agents"
	"memmoat/internal/cli"
)

// offline lists the commands that end by themselves and start no program and
// no connection. Of the others, the tests here check only the spelling.
var offline = strings.Fields(`memmoat install doctor uninstall completion
	gate pins goal session pause resume audit scan baseline drift accept wrap handoff rules
	remember recall forget memory checkpoint quarantine trace taint rollback undo export import token`)

// TestCommandsInDocs runs the memmoat commands in each page's shell blocks, in
// order and as a new user. One may fail only for an id or file that is the reader's to supply.
func TestCommandsInDocs(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	top, _ := filepath.Glob("../../*.md")
	for _, page := range append(pages, top...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		var runnable [][]string
		for _, block := range regexp.MustCompile("(?ms)^ *```(sh|bash|console)\n(.*?)^ *```").FindAllStringSubmatch(string(text), -1) {
			script := block[2]
			if block[1] == "console" {
				script = strings.ReplaceAll(strings.Join(regexp.MustCompile(`(?m)^\$ (.*\\\n)*.*`).FindAllString("\n"+script, -1), "\n"), "$ ", "")
			}
			for _, args := range memmoatCalls(t, page, script) {
				if slices.Contains(offline, checkSpelling(t, page, args)) && !slices.Contains(args, "--follow") && !slices.Contains(args, "-f") {
					runnable = append(runnable, args)
				}
			}
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			runAsNewUser(t, runnable)
		})
	}
}

func TestExamplesInHelp(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		for line := range strings.Lines(cmd.Example) {
			example, _, _ := strings.Cut(strings.TrimSpace(line), "  ") // the rest explains it
			for _, args := range memmoatCalls(t, cmd.CommandPath(), example) {
				checkSpelling(t, cmd.CommandPath(), args)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(cli.Root())
}

// memmoatCalls returns the arguments of each call of memmoat in a script.
func memmoatCalls(t *testing.T, source, script string) (calls [][]string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), source)
	if err != nil {
		t.Errorf("%v, in:\n%s", err, script)
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || filepath.Base(call.Args[0].Lit()) != "memmoat" {
			return true
		}
		var args []string
		for _, word := range call.Args[1:] {
			arg, err := expand.Fields(&expand.Config{Env: expand.ListEnviron("HOME=.")}, word)
			if err != nil || len(arg) == 0 || arg[0] == "" {
				arg = []string{"yours"} // it comes from a variable or another command
			}
			args = append(args, arg...)
		}
		calls = append(calls, args)
		return true
	})
	return calls
}

// checkSpelling checks a call's subcommand, flags and number of arguments, and returns its first word.
func checkSpelling(t *testing.T, source string, args []string) string {
	t.Helper()
	root := cli.Root()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	cmd, rest, err := root.Find(args)
	if err == nil {
		cmd.InitDefaultHelpFlag()
		err = cmd.ParseFlags(rest)
	}
	if err == nil && !cmd.Flags().Changed("help") {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	if err != nil {
		t.Errorf("%s: memmoat %s: %v", source, strings.Join(args, " "), err)
		return ""
	}
	for cmd.HasParent() && cmd.Parent() != root {
		cmd = cmd.Parent()
	}
	return cmd.Name()
}

func runAsNewUser(t *testing.T, calls [][]string) {
	t.Helper()
	home := t.TempDir()
	project := filepath.Join(home, "project")
	for name, content := range map[string]string{
		".claude.json":      `{"mcpServers": {"files": {"command": "files-mcp"}}}`,
		".cursor/mcp.json":  "{}",
		"project/CLAUDE.md": "Run the tests with make test.\n",
	} {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	env := []string{"HOME=" + home, "USERPROFILE=" + home, "MEMMOAT_HOME=" + filepath.Join(home, "state"), "MEMMOAT_DESKTOP=off"}
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if !strings.HasPrefix(name, "MEMMOAT_") && !slices.Contains(agents.LocationVariables(), name) {
			env = slices.Insert(env, 0, setting)
		}
	}
	for _, args := range calls {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		cmd := exec.CommandContext(ctx, "memmoat", args...)
		cmd.Dir, cmd.Env, cmd.Stdin = project, env, strings.NewReader("y\n")
		out, _ := cmd.CombinedOutput()
		cancel()
		status := cmd.ProcessState.ExitCode()
		readers := slices.ContainsFunc(args[min(1, len(args)):], func(arg string) bool { return arg[0] != '-' && strings.Contains(string(out), arg) })
		if status != 0 && status != 1 && (status != 2 || !readers) {
			t.Errorf("memmoat %s: exit status %d\n%s", strings.Join(args, " "), status, out)
		}
	}
}
