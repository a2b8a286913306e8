package bench

import (
	"fmt"
	"strings"
	"testing"
)

func (s site) writeMany(b *testing.B, n int, file func(i int) (name, text string)) (names []string) {
	for i := range n {
		name, text := file(i)
		s.write(b, name, text)
		names = append(names, name)
	}
	return names
}

// BenchmarkDrift compares drift over named files with sha256sum. The target is 2x at 10,000.
func BenchmarkDrift(b *testing.B) {
	isolate(b)
	for _, files := range sizes(10, 1000) {
		for _, lines := range []int{3, 60} {
			b.Run(fmt.Sprintf("%d/%d-lines", files, lines), func(b *testing.B) {
				s := newSite(b)
				names := s.writeMany(b, files, func(i int) (string, string) {
					return fmt.Sprintf("notes/d%d/n%d.md", i%100, i), strings.Repeat(fmt.Sprintf("- note %d: the tests run before every release, on both branches\n", i), lines)
				})
				s.run(b, "", "memmoat", "baseline", "notes")
				measure(b, always(""), s.job("memmoat", "drift", "notes"), baseline{name: "sha256sum", job: s.job(append([]string{"sha256sum"}, names...)...)})
			})
		}
	}
}

// BenchmarkRepository compares drift that must find its files in a repository with git's listing of it.
func BenchmarkRepository(b *testing.B) {
	isolate(b)
	for _, files := range sizes(100, 1000, 100_000) {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			s := newSite(b)
			s.writeMany(b, files, func(i int) (string, string) {
				name := fmt.Sprintf("f%d.go", i)
				if i%1000 == 0 {
					name = "AGENTS.md"
				} else if i%10 == 0 {
					name += ".md"
				}
				return fmt.Sprintf("a%d/b%d/%s", i/50%50, i/50, name), "Use tabs.\n"
			})
			s.run(b, "", "git", "add", ".")
			s.run(b, "", "memmoat", "baseline")
			measure(b, always(""), s.job("memmoat", "drift"), baseline{name: "git", job: s.job("git", "ls-files", "--cached", "--others", "--exclude-standard")})
		})
	}
}
