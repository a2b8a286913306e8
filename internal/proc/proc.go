// Package proc identifies processes in a way that a reused pid cannot fake, finds the
// client program that started this one, and starts others in the background.
package proc

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// A Process is a running program. PID and Start together name it for good.
type Process struct {
	PID    int
	Parent int
	Start  string // opaque; differs between processes that had the same pid
	Name   string
}

// ID names the process.
func (p Process) ID() string { return fmt.Sprintf("%d@%s", p.PID, p.Start) }

// Alive reports whether the process with that pid is still this one.
func (p Process) Alive() bool {
	now, err := Find(p.PID)
	return err == nil && now.Start == p.Start
}

// launchers only pass a client's command on, so they are never the client.
var launchers = []string{
	"sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "busybox", "cmd", "powershell", "pwsh",
	"env", "nice", "nohup", "timeout", "sudo", "npx", "npm", "pnpm", "uv", "uvx", "mise", "direnv",
	"disclaimer", "memmoat",
}

func (p Process) isLauncher() bool {
	// npm retitles itself "npm exec ...".
	name, _, _ := strings.Cut(strings.ToLower(p.Name), " ")
	return slices.Contains(launchers, strings.TrimSuffix(name, ".exe"))
}

// maxLaunchers ends the walk on systems where a dead parent's pid can form a loop.
const maxLaunchers = 32

// Client returns this process's nearest ancestor that is not a launcher.
func Client() (Process, error) {
	client, err := Find(os.Getppid())
	if err != nil {
		// A container's first process has no parent to see.
		return Find(os.Getpid())
	}
	for range maxLaunchers {
		if !client.isLauncher() || client.Parent <= 1 {
			break
		}
		parent, _ := Find(client.Parent) // one that has ended, or is hidden, ends the walk
		if parent.PID == 0 {
			break
		}
		client = parent
	}
	return client, nil
}
