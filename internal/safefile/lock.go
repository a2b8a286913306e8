package safefile

import (
	"fmt"
	"os"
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
