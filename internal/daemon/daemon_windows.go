package daemon

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func address(string) string { return "127.0.0.1:0" }

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
