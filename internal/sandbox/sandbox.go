// Package sandbox runs an agent where it cannot change what agents reload: memory
// files and clients' settings are read-only, memmoat's key and store are out of
// reach, and the core answers through a socket that cannot approve.
//
// It guards what persists. The network stays open, since the agent needs its model.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"memmoat/internal/api"
	"memmoat/internal/config"
)

// Options says what to run, and what it may touch.
type Options struct {
	Command  []string
	Config   *config.Config
	Dir      string   // the working folder
	Writable []string // besides the project, caches and clients' own state
	// Core is the agent's connection. It must not have the approve scope.
	Core api.Conn

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A Result is how the agent ended.
type Result struct {
	Status int
	// SetAside lists the memory files that appeared while it ran, by their new names.
	SetAside []string
}

// An isolator is a system's way to enforce a plan. It returns the command to run,
// and what undoes its preparations.
type isolator func(p *plan, command []string) (argv []string, undo func() error, err error)

// Run runs the agent to its end.
func Run(ctx context.Context, o Options) (result Result, err error) {
	isolate, ok := map[string]isolator{"linux": bubblewrap, "darwin": seatbelt}[runtime.GOOS]
	if !ok {
		return result, fmt.Errorf("there is no sandbox on %s: run memmoat and the agent inside WSL 2 or a Linux container, or rely on the hooks", runtime.GOOS)
	}
	door, err := openDoor(o.Config, o.Core)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, door.close()) }()
	p, err := newPlan(ctx, o, door.dir)
	if err != nil {
		return result, err
	}
	argv, undo, err := isolate(p, o.Command)
	if err != nil {
		return result, err
	}

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Stdin, o.Stdout, o.Stderr
	cmd.Env = append(withoutMemmoat(os.Environ()), "MEMMOAT_SERVER="+door.address())
	result.Status, err = runToEnd(cmd)
	err = errors.Join(err, undo())
	var sweepErr error
	result.SetAside, sweepErr = p.sweep(ctx)
	return result, errors.Join(err, sweepErr)
}

func withoutMemmoat(environment []string) []string {
	secrets := config.SecretVariables()
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(secrets, name)
	})
}

// runToEnd outlives the signals that end the agent, so that the sweep always runs.
func runToEnd(cmd *exec.Cmd) (status int, err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // it may have ended already
		}
	}()
	err = cmd.Wait()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	}
	if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal()), nil
	}
	return exit.ExitCode(), nil
}
