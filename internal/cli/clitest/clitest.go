// Package clitest builds the real memmoat program for tests and benchmarks. The
// go command does not see that they depend on its source, so run them with -count=1.
package clitest

import (
	"log"
	"os"
	"os/exec"
	"sync"
	"testing"
)

var build func() string

// Main runs the tests, which may call [Dir]. It builds the other main packages too.
func Main(m *testing.M, others ...string) {
	dir, err := os.MkdirTemp("", "memmoat-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	// Tests move their home and working folders, and with them Go's caches and module.
	cmd := exec.Command("go", append([]string{"build", "-o", dir, "memmoat/cmd/memmoat"}, others...)...)
	cmd.Env = os.Environ()
	if cmd.Dir, err = os.Getwd(); err != nil {
		log.Panic(err)
	}
	build = sync.OnceValue(func() string {
		if output, err := cmd.CombinedOutput(); err != nil {
			log.Panicf("%v\n%s", err, output)
		}
		return dir
	})
	m.Run()
}

// Dir returns the folder that holds the programs, which it builds on first use.
func Dir() string { return build() }
