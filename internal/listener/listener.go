// Package listener records where memmoat's processes listen, in owner-only files
// in the state folder. Clients find the daemon there, and the firewall learns
// which local ports are not a project's dev server.
package listener

import (
	"encoding/json/v2"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"memmoat/internal/proc"
	"memmoat/internal/safefile"
)

// A Listener is one file's content.
type Listener struct {
	Address string    `json:"address"` // a URL, or unix:PATH
	Token   string    `json:"token,omitzero"`
	PID     int       `json:"pid"`
	Process string    `json:"process"` // tells the process from a later one with its pid
	Started time.Time `json:"started"`
}

// Dir is the folder that holds the files of the state folder home.
func Dir(home string) string { return filepath.Join(home, "listeners") }

// Path is where the listener called name is recorded.
func Path(home, name string) string { return filepath.Join(Dir(home), name+".json") }

// Announce records that this process listens at address, until withdraw is
// called or the process dies. Where several may run, put the pid in the name.
func Announce(home, name, address, token string) (withdraw func(), err error) {
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return nil, err
	}
	content, err := json.Marshal(Listener{address, token, self.PID, self.Start, time.Now()})
	if err == nil {
		err = safefile.MkdirPrivate(Dir(home))
	}
	if err == nil {
		err = safefile.WritePrivate(Path(home, name), append(content, '\n'))
	}
	return func() { _ = os.Remove(Path(home, name)) }, err
}

// Find returns the listener called name, if its process is alive.
func Find(home, name string) (l Listener, alive bool) {
	content, err := os.ReadFile(Path(home, name))
	return l, err == nil && json.Unmarshal(content, &l) == nil && l.Alive()
}

// Alive reports whether the process is still running.
func (l Listener) Alive() bool { return proc.Process{PID: l.PID, Start: l.Process}.Alive() }

// All returns the listeners whose processes are alive.
func All(home string) (all []Listener) {
	entries, _ := os.ReadDir(Dir(home)) // there is no folder until something has listened
	for _, entry := range entries {
		if l, alive := Find(home, strings.TrimSuffix(entry.Name(), ".json")); alive {
			all = append(all, l)
		}
	}
	return all
}

// freshFor is how soon a new listener is noticed.
const freshFor = 250 * time.Millisecond

// Ports returns a function that gives the listeners' TCP ports, and is cheap
// enough to ask at every call.
func Ports(home string) func() []int {
	var mu sync.Mutex
	var ports []int
	var read time.Time
	return func() []int {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) < freshFor {
			return ports
		}
		ports, read = nil, time.Now()
		for _, l := range All(home) {
			if u, err := url.Parse(l.Address); err == nil && u.Port() != "" {
				port, _ := strconv.Atoi(u.Port()) // Parse has checked the digits
				ports = append(ports, port)
			}
		}
		return ports
	}
}
