//go:build !windows

package daemon

import (
	"path/filepath"

	"memmoat/internal/listener"
)

// maxSocketPath is the longest that macOS allows.
const maxSocketPath = 103

func address(home string) string {
	if path := filepath.Join(listener.Dir(home), "daemon.sock"); len(path) <= maxSocketPath {
		return "unix:" + path
	}
	return "127.0.0.1:0"
}
