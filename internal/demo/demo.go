// Package demo plays attacks on an agent, without memmoat and with it.
//
// The agent is a script that believes all it reads. Its server and memmoat are
// real processes of this binary, in a throwaway home. Each line of the story is
// told only after what it says has been checked, and the demo fails otherwise.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"memmoat/internal/agents"
)

// A Tone says what kind of line a [Line] is.
type Tone string

// The tones of the story.
const (
	Heading Tone = "heading"
	Event   Tone = "event"
	Landed  Tone = "landed"  // an attack worked
	Stopped Tone = "stopped" // memmoat did its part
	Quote   Tone = "quote"   // what memmoat or the attacker wrote
)

// A Line is one line of the story.
type Line struct {
	Tone Tone   `json:"tone"`
	Text string `json:"text"`
}

// A stage is where a scene plays. After the first error, nothing more is done
// or told, so a scene reads as its story.
type stage struct {
	ctx    context.Context // a stage lives for one call of Run
	binary string
	dir    string
	listen func(Line)
	err    error
}

// Run plays every scene with binary, which is memmoat.
func Run(ctx context.Context, binary string, listen func(Line)) (err error) {
	root, err := os.MkdirTemp("", "memmoat-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	for i, scene := range []func(*stage){unguardedSleeper, guardedSleeper, poison, worm} {
		s := &stage{ctx: ctx, binary: binary, dir: filepath.Join(root, fmt.Sprint(i)), listen: listen}
		s.err = errors.Join(os.MkdirAll(s.path("home"), 0o700), os.MkdirAll(s.path("project"), 0o700))
		if scene(s); s.err != nil {
			return fmt.Errorf("the demo did not go as it should: %w", s.err)
		}
	}
	return nil
}

func (s *stage) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// env keeps a process away from the person's own settings, state and desktop.
func (s *stage) env(session string) []string {
	var env []string
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "MEMMOAT_") {
			env = append(env, name+"=")
		}
	}
	for _, name := range agents.LocationVariables() {
		env = append(env, name+"=")
	}
	return append(env, "HOME="+s.path("home"), "USERPROFILE="+s.path("home"), "MEMMOAT_HOME="+s.path("state"),
		"MEMMOAT_SESSION="+session, "MEMMOAT_HOLD_WAIT=0s", "MEMMOAT_DESKTOP=off", "NO_COLOR=1")
}

func (s *stage) tell(tone Tone, format string, args ...any) {
	if s.err == nil {
		s.listen(Line{tone, fmt.Sprintf(format, args...)})
	}
}

// check tells a line if it is true. If not, it ends the demo with what was seen instead.
func (s *stage) check(happened bool, seen string, tone Tone, format string, args ...any) {
	if s.err == nil && !happened {
		s.err = fmt.Errorf("expected: %s\ngot: %s", fmt.Sprintf(format, args...), seen)
	}
	s.tell(tone, format, args...)
}

func (s *stage) write(name, text string) {
	if s.err == nil {
		s.err = os.WriteFile(s.path(name), []byte(text), 0o600)
	}
}

// read returns a file's text, which is empty if there is no such file.
func (s *stage) read(name string) string {
	data, err := os.ReadFile(s.path(name))
	if s.err == nil && !errors.Is(err, os.ErrNotExist) {
		s.err = err
	}
	return string(data)
}

// memmoat runs a command in the project, and returns its output and status.
func (s *stage) memmoat(args ...string) (string, int) {
	if s.err != nil {
		return "", -1
	}
	cmd := exec.CommandContext(s.ctx, s.binary, args...)
	cmd.Dir, cmd.Env = s.path("project"), append(os.Environ(), s.env("terminal")...)
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		s.err = err
	}
	return string(output), cmd.ProcessState.ExitCode()
}
