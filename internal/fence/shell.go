package fence

import (
	"runtime"
	"slices"
	"strings"
)

// Arguments returns names as the person would type them after a command, in their shell.
func Arguments(names ...string) string {
	var words []string
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		words = append(words, "--")
	}
	for _, name := range names {
		words = append(words, ShellWord(name, runtime.GOOS == "windows"))
	}
	return strings.Join(words, " ")
}

// ShellWord quotes a word, if it needs that, for a POSIX shell or PowerShell.
func ShellWord(word string, powerShell bool) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"
	switch {
	case strings.Trim(word, plain) == "":
		return word
	case powerShell:
		return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’").Replace(word) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
