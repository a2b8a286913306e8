package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"memmoat/internal/scan"
)

const maxScanLine = 256 << 20

type scanRequest struct {
	ID      jsontext.Value `json:"id"`
	Surface scan.Surface   `json:"surface"`
	Text    *string        `json:"text"`
}

type scanAnswer struct {
	ID       jsontext.Value `json:"id"`
	Flagged  bool           `json:"flagged"`
	Findings []scan.Finding `json:"findings"`
}

// scanJSONL answers each {"id","surface","text"} line of in with one line on out.
func scanJSONL(scanner *scan.Scanner, in io.Reader, out io.Writer) (flagged bool, err error) {
	buffered := bufio.NewWriter(out)
	defer func() { err = errors.Join(err, buffered.Flush()) }()
	answers := jsontext.NewEncoder(buffered, jsontext.AllowInvalidUTF8(true))
	lines := bufio.NewScanner(flushingReader{in, buffered})
	lines.Buffer(make([]byte, 256<<10), maxScanLine)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		answer, err := scanLine(scanner, line)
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

func scanLine(scanner *scan.Scanner, line []byte) (scanAnswer, error) {
	var request scanRequest
	if err := json.Unmarshal(line, &request, jsontext.AllowInvalidUTF8(true)); err != nil {
		return scanAnswer{}, fmt.Errorf(`want one {"id","surface","text"} object a line: %w`, err)
	}
	if request.Text == nil {
		return scanAnswer{}, errors.New(`no "text" to scan`)
	}
	surface := cmp.Or(request.Surface, scan.Result)
	if err := surface.Check(); err != nil {
		return scanAnswer{}, err
	}
	findings := scanner.Scan(surface, *request.Text)
	return scanAnswer{request.ID, scan.Flagged(findings), findings}, nil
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
