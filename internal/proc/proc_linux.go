package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
)

// bootID tells start times apart, which count from boot.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	first, _, _ := strings.Cut(string(id), "-")
	return first
})

// Find returns the running process with that pid.
func Find(pid int) (Process, error) {
	raw, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Process{}, err
	}
	// The name is in brackets and may hold anything; see proc_pid_stat(5).
	const state, parent, start = 0, 1, 19
	stat := string(raw)
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if open < 0 || len(fields) <= start || fields[state] == "Z" {
		return Process{}, fmt.Errorf("process %d has ended", pid)
	}
	ppid, err := strconv.Atoi(fields[parent])
	return Process{PID: pid, Parent: ppid, Start: bootID() + "." + fields[start], Name: stat[open+1 : end]}, err
}
