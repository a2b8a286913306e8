package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"memmoat/internal/scan"
)

const maxScanLine = 256 << 20

type scanRequest struct {
	ID      jsontext.Value `json:"id"`
	Surface scan.Surface   `json:"surface"`
	Text    reusedText     `json:"text"`
}

// A reusedText is a JSON string that is decoded into the last one's memory.
// Allocating each anew would cost a quarter of the run.
type reusedText struct {
	bytes []byte
	given bool
}

func (t *reusedText) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	quoted, err := in.ReadValue()
	if err != nil {
		return err
	}
	if quoted.Kind() != '"' {
		return errors.New("not a string")
	}
	t.bytes, _ = jsontext.AppendUnquote(t.bytes[:0], quoted) // it reports invalid UTF-8, and replaces it
	t.given = true
	return nil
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
	var request scanRequest
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		answer, err := request.answer(scanner, line)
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

func (r *scanRequest) answer(scanner *scan.Scanner, line []byte) (scanAnswer, error) {
	*r = scanRequest{Text: reusedText{bytes: r.Text.bytes}}
	if err := json.Unmarshal(line, r, jsontext.AllowInvalidUTF8(true)); err != nil {
		return scanAnswer{}, fmt.Errorf(`want one {"id","surface","text"} object a line: %w`, err)
	}
	if !r.Text.given {
		return scanAnswer{}, errors.New(`no "text" to scan`)
	}
	surface := cmp.Or(r.Surface, scan.Result)
	if err := surface.Check(); err != nil {
		return scanAnswer{}, err
	}
	// Neither the scanner nor its findings keep any part of the text.
	findings := scanner.Scan(surface, unsafe.String(unsafe.SliceData(r.Text.bytes), len(r.Text.bytes)))
	return scanAnswer{r.ID, scan.Flagged(findings), findings}, nil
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
