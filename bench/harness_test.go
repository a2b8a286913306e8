// Package bench times each feature through each interface that has it, beside a
// plain way to do the same job. The script bench/run runs all of it.
package bench

import (
	"bufio"
	"encoding/json/v2"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"memmoat/internal/cli/clitest"
	"memmoat/internal/config"
	"memmoat/internal/core"
)

var big = flag.Bool("big", false, "also run the biggest sizes, which take many minutes")

// sizes returns a small size, a usual one and ten times that, and with -big the biggest.
func sizes(small, usual int, biggest ...int) []int {
	if !*big {
		biggest = nil
	}
	return append([]int{small, usual, 10 * usual}, biggest...)
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

type object = map[string]any

func encode(b *testing.B, value any) string {
	text, err := json.Marshal(value)
	check(b, err)
	return string(text)
}

func TestMain(m *testing.M) { clitest.Main(m) }

// isolate puts a fresh build of memmoat on PATH, and keeps it away from the user's settings.
func isolate(b *testing.B) {
	b.Setenv("PATH", clitest.Dir()+string(os.PathListSeparator)+os.Getenv("PATH"))
	b.Setenv("HOME", b.TempDir())
	b.Setenv("MEMMOAT_DESKTOP", "off")
	b.Setenv("MEMMOAT_HOLD_WAIT", "0s")
	for _, name := range append(config.SecretVariables(), "MEMMOAT_SERVER", "MEMMOAT_POLICY", "MEMMOAT_DETECT") {
		b.Setenv(name, "")
	}
}

// A site is a state folder, and a git project to work in.
type site struct{ home, project string }

func newSite(b *testing.B) site {
	s := site{b.TempDir(), b.TempDir()}
	s.run(b, "", "git", "init", "--quiet")
	s.run(b, "", "git", "remote", "add", "origin", "https://git.example/team/app")
	s.write(b, "CLAUDE.md", "Use tabs.\nThe tests run before every release.\n")
	return s
}

func (s site) write(b *testing.B, name, text string) {
	path := filepath.Join(s.project, name)
	check(b, os.MkdirAll(filepath.Dir(path), 0o700))
	check(b, os.WriteFile(path, []byte(text), 0o600))
}

func (s site) open(b *testing.B) *core.Core {
	c, err := core.Open(b.Context(), config.Default(s.home))
	check(b, err)
	return c
}

func (s site) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.project, append(os.Environ(), "MEMMOAT_HOME="+s.home)
	return cmd
}

// run runs a command to its end, and returns its output.
func (s site) run(b *testing.B, input string, argv ...string) string {
	var problem strings.Builder
	cmd := s.command(argv...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &problem
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%.500s%s", argv[:2], err, out, &problem)
	}
	return string(out)
}

// job runs a command that needs no input.
func (s site) job(argv ...string) job {
	return timing(func(b *testing.B, _ string) { s.run(b, "", argv...) })
}

// A peer is a process that answers lines of JSON, until the benchmark ends.
type peer struct {
	in  io.Writer
	out *bufio.Reader
}

func start(b *testing.B, cmd *exec.Cmd) peer {
	in, err := cmd.StdinPipe()
	check(b, err)
	out, err := cmd.StdoutPipe()
	check(b, err)
	cmd.Stderr = os.Stderr
	check(b, cmd.Start())
	b.Cleanup(func() {
		in.Close()
		check(b, cmd.Wait())
	})
	return peer{in, bufio.NewReaderSize(out, 1<<16)}
}

func (p peer) tell(b *testing.B, message object) {
	_, err := io.WriteString(p.in, encode(b, message)+"\n")
	check(b, err)
}

func (p peer) ask(b *testing.B, message object, answer any) {
	p.tell(b, message)
	line, err := p.out.ReadBytes('\n')
	check(b, err)
	check(b, json.Unmarshal(line, answer))
}

// A job does one piece of work on input, and says how long the part that counts took.
type job func(b *testing.B, input string) time.Duration

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// timing is a job of which all counts.
func timing(work func(b *testing.B, input string)) job {
	return func(b *testing.B, input string) time.Duration { return timed(func() { work(b, input) }) }
}

// A baseline is a plain way to do a job. A slow one is run only now and then.
type baseline struct {
	name  string
	job   job
	every int
}

// minSamples gives a slow job a median too, whatever -benchtime says.
const minSamples = 5

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

// measure runs ours and the baselines in turn, after one run to warm up. It reports
// ours by its median, its mean and its worst, and the medians' ratio to each baseline.
func measure(b *testing.B, input func(i int) string, ours job, baselines ...baseline) {
	var times []time.Duration
	var total time.Duration
	theirs := make([][]time.Duration, len(baselines))
	ours(b, input(0))
	sample := func() {
		i := len(times)
		text := input(i + 1)
		times = append(times, ours(b, text))
		total += times[i]
		for j, plain := range baselines {
			if i%max(plain.every, 1) == 0 {
				theirs[j] = append(theirs[j], plain.job(b, text))
			}
		}
	}
	for b.Loop() {
		sample()
	}
	for len(times) < minSamples {
		sample()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times)*1e3, "ms")
	b.ReportMetric(total.Seconds()*1e3/float64(len(times)), "ms-mean")
	b.ReportMetric(slices.Max(times).Seconds()*1e3, "ms-worst")
	for j, plain := range baselines {
		b.ReportMetric(median(times)/median(theirs[j]), "x-"+plain.name)
	}
}

func always(text string) func(int) string { return func(int) string { return text } }
