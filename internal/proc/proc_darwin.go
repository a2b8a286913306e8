package proc

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Find returns the running process with that pid.
func Find(pid int) (Process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, fmt.Errorf("process %d: %w", pid, err)
	}
	start := info.Proc.P_starttime
	return Process{
		PID:    pid,
		Parent: int(info.Eproc.Ppid),
		Start:  fmt.Sprintf("%d.%d", start.Sec, start.Usec),
		Name:   unix.ByteSliceToString(info.Proc.P_comm[:]),
	}, nil
}
