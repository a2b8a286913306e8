// Command manual writes memmoat's man pages and shell completions into a folder.
// It is a program of its own so that memmoat need not carry a Markdown renderer.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"memmoat/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./packaging/manual FOLDER")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	if err := errors.Join(os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755)); err != nil {
		return err
	}
	root := cli.Root()
	root.DisableAutoGenTag = true
	return errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "memmoat", Manual: "memmoat manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "memmoat.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "memmoat.zsh")),
		root.GenFishCompletionFile(filepath.Join(completions, "memmoat.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "memmoat.ps1")),
	)
}
