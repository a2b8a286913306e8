package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// filesBench returns a new folder, and a way to run commands there with state of their own.
func filesBench(b *testing.B) (dir string, run func(name string, args ...string) (wall, cpu time.Duration)) {
	dir, home := b.TempDir(), b.TempDir()
	return dir, func(name string, args ...string) (wall, cpu time.Duration) {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+home, "MEMMOAT_HOME="+filepath.Join(home, "state"))
		start := time.Now()
		if err := cmd.Run(); err != nil {
			b.Fatalf("%s: %v", name, err)
		}
		return time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
}

func writeMany(b *testing.B, dir string, n int, file func(i int) (name, text string)) (names []string) {
	for i := range n {
		name, text := file(i)
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			b.Fatal(err)
		}
		names = append(names, name)
	}
	return names
}

// reportRatio runs ours and theirs in turn.
func reportRatio(b *testing.B, peer string, ours, theirs func() (wall, cpu time.Duration)) {
	var wall, cpu [2]time.Duration
	for b.Loop() {
		for i, run := range []func() (time.Duration, time.Duration){ours, theirs} {
			w, c := run()
			wall[i], cpu[i] = wall[i]+w, cpu[i]+c
		}
	}
	b.ReportMetric(float64(wall[0])/float64(b.N), "ns/op")
	b.ReportMetric(float64(wall[0])/float64(wall[1]), "x-"+peer)
	b.ReportMetric(float64(cpu[0])/float64(cpu[1]), "x-"+peer+"-cpu")
}

// BenchmarkDrift compares drift over 10,000 files with sha256sum. The target is 2x.
func BenchmarkDrift(b *testing.B) {
	for _, lines := range []int{3, 60} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			dir, run := filesBench(b)
			names := writeMany(b, dir, 10_000, func(i int) (string, string) {
				return fmt.Sprintf("d%d/n%d.md", i%100, i), strings.Repeat(fmt.Sprintf("- note %d: the tests run before every release, on both branches\n", i), lines)
			})
			run("memmoat", "baseline", ".")
			reportRatio(b, "sha256sum",
				func() (time.Duration, time.Duration) { return run("memmoat", "drift", ".") },
				func() (time.Duration, time.Duration) { return run("sha256sum", names...) })
		})
	}
}

// BenchmarkSearch compares finding the memory files among 100,000 with git's listing of them.
func BenchmarkSearch(b *testing.B) {
	dir, run := filesBench(b)
	writeMany(b, dir, 100_000, func(i int) (string, string) {
		name := fmt.Sprintf("f%d.go", i)
		if i%1000 == 0 {
			name = "AGENTS.md"
		} else if i%10 == 0 {
			name += ".md"
		}
		return fmt.Sprintf("a%d/b%d/%s", i%50, i/50, name), "Use tabs.\n"
	})
	run("git", "init", "--quiet")
	run("git", "add", ".")
	run("memmoat", "baseline")
	reportRatio(b, "git",
		func() (time.Duration, time.Duration) { return run("memmoat", "drift") },
		func() (time.Duration, time.Duration) {
			return run("git", "ls-files", "--cached", "--others", "--exclude-standard")
		})
}
