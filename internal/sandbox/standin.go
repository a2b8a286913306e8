package sandbox

import (
	"encoding/json/v2"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"memmoat/internal/proc"
	"memmoat/internal/safefile"
)

// A mount can only cover what exists, so each protected place that is empty gets a
// stand-in: a folder, which git and the clients ignore, or for a user's settings a
// file that sets nothing. Removing one would lift another sandbox's mount, so a
// ledger says who still runs, and the last to end clears up, after a crash too.
type ledger struct {
	Running  []proc.Process `json:"running"`
	StandIns []string       `json:"stand_ins"`
}

func emptySettings(path string) string {
	if filepath.Ext(path) == ".toml" {
		return ""
	}
	return "{}\n"
}

func (p *plan) standIn() (undo func() error, err error) {
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return nil, err
	}
	undo = func() error {
		return p.withLedger(func(l *ledger) error {
			if l.Running = slices.DeleteFunc(l.Running, func(r proc.Process) bool { return r == self || !r.Alive() }); len(l.Running) == 0 {
				l.clear()
			}
			return nil
		})
	}
	err = p.withLedger(func(l *ledger) error {
		l.Running = append(l.Running, self)
		for _, place := range p.protected {
			if err := l.make(place.Path, place.Settings); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, undo())
	}
	return undo, nil
}

func (l *ledger) make(path string, settings bool) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.make(filepath.Dir(path), false); err != nil {
		return err
	}
	l.StandIns = append(l.StandIns, path)
	if settings {
		return os.WriteFile(path, []byte(emptySettings(path)), 0o600)
	}
	return os.Mkdir(path, 0o755)
}

// clear leaves whatever the person has put in a stand-in since.
func (l *ledger) clear() {
	for _, path := range slices.Backward(l.StandIns) {
		if content, err := os.ReadFile(path); err != nil || string(content) == emptySettings(path) {
			_ = os.Remove(path) // fails for a folder that is not empty
		}
	}
	l.StandIns = nil
}

func (p *plan) withLedger(change func(*ledger) error) error {
	if err := safefile.MkdirPrivate(p.state); err != nil {
		return err
	}
	file, err := safefile.Lock(filepath.Join(p.state, "sandbox.json"))
	if err != nil {
		return err
	}
	defer file.Close()
	var l ledger
	content, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	_ = json.Unmarshal(content, &l) // an empty or torn ledger only leaves some empty folders behind
	changeErr := change(&l)
	if content, err = json.Marshal(l); err == nil {
		_, err = file.WriteAt(content, 0)
	}
	return errors.Join(changeErr, err, file.Truncate(int64(len(content))))
}
