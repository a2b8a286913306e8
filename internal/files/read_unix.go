//go:build unix

package files

import (
	"bytes"
	"errors"
	"syscall"
)

// readInto reads a regular file up to just past [MaxSize]. It makes four system
// calls, where package os would double what a small file costs.
func readInto(buffer *bytes.Buffer, path string) error {
	// Opening a named pipe would otherwise wait for a writer.
	fd, err := retry(func() (int, error) {
		return syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	})
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(fd) }()
	var info syscall.Stat_t
	if _, err := retry(func() (int, error) { return 0, syscall.Fstat(fd, &info) }); err != nil {
		return err
	}
	if info.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return errIrregular
	}
	size := int(min(info.Size, MaxSize))
	for buffer.Len() <= MaxSize {
		buffer.Grow(max(size-buffer.Len(), 0) + bytes.MinRead)
		room := buffer.AvailableBuffer()
		room = room[:cap(room)]
		n, err := retry(func() (int, error) { return syscall.Read(fd, room) })
		if err != nil {
			return err
		}
		if buffer.Write(room[:n]); n == 0 || n < len(room) && int64(buffer.Len()) == info.Size {
			break
		}
	}
	return nil
}

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}
