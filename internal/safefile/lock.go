package safefile

import (
	"fmt"
	"os"
	"time"
)

// Lock opens an owner-only file, making it if need be, and waits until no other
// process holds it. Closing the file, or dying, releases it.
func Lock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(file); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return file, nil
}

// LockWithin is [Lock] that gives up after limit: a holder that was suspended never lets go.
func LockWithin(path string, limit time.Duration) (*os.File, error) {
	type result struct {
		file *os.File
		err  error
	}
	locked, abandoned := make(chan result), make(chan struct{})
	go func() {
		file, err := Lock(path)
		select {
		case locked <- result{file, err}:
		case <-abandoned:
			_ = file.Close()
		}
	}()
	select {
	case r := <-locked:
		return r.file, r.err
	case <-time.After(limit):
		close(abandoned)
		return nil, fmt.Errorf("%s was locked by another process for %s: try again, or stop that process", path, limit)
	}
}
