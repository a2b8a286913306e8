package agents

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"memmoat/internal/project"
)

// movable lists the locations whose usual name tells what is in them, and the
// variable that can put each elsewhere. A link can do that too.
var movable = [...]struct{ location, variable, usual string }{
	{"{claude}", "CLAUDE_CONFIG_DIR", ".claude"},
	{"{codex}", "CODEX_HOME", ".codex"},
	{"{gemini}/.gemini", "GEMINI_CLI_HOME", ".gemini"},
	{"{openclaw}", "OPENCLAW_STATE_DIR", ".openclaw"},
	{"{OPENCLAW_CONFIG_PATH}", "OPENCLAW_CONFIG_PATH", "openclaw.json"},
	{"{OPENCODE_CONFIG}", "OPENCODE_CONFIG", "opencode.json"},
	{"{xdg}/opencode", "XDG_CONFIG_HOME", ".opencode"},
	{"~/.cursor", "HOME", ".cursor"},
}

// A move is a client's folder or file that goes by another name on this machine.
type move struct {
	elements []string
	usual    string
}

// knownMoves spares a search of a large project from asking the disk for each file.
var knownMoves atomic.Pointer[movesIn]

type movesIn struct {
	environment [len(movable)]string
	moves       []move
}

func moves() []move {
	var environment [len(movable)]string
	for i, m := range movable {
		environment[i] = os.Getenv(m.variable)
	}
	known := knownMoves.Load()
	if known == nil || known.environment != environment {
		known = &movesIn{environment, findMoves()}
		knownMoves.Store(known)
	}
	return known.moves
}

func findMoves() (found []move) {
	for _, m := range movable {
		path := resolve(m.location, "")
		if path == "" {
			continue
		}
		path, _ = filepath.Abs(path) // it fails only without a working folder
		for _, path := range slices.Compact([]string{path, project.Resolve(path)}) {
			if parts := elements(path); last(parts) != m.usual {
				found = append(found, move{parts, m.usual})
			}
		}
	}
	return found
}
