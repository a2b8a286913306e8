//go:build unix

package pipe

import (
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Stdio returns standard input and output. Each that is a pipe or socket of its own is waited for
// as a network connection is: a thread that blocks on it would be preempted and replaced after each pause.
// restore ends their use, and leaves them as they were for whoever is next.
func Stdio() (in io.Reader, out io.Writer, restore func()) {
	in, restoreIn := polled(os.Stdin, os.Stdout)
	out, restoreOut := polled(os.Stdout, os.Stdin)
	return in, out, func() { restoreIn(); restoreOut() }
}

func polled(file, other *os.File) (_ io.ReadWriter, restore func()) {
	info, err := file.Stat()
	otherInfo, _ := other.Stat()
	stderr, _ := os.Stderr.Stat() // which servers inherit
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 || os.SameFile(info, otherInfo) || os.SameFile(info, stderr) {
		return file, func() {}
	}
	// The copy can be closed, and collected, without taking the original along.
	original := file.Fd()
	flags, _ := unix.FcntlInt(original, unix.F_GETFL, 0) // what makes it fail stops the copy too
	fd, err := unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil || unix.SetNonblock(fd, true) != nil {
		return file, func() {}
	}
	end := Of(os.NewFile(uintptr(fd), file.Name()))
	return end, func() {
		_ = end.Close() // first: a read that blocked unannounced would stall the whole runtime
		_ = unix.SetNonblock(int(original), flags&unix.O_NONBLOCK != 0)
	}
}

// An End is one end of a pipe.
type End struct {
	*os.File
	raw syscall.RawConn
}

// Of takes an end from [os.Pipe], or any file that does not block.
func Of(file *os.File) End {
	raw, _ := file.SyscallConn() // fails only for nil
	return End{file, raw}
}

func (e End) Read(p []byte) (n int, err error) {
	if closed := e.raw.Read(func(fd uintptr) bool {
		n, err = read(fd, p)
		return err != syscall.EAGAIN //nolint:errorlint // a bare errno
	}); closed != nil {
		return 0, closed
	}
	if n <= 0 {
		return e.File.Read(p) // which names the end or the error
	}
	return n, nil
}

func (e End) Write(p []byte) (int, error) {
	n := e.WriteNow(p)
	if n == len(p) {
		return n, nil
	}
	rest, err := e.File.Write(p[n:])
	return n + rest, err
}

// WriteNow writes as much as the pipe takes without waiting.
func (e End) WriteNow(p []byte) (n int) {
	_ = e.raw.Write(func(fd uintptr) bool {
		n, _ = write(fd, p) // a lasting error meets the next write too
		return true
	})
	return max(n, 0)
}

// Unread reports whether the pipe holds anything that has not been read.
func (e End) Unread() (unread bool) {
	_ = e.raw.Control(func(fd uintptr) { // a closed end holds nothing
		state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, _ = unix.Poll(state, 0)
		unread = state[0].Revents&unix.POLLIN != 0
	})
	return unread
}
