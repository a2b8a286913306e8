package hook

import "time"

// A client that has waited too long for a hook lets the call run. Installed hooks
// get two minutes, so a hook must have refused before then.
const (
	// Deadline is when a hook's process gives up, whatever it is doing.
	Deadline = 110 * time.Second
	// MaxWait is the longest that a hook waits for the person.
	MaxWait = 80 * time.Second
)
