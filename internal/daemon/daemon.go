// Package daemon runs a server in the background for one person's programs. They
// find its address and token in an owner-only file.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/listener"
	"memmoat/internal/proc"
	"memmoat/internal/safefile"
	"memmoat/internal/server"
)

const (
	name      = "daemon" // of its file and of its token
	pollEvery = 20 * time.Millisecond
	patience  = 30 * time.Second
)

// Path is the discovery file of the state folder home.
func Path(home string) string { return listener.Path(home, name) }

// Find returns the daemon, if it is running.
func Find(home string) (l listener.Listener, running bool) { return listener.Find(home, name) }

// Run is the daemon. It ends with ctx, or when its file is removed, which is how
// it is asked to stop on every system. Its token cannot approve.
func Run(ctx context.Context, c *core.Core, options server.Options) error {
	home := c.Config.Home
	if l, running := Find(home); running {
		return fmt.Errorf("the daemon is already running, as process %d", l.PID)
	}
	s, err := server.New(c, options)
	if err != nil {
		return err
	}
	if err := safefile.MkdirPrivate(listener.Dir(home)); err != nil {
		return err
	}
	socket, url, err := s.Listen(address(home), false)
	if err != nil {
		return err
	}
	defer socket.Close()
	issued, err := c.Tokens.IssueOwn(ctx, api.Caller{Tenant: c.Config.Tenant, Agent: c.Config.Agent, Scopes: api.HostScopes}, name)
	if err != nil {
		return err
	}
	withdraw, err := listener.Announce(home, name, url, issued.Secret)
	if err != nil {
		return err
	}
	defer withdraw()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for ctx.Err() == nil && announced(home) {
			time.Sleep(10 * pollEvery)
		}
	}()
	options.Log.Info("listening", "address", url)
	return s.Serve(ctx, socket)
}

func announced(home string) bool {
	_, err := os.Stat(Path(home))
	return !errors.Is(err, os.ErrNotExist)
}

// Start runs this program with args, which make it the daemon, and waits until it
// listens. It does nothing if the daemon is running.
func Start(home string, args ...string) (listener.Listener, error) {
	if err := safefile.MkdirPrivate(home); err != nil {
		return listener.Listener{}, err
	}
	lock, err := safefile.Lock(filepath.Join(home, "daemon.lock"))
	if err != nil {
		return listener.Listener{}, err
	}
	defer lock.Close()
	if l, running := Find(home); running {
		return l, nil
	}
	logPath := filepath.Join(home, "daemon.log")
	exited, err := spawn(home, logPath, args)
	for deadline := time.Now().Add(patience); err == nil; {
		select {
		case <-exited:
			said, _ := safefile.ReadText(logPath) // nothing, at worst
			err = fmt.Errorf("the daemon did not start: %s", strings.TrimPrefix(strings.TrimSpace(said), "memmoat: "))
		case now := <-time.After(pollEvery):
			if l, running := Find(home); running {
				return l, nil
			}
			if now.After(deadline) {
				err = fmt.Errorf("the daemon is not listening yet: see %s", logPath)
			}
		}
	}
	return listener.Listener{}, err
}

func spawn(dir, logPath string, args []string) (exited <-chan struct{}, _ error) {
	program, err := os.Executable()
	if err == nil {
		err = safefile.WritePrivate(logPath, nil)
	}
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, log
	return proc.Detach(cmd)
}

// Stop asks the daemon to finish its requests, and waits until it has gone.
func Stop(home string) (wasRunning bool, _ error) {
	l, running := Find(home)
	if !running {
		return false, nil
	}
	if err := os.Remove(Path(home)); err != nil {
		return true, err
	}
	for deadline := time.Now().Add(patience); l.Alive(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return true, fmt.Errorf("the daemon has not stopped after %s: end process %d yourself", patience, l.PID)
		}
	}
	return true, nil
}
