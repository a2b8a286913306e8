package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"memmoat/internal/files"
)

// readInput returns the text of a file, or of standard input for "-", with LF line ends.
func (a *app) readInput(name string) (string, error) {
	var content []byte
	var err error
	if name == "-" {
		name = "standard input"
		content, err = io.ReadAll(a.stdin)
	} else {
		content, err = os.ReadFile(name)
	}
	if err != nil {
		return "", err
	}
	return asText(name, content)
}

func asText(name string, content []byte) (string, error) {
	text, problem := files.Decode(content)
	if problem != "" {
		return "", fmt.Errorf("%s %s", name, problem)
	}
	return text, nil
}

// isStream reports whether path is standard input or a shell's <(...), which can be read only once.
func isStream(path string) bool {
	return path == "-" || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/")
}

// readWhole reads a file, a pipe or, for "-", standard input.
func (a *app) readWhole(path string) ([]byte, error) {
	in := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	content, err := io.ReadAll(io.LimitReader(in, files.MaxSize+1))
	if len(content) > files.MaxSize {
		return nil, fmt.Errorf("%s is larger than %d MB: split it", path, files.MaxSize>>20)
	}
	return content, err
}

// askYesNo reads one line, and no more, so that a later question gets the next.
func (a *app) askYesNo(question string) (bool, error) {
	fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	var answer []byte
	for b := make([]byte, 1); b[0] != '\n'; answer = append(answer, b[0]) {
		if n, _ := a.stdin.Read(b); n == 0 && len(answer) > 0 {
			break
		} else if n == 0 {
			fmt.Fprintln(a.stderr)
			return false, errors.New("there is nobody to ask, so nothing was changed: pass --yes")
		}
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(string(answer)))), nil
}

// askUnseen reads a line from the terminal without showing it.
func (a *app) askUnseen(prompt string) (string, error) {
	fmt.Fprint(a.stderr, prompt)
	defer fmt.Fprintln(a.stderr)
	typed, err := term.ReadPassword(int(a.stdin.(*os.File).Fd()))
	return string(typed), err
}
