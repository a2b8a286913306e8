package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"memmoat/internal/jsonstring"
	"memmoat/internal/scan"
)

const maxScanLine = 256 << 20

type scanRequest struct {
	ID      jsontext.Value `json:"id"`
	Surface scan.Surface   `json:"surface"`
	Text    *string        `json:"text"`
}

// A scanLineParser reuses its memory: allocating each text anew would cost a quarter of the run.
type scanLineParser struct {
	decoder    jsontext.Decoder
	text, rest []byte
}

type scanAnswer struct {
	ID       jsontext.Value `json:"id"`
	Flagged  bool           `json:"flagged"`
	Findings []scan.Finding `json:"findings"`
}

// scanJSONL answers each {"id","surface","text"} line of in with one line on out.
func scanJSONL(scanner *scan.Scanner, in io.Reader, out io.Writer) (flagged bool, err error) {
	buffered := bufio.NewWriterSize(out, 64<<10)
	defer func() { err = errors.Join(err, buffered.Flush()) }()
	answers := jsontext.NewEncoder(buffered, jsontext.AllowInvalidUTF8(true))
	lines := bufio.NewScanner(flushingReader{in, buffered})
	lines.Buffer(make([]byte, 256<<10), maxScanLine+len("\n"))
	lines.Split(scanLinesOnce())
	var parser scanLineParser
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		answer, err := parser.answer(scanner, line)
		if err != nil {
			return flagged, fmt.Errorf("line %d: %w", number, err)
		}
		flagged = flagged || answer.Flagged
		if err := json.MarshalEncode(answers, &answer); err != nil {
			return flagged, err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return flagged, fmt.Errorf("line %d: longer than %d MB; split the text", number, maxScanLine>>20)
	}
	return flagged, lines.Err()
}

// scanLinesOnce is [bufio.ScanLines], which would search all of a long line again
// for each piece that a pipe delivers.
func scanLinesOnce() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if searched > 0 && !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		advance, line, err := bufio.ScanLines(data, atEOF)
		if searched = 0; advance == 0 {
			searched = len(data)
		}
		return advance, line, err
	}
}

func (p *scanLineParser) answer(scanner *scan.Scanner, line []byte) (scanAnswer, error) {
	var r scanRequest
	if err := json.Unmarshal(p.takeText(line), &r, jsontext.AllowInvalidUTF8(true)); err != nil {
		return scanAnswer{}, fmt.Errorf(`want one {"id","surface","text"} object a line: %w`, err)
	}
	if r.Text == nil {
		return scanAnswer{}, errors.New(`no "text" to scan`)
	}
	surface := cmp.Or(r.Surface, scan.Result)
	if err := surface.Check(); err != nil {
		return scanAnswer{}, err
	}
	// Neither the scanner nor its findings keep any part of the text.
	findings := scanner.Scan(surface, unsafe.String(unsafe.SliceData(p.text), len(p.text)))
	return scanAnswer{r.ID, scan.Flagged(findings), findings}, nil
}

// takeText decodes line's "text" into p.text, and returns the line with an empty
// one. A line with no valid text comes back whole, for its error to be named.
func (p *scanLineParser) takeText(line []byte) []byte {
	in := &p.decoder
	in.Reset(bytes.NewBuffer(line), jsontext.AllowInvalidUTF8(true))
	for _, err := in.ReadToken(); err == nil && in.PeekKind() == '"'; err = in.SkipValue() {
		if name, _ := in.ReadToken(); name.String() != "text" {
			continue
		}
		value := bytes.TrimLeft(line[in.InputOffset():], ": \t\r")
		var size int
		if p.text, size = jsonstring.Append(p.text[:0], value); size > 0 {
			p.rest = append(append(p.rest[:0], line[:len(line)-len(value)+1]...), value[size-1:]...)
			return p.rest
		}
	}
	return line
}

// A flushingReader sends pending answers before it waits for input, so that a
// program can ask line by line while a batch still costs few writes.
type flushingReader struct {
	in      io.Reader
	pending *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.pending.Flush(); err != nil {
		return 0, err
	}
	return r.in.Read(p)
}
