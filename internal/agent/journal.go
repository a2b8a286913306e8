package agent

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"memmoat/internal/proc"
	"memmoat/internal/safefile"
)

// Runs are a folder of journals. Every line is
// encrypted and authenticated with its run and place, so a journal can neither
// be read by others nor edited to plant a turn or a process id.
type Runs struct {
	Dir    string
	Cipher func() (cipher.AEAD, error)
}

const journalSuffix, idLength = ".journal", 8

func (rs Runs) path(id string) string { return filepath.Join(rs.Dir, id+journalSuffix) }

func place(id string, line int) []byte { return fmt.Appendf(nil, "%s/%d", id, line) }

// IDs lists the runs, the most recently active first.
func (rs Runs) IDs() ([]string, error) {
	files, err := os.ReadDir(rs.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	active := map[string]time.Time{}
	for _, file := range files {
		id, ok := strings.CutSuffix(file.Name(), journalSuffix)
		if info, err := file.Info(); ok && err == nil && info.Size() > 0 {
			ids, active[id] = append(ids, id), info.ModTime()
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return active[b].Compare(active[a]) })
	return ids, nil
}

// Find returns the id that starts with prefix, if exactly one does.
func (rs Runs) Find(prefix string) (string, error) {
	ids, err := rs.IDs()
	ids = slices.DeleteFunc(ids, func(id string) bool { return prefix == "" || !strings.HasPrefix(id, strings.ToLower(prefix)) })
	switch {
	case err != nil:
		return "", err
	case len(ids) != 1:
		return "", fmt.Errorf("%d sessions match %q: see `memmoat sessions list`", len(ids), prefix)
	}
	return ids[0], nil
}

// Read returns a run. A last line that a crash cut short is left out.
func (rs Runs) Read(id string) (Run, error) {
	run := Run{ID: id}
	err := rs.Refresh(&run)
	if err == nil && (len(run.Events) == 0 || run.Events[0].Setup == nil) {
		err = fmt.Errorf("session %s never started", id)
	}
	return run, err
}

// Refresh adds the events that were recorded since the run was read.
func (rs Runs) Refresh(run *Run) error {
	aead, err := rs.Cipher()
	if err != nil {
		return err
	}
	file, err := os.Open(rs.path(run.ID))
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, run.size, math.MaxInt64))
	if err != nil {
		return err
	}
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var event Event
		plain, err := base64.StdEncoding.AppendDecode(nil, line)
		if err == nil {
			plain, err = aead.Open(nil, nil, plain, place(run.ID, len(run.Events)))
		}
		if err != nil || json.Unmarshal(plain, &event) != nil {
			return fmt.Errorf("line %d of session %s was changed, or sealed with another key", len(run.Events)+1, run.ID)
		}
		run.Events, run.size = append(run.Events, event), run.size+int64(len(line))
	}
	return nil
}

// A Journal records a run for the process that has it. It is safe for concurrent use.
type Journal struct {
	ID string

	mu    sync.Mutex
	file  *os.File
	aead  cipher.AEAD
	lines int
	err   error // after a failed write, more lines would follow a torn one
}

// Create starts a run in this process.
func (rs Runs) Create(setup Setup) (*Journal, Run, error) {
	if err := safefile.MkdirPrivate(rs.Dir); err != nil {
		return nil, Run{}, err
	}
	id := strings.ToLower(rand.Text()[:idLength])
	if err := safefile.CreatePrivate(rs.path(id), nil); err != nil {
		return nil, Run{}, err
	}
	return rs.claim(Run{ID: id}, setup)
}

// Resume takes up a run in this process, unless another still has it.
func (rs Runs) Resume(id string, setup Setup) (*Journal, Run, error) {
	lock, err := safefile.Lock(filepath.Join(rs.Dir, "lock"))
	if err != nil {
		return nil, Run{}, err
	}
	defer lock.Close()
	run, err := rs.Read(id)
	if err != nil {
		return nil, run, err
	}
	if state, _ := run.State(); state == Running {
		return nil, run, errRunning(id)
	}
	return rs.claim(run, setup)
}

func errRunning(id string) error {
	return fmt.Errorf("session %s is still running: wait for it, or run `memmoat sessions kill %[1]s`", id)
}

func (rs Runs) claim(run Run, setup Setup) (*Journal, Run, error) {
	aead, err := rs.Cipher()
	if err != nil {
		return nil, run, err
	}
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return nil, run, err
	}
	if err := os.Truncate(rs.path(run.ID), run.size); err != nil {
		return nil, run, err
	}
	file, err := os.OpenFile(rs.path(run.ID), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, run, err
	}
	j := &Journal{ID: run.ID, file: file, aead: aead, lines: len(run.Events)}
	taken := Event{Setup: &setup, Process: &self}
	if err := j.Record(taken); err != nil {
		return nil, run, errors.Join(err, file.Close())
	}
	run.Events = append(run.Events, taken)
	return j, run, nil
}

// Remove deletes a run that is not running, even a damaged one.
func (rs Runs) Remove(id string) error {
	run, _ := rs.Read(id)
	if state, _ := run.State(); state == Running {
		return errRunning(id)
	}
	return os.Remove(rs.path(id))
}

// Record syncs an event to disk.
func (j *Journal) Record(event Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	event.Time = time.Now()
	plain, err := json.Marshal(event, jsontext.AllowInvalidUTF8(true), json.FormatNilSliceAsNull(true))
	if err != nil || j.err != nil {
		return errors.Join(err, j.err)
	}
	line := base64.StdEncoding.AppendEncode(nil, j.aead.Seal(nil, nil, plain, place(j.ID, j.lines)))
	_, err = j.file.Write(append(line, '\n'))
	j.lines++
	j.err = errors.Join(err, j.file.Sync())
	return j.err
}

// Close records how the run ended, and lets it go.
func (j *Journal) Close(end State, note string) error {
	return errors.Join(j.Record(Event{End: end, Note: note}), j.file.Close())
}
