//go:build unix

package proc

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// PolledInput returns standard input, to be waited for as a network connection is if it
// is a pipe or socket of its own. A thread that blocks on it would be preempted and
// replaced after each pause, which costs an eighth of what a proxy adds to a small call.
func PolledInput() (in *os.File, restore func()) {
	input, err := os.Stdin.Stat()
	output, _ := os.Stdout.Stat()
	if err != nil || input.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 || os.SameFile(input, output) {
		return os.Stdin, func() {}
	}
	// The copy can be closed, and collected, without taking descriptor 0 along.
	fd, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil || unix.SetNonblock(fd, true) != nil {
		return os.Stdin, func() {}
	}
	return os.NewFile(uintptr(fd), os.Stdin.Name()), func() { _ = unix.SetNonblock(0, false) } // for whoever reads it next
}
