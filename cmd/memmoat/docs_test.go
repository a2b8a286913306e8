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
		var runnable []documentedCall
		for _, block := range regexp.MustCompile("(?ms)^ *```(sh|bash|console)\n(.*?)^ *```").FindAllStringSubmatch(string(text), -1) {
			script := block[2]
			if block[1] == "console" {
				script = strings.ReplaceAll(strings.Join(regexp.MustCompile(`(?m)^\$ (.*\\\n)*.*`).FindAllString("\n"+script, -1), "\n"), "$ ", "")
			}
			for _, call := range memmoatCalls(t, page, script) {
				follows := slices.Contains(call.args, "--follow") || slices.Contains(call.args, "-f")
				if slices.Contains(offline, checkSpelling(t, page, call.args)) && !follows && !call.piped {
					runnable = append(runnable, call)
				}
			}
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			t.Logf("%d commands", len(runnable))
			runAsNewUser(t, runnable)
		})
	}
}

func TestExamplesInHelp(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Parent() == cmd.Root() && cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			example, _, _ := strings.Cut(strings.TrimSpace(line), "  ") // the rest explains it
			for _, call := range memmoatCalls(t, cmd.CommandPath(), example) {
				checkSpelling(t, cmd.CommandPath(), call.args)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(cli.Root())
}

// A documentedCall is a use of memmoat in a script.
type documentedCall struct {
	args  []string
	input string // from echo or a here-document; otherwise the answer to a question
	piped bool   // its input comes from a file or program that is the reader's
}

func memmoatCalls(t *testing.T, source, script string) (calls []documentedCall) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), source)
	if err != nil {
		t.Errorf("%v, in:\n%s", err, script)
		return nil
	}
	feeds := map[*syntax.Stmt]*syntax.Stmt{}
	for node := range syntax.Preorder(file) {
		if pipe, ok := node.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
			feeds[pipe.Y] = pipe.X
		}
		statement, _ := node.(*syntax.Stmt)
		words := wordsOf(statement)
		if len(words) == 0 || filepath.Base(words[0]) != "memmoat" {
			continue
		}
		call := documentedCall{args: words[1:], input: "y\n", piped: feeds[statement] != nil}
		if feed := wordsOf(feeds[statement]); len(feed) > 0 && feed[0] == "echo" {
			call.input, call.piped = strings.Join(feed[1:], " ")+"\n", false
		}
		for _, redirect := range statement.Redirs {
			if call.piped = call.piped || redirect.Op == syntax.RdrIn; redirect.Hdoc != nil {
				call.input = redirect.Hdoc.Lit()
			}
		}
		calls = append(calls, call)
	}
	return calls
}

// wordsOf returns the words of a simple command.
func wordsOf(statement *syntax.Stmt) (words []string) {
	if statement == nil {
		return nil
	}
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	for _, word := range call.Args {
		fields, err := expand.Fields(&expand.Config{Env: expand.ListEnviron("HOME=.")}, word)
		if err != nil || len(fields) == 0 || fields[0] == "" {
			fields = []string{"yours"} // it comes from a variable or another command
		}
		words = append(words, fields...)
	}
	return words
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

func runAsNewUser(t *testing.T, calls []documentedCall) {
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
	agentStarts := documentedCall{args: []string{"hook", "claude"}, input: `{"hook_event_name": "SessionStart", "session_id": "a", "source": "startup"}`}
	for _, call := range append([]documentedCall{agentStarts}, calls...) {
		args := call.args
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		cmd := exec.CommandContext(ctx, "memmoat", args...)
		cmd.Dir, cmd.Env, cmd.Stdin = project, env, strings.NewReader(call.input)
		out, _ := cmd.CombinedOutput()
		cancel()
		status := cmd.ProcessState.ExitCode()
		readers := slices.ContainsFunc(args[min(1, len(args)):], func(arg string) bool { return arg[0] != '-' && strings.Contains(string(out), arg) })
		if status != 0 && status != 1 && (status != 2 || !readers) {
			t.Errorf("memmoat %s: exit status %d\n%s", strings.Join(args, " "), status, out)
		}
	}
}
