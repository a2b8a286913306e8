package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"memmoat/internal/proc"
)

const (
	pollInterval = 50 * time.Millisecond
	// stopGrace is how long a run gets to close its servers and its journal.
	stopGrace = 5 * time.Second
)

// Kill ends a run's process. It trusts only the journal, which memmoat sealed,
// and signals only a process that has the same start time as it had then.
func (rs Runs) Kill(ctx context.Context, id string) error {
	run, err := rs.Read(id)
	if err != nil {
		return err
	}
	state, owner := run.State()
	if state != Running {
		return fmt.Errorf("session %s is not running: it is %s", id, state)
	}
	// Where the system has handles to processes, taking one before the check below
	// leaves no moment at which the pid could pass to another.
	process, err := os.FindProcess(owner.PID)
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
		if !owner.Alive() {
			return nil
		}
		if err = process.Signal(signal); err != nil {
			continue // Windows has no SIGTERM
		}
		for deadline := time.Now().Add(stopGrace); owner.Alive() && time.Now().Before(deadline) && ctx.Err() == nil; {
			time.Sleep(pollInterval)
		}
	}
	if owner.Alive() {
		return errors.Join(fmt.Errorf("process %d has not ended", owner.PID), err)
	}
	return nil
}

// Detach starts memmoat with args, apart from the terminal, and waits until it
// has taken up the run.
func (rs Runs) Detach(ctx context.Context, id string, args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	run, err := rs.Read(id)
	if err != nil {
		return err
	}
	exited, err := proc.Detach(exec.Command(self, args...))
	if err != nil {
		return err
	}
	for before, gone := len(run.Events), false; len(run.Events) == before; {
		if gone {
			return fmt.Errorf("the background process ended at once; to see why, run `memmoat run --resume %s`", id)
		}
		select {
		case <-exited:
			gone = true
		case <-time.After(pollInterval / 5):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := rs.Refresh(&run); err != nil {
			return err
		}
	}
	return nil
}

// Replay passes each event of a run to show, and with follow, goes on until the run ends.
func (rs Runs) Replay(ctx context.Context, run Run, follow bool, show func(Event) error) error {
	for shown := 0; ; {
		// The state is taken first, so that the last words of a dying process are still read.
		state, _ := run.State()
		if err := rs.Refresh(&run); err != nil {
			return err
		}
		for ; shown < len(run.Events); shown++ {
			if err := show(run.Events[shown]); err != nil {
				return err
			}
		}
		if state != Running || !follow {
			return nil
		}
		select {
		case <-time.After(2 * pollInterval):
		case <-ctx.Done():
			return nil
		}
	}
}
