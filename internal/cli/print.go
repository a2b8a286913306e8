package cli

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"memmoat/internal/fence"
)

// show prints v as one line of JSON under --json, and otherwise lets text print it.
func (a *app) show(v any, text func(*printer)) error {
	out := bufio.NewWriter(a.stdout)
	if a.json {
		line, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
		if err != nil {
			return err
		}
		fmt.Fprintln(out, shownOn(a.stdout)(string(line)))
	} else {
		text(&printer{out, isTerminal(a.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"})
	}
	return out.Flush()
}

// shownOn returns how data goes to a stream: as it is or, on a terminal, with its
// control characters spelled out.
func shownOn(stream io.Writer) func(string) string {
	if isTerminal(stream) {
		return fence.Block
	}
	return func(data string) string { return data }
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A printer writes for people. Every value that it is given stays text: control
// characters cannot reach the terminal.
type printer struct {
	out    io.Writer
	colour bool
}

// A style is an ANSI colour.
type style string

const (
	plain style = ""
	bold  style = "1"
	dim   style = "2"
	bad   style = "31"
	good  style = "32"
	warn  style = "33"
)

// line prints one line.
func (p *printer) line(s style, format string, args ...any) {
	p.paint(s, fence.Line(fmt.Sprintf(format, args...)))
}

// indented prints one line, two spaces in for each level.
func (p *printer) indented(level int, s style, format string, args ...any) {
	fmt.Fprint(p.out, strings.Repeat("  ", level))
	p.line(s, format, args...)
}

// block prints text that has lines of its own.
func (p *printer) block(text string) {
	p.paint(plain, strings.TrimSuffix(fence.Block(text), "\n"))
}

// diff prints a unified diff.
func (p *printer) diff(text string) {
	for line := range strings.Lines(fence.Block(text)) {
		p.paint(map[byte]style{'+': good, '-': bad, '@': dim}[line[0]], strings.TrimSuffix(line, "\n"))
	}
}

// table prints rows in aligned columns.
func (p *printer) table(rows [][]string) {
	columns := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if i > 0 {
				fmt.Fprint(columns, "\t")
			}
			fmt.Fprint(columns, fence.Line(cell))
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // show reports the error of the writer beneath
}

func (p *printer) paint(s style, text string) {
	if p.colour && s != plain {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(p.out, text)
}

// when is how times are shown.
func when(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05") }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// progress shows how far long work has come, on a terminal. The empty format ends it.
func (a *app) progress(format string, args ...any) {
	if isTerminal(a.stderr) {
		fmt.Fprintf(a.stderr, "\r\x1b[K"+format, args...)
	}
}

// showElapsed counts the seconds that one long step takes, until stop is called.
func (a *app) showElapsed(what string) (stop func()) {
	done, started := make(chan struct{}), time.Now()
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
				a.progress("%s: %s", what, time.Since(started).Round(time.Second))
			case done <- struct{}{}:
				return
			}
		}
	}()
	return func() {
		<-done
		a.progress("")
	}
}
