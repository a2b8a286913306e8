//go:build unix

package transport

import (
	"os/exec"
	"sync"
	"syscall"
)

// A family is a server and all that it starts, as a process group.
type family struct {
	group int
	kill  func()
}

// reaper ends the group when its input closes, which happens even if memmoat
// is killed and can run no code. As a member, it also keeps the group's id
// from being reused.
const reaper = `trap '' TERM; read _; kill -TERM 0; sleep 1; kill -KILL 0`

func startFamily(cmd *exec.Cmd) (*family, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	f := &family{group: cmd.Process.Pid}
	watch := exec.Command("/bin/sh", "-c", reaper) // it must outlive memmoat
	watch.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	_, err := watch.StdinPipe()
	watched := err == nil && watch.Start() == nil // an image may have no shell
	f.kill = sync.OnceFunc(func() {
		_ = syscall.Kill(-f.group, syscall.SIGKILL)
		if watched {
			_ = watch.Wait()
		}
	})
	return f, nil
}

func (f *family) stop() { _ = syscall.Kill(-f.group, syscall.SIGTERM) }
