package proc

import (
	"fmt"
	"path/filepath"
	"strconv"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Find returns the running process with that pid.
func Find(pid int) (Process, error) {
	process, err := query(pid)
	if err != nil {
		return Process{}, fmt.Errorf("process %d: %w", pid, err)
	}
	return process, nil
}

func query(pid int) (Process, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Process{}, err
	}
	defer func() { _ = windows.CloseHandle(handle) }()

	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(handle, &created, &exited, &kernel, &user); err != nil {
		return Process{}, err
	}
	var basic windows.PROCESS_BASIC_INFORMATION
	if err := windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil); err != nil {
		return Process{}, err
	}
	if basic.ExitStatus != windows.STATUS_PENDING {
		return Process{}, windows.ERROR_NOT_FOUND
	}
	image := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(image))
	if err := windows.QueryFullProcessImageName(handle, 0, &image[0], &size); err != nil {
		return Process{}, err
	}
	return Process{
		PID:    pid,
		Parent: int(basic.InheritedFromUniqueProcessId),
		Start:  strconv.FormatInt(created.Nanoseconds(), 10),
		Name:   filepath.Base(windows.UTF16ToString(image[:size])),
	}, nil
}
