//go:build !windows

package daemon

import (
	"path/filepath"
	"syscall"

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

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
