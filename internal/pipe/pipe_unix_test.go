//go:build unix

package pipe_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"memmoat/internal/pipe"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// A connector makes two joined descriptors, the reading one first.
type connector func(fds []int) error

func socketPair(fds []int) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	copy(fds, pair[:])
	return err
}

// inherited returns ends that block, as those do that a process starts with.
func inherited(t *testing.T, connect connector) (r, w *os.File) {
	t.Helper()
	fds := make([]int, 2)
	check(t, connect(fds))
	r, w = os.NewFile(uintptr(fds[0]), "r"), os.NewFile(uintptr(fds[1]), "w")
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func stdio(stdin, stdout, stderr *os.File) (io.Reader, io.Writer, func()) {
	defer func(a, b, c *os.File) { os.Stdin, os.Stdout, os.Stderr = a, b, c }(os.Stdin, os.Stdout, os.Stderr)
	os.Stdin, os.Stdout, os.Stderr = stdin, stdout, stderr
	return pipe.Stdio()
}

func blocks(t *testing.T, file *os.File) bool {
	t.Helper()
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	check(t, err)
	return flags&unix.O_NONBLOCK == 0
}

func TestMoreThanAPipeHoldsArrivesWhole(t *testing.T) {
	for name, connect := range map[string]connector{"pipe": unix.Pipe, "socket": socketPair} {
		t.Run(name, func(t *testing.T) {
			stdin, toStdin := inherited(t, connect)
			fromStdout, stdout := inherited(t, connect)
			in, out, restore := stdio(stdin, stdout, os.Stderr)
			sent := bytes.Repeat([]byte("0123456789\n"), 200_000)
			go func() { _, _ = toStdin.Write(sent); _ = toStdin.Close() }()
			got, err := io.ReadAll(in)
			written := make(chan error, 1)
			go func() { _, err := out.Write(got); written <- err }()
			echoed := make([]byte, len(got))
			_, echoErr := io.ReadFull(fromStdout, echoed)
			if check(t, err, echoErr, <-written); !bytes.Equal(echoed, sent) {
				t.Errorf("%d bytes were sent, and %d others came back", len(sent), len(echoed))
			}
			if restore(); !blocks(t, stdin) || !blocks(t, stdout) {
				t.Error("the next program would get an end that does not block")
			}
		})
	}
}

func TestWhatOthersShareOrCannotBePolledIsLeftAlone(t *testing.T) {
	socket, _ := inherited(t, socketPair)
	_, shared := inherited(t, unix.Pipe)
	file, err := os.Create(t.TempDir() + "/out")
	device, deviceErr := os.Open(os.DevNull)
	check(t, err, deviceErr)
	defer file.Close()
	defer device.Close()
	for name, files := range map[string][3]*os.File{
		"a device and a file": {device, file, os.Stderr}, "2>&1": {file, shared, shared}, "one socket for both": {socket, socket, os.Stderr},
	} {
		in, out, restore := stdio(files[0], files[1], files[2])
		if in != io.Reader(files[0]) || out != io.Writer(files[1]) {
			t.Errorf("%s: got a %T and a %T", name, in, out)
		}
		restore()
	}
}

func TestRestoreEndsAReadAndKeepsTheModeThatItFound(t *testing.T) {
	stdin, _ := inherited(t, unix.Pipe)
	_, stdout := inherited(t, unix.Pipe)
	check(t, unix.SetNonblock(int(stdout.Fd()), true))
	in, _, restore := stdio(stdin, stdout, os.Stderr)
	ended := make(chan error)
	go func() { _, err := in.Read(make([]byte, 1)); ended <- err }()
	if restore(); blocks(t, stdout) {
		t.Fatal("standard output was made to block")
	}
	if <-ended == nil {
		t.Error("a read succeeded with nothing to read")
	}
}

func TestAReaderThatStopsOrLeaves(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	defer w.Close()
	reader, writer, much := pipe.Of(r), pipe.Of(w), make([]byte, 4<<20)
	if reader.Unread() {
		t.Error("a new pipe holds something")
	}
	if first, second := writer.WriteNow(much), writer.WriteNow(much); first == 0 || first == len(much) || second != 0 || !reader.Unread() {
		t.Errorf("a pipe that nobody reads took %d bytes, and then %d", first, second)
	}
	check(t, r.Close())
	if _, err := writer.Write(much); !errors.Is(err, unix.EPIPE) || reader.Unread() {
		t.Errorf("a write to a closed pipe gave %v", err)
	}
}
