// Package cli is memmoat's command line: thin commands over the operations of
// package api.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"memmoat/internal/fence"
)

// version is set by release builds.
var version string

// Version returns the version of this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

// An exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// errFindings reports findings or drift.
const errFindings exitStatus = 1

func findingsIf(found bool) error {
	if found {
		return errFindings
	}
	return nil
}

// Main runs the command line and returns the exit status: 0 clean, 1 findings
// or drift, 2 error.
func Main() int {
	growStack(false)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	cmd, err := rootFor(a, os.Args[1:]).ExecuteContextC(context.Background())
	if closeErr := a.close(); closeErr != nil {
		fmt.Fprintln(a.stderr, "memmoat:", fence.Block(closeErr.Error()))
		err = cmp.Or(err, error(exitStatus(2)))
	}
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(a.stderr, "memmoat:", fence.Block(err.Error()))
	if !a.running {
		fmt.Fprintf(a.stderr, "Run `%s --help` for usage.\n", cmd.CommandPath())
	}
	return 2
}

// rootFor builds only the command itself for those that a client waits on. All the others would cost a hook a twentieth of its time.
func rootFor(a *app, args []string) *cobra.Command {
	root := newRoot(a)
	switch append(args, "")[0] {
	case "hook":
		root.AddCommand(a.hookCommand())
	case "proxy":
		root.AddCommand(a.proxyCommand())
	default:
		a.addCommands(root)
	}
	return root
}

func newRoot(a *app) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "memmoat",
		Short: "A firewall for AI-agent memory",
		Long: `memmoat stands between an agent and its MCP servers, memory files and memory
store. It remembers where text came from, and holds for you any action that
untrusted text steered.

Exit status: 0 clean, 1 findings or drift, 2 error.`,
		Example: `  memmoat demo       watch an attack land, and then be stopped
  memmoat install    guard the agents on this machine
  memmoat gate       see what is held, and why`,
		Version:          Version(), // no template: one would keep every unused method in the binary, 3 MB of them
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.running = true },
		RunE:             a.overview,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "write JSON")
	root.PersistentFlags().StringVar(&a.home, "home", "", "the `folder` that holds memmoat's state (default $MEMMOAT_HOME, or the system's usual place)")
	return root
}

func (a *app) addCommands(root *cobra.Command) {
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Get started:", slices.Concat(a.demoCommands(), a.installCommands())},
		{"Review and decide:", a.firewallCommands()},
		{"Stand in front of an agent:", append(slices.Concat(a.mcpCommands(), a.hookCommands()), a.pluginCommand())},
		{"Guard memory files:", slices.Concat(a.fileCommands(), a.ruleCommands())},
		{"Remember:", a.memoryCommands()},
		{"Use models:", a.modelCommands()},
		{"Serve a team:", slices.Concat(a.teamCommands(), a.uiCommands())},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
}

// Root returns the tree of commands, to make man pages and completions from.
func Root() *cobra.Command { return rootFor(&app{}, nil) }

func listSubcommands(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// growStack makes room in one step, while there are few frames to move. Doubling as
// it goes would cost a hook a twentieth of its time.
//
//go:noinline
func growStack(use bool) {
	if use {
		var room [40 << 10]byte
		runtime.KeepAlive(&room)
	}
}
