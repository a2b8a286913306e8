package wire

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"strings"
)

// A LineReader reads newline-delimited messages in bounded memory.
type LineReader struct {
	in    *bufio.Reader
	usual int // room for a line as long as the last long one, up to maxUsual
}

const maxUsual = 2 << 20

// NewLineReader returns a reader of r's lines.
func NewLineReader(r io.Reader) *LineReader {
	return &LineReader{in: bufio.NewReaderSize(r, 64<<10)}
}

// Next returns the next line, with its line break; the caller may keep it.
// A line past [MaxMessage] is skipped and gives a [*Malformed], after which
// reading can go on.
func (r *LineReader) Next() ([]byte, error) {
	part, err := r.in.ReadSlice('\n')
	room := len(part)
	if errors.Is(err, bufio.ErrBufferFull) {
		room = max(room+room/4, r.usual)
	}
	line := append(make([]byte, 0, room), part...)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = r.in.ReadSlice('\n')
		if len(line)+len(part) > MaxMessage+len("\r\n") {
			return nil, r.skip(line, part, err)
		}
		if len(part) > cap(line)-len(line) {
			line = slices.Grow(line, len(line)) // append would copy it five times as often
		}
		line = append(line, part...)
		r.usual = min(len(line)+len(line)/8, maxUsual)
	}
	if len(line) == 0 {
		return nil, err
	}
	return bytes.TrimPrefix(line, []byte("\uFEFF")), nil
}

// skip reads on to the end of a line that is too long, looking for its id.
func (r *LineReader) skip(head, part []byte, err error) error {
	var shape outline
	shape.add(head)
	for shape.add(part); errors.Is(err, bufio.ErrBufferFull); shape.add(part) {
		part, err = r.in.ReadSlice('\n')
	}
	return shape.malformed(ErrTooLarge)
}

// Blank reports whether a line holds only white space.
func Blank(line []byte) bool {
	return !slices.ContainsFunc(line, func(c byte) bool { return c > ' ' })
}

// An outline is the top level of a JSON object with all that is nested in it
// left out. It finds the id of a message that cannot be parsed or kept,
// wherever in the message the id stands.
type outline struct {
	top             []byte
	depth           int
	quoted, escaped bool
}

const maxOutline = 4 << 10

func (o *outline) add(data []byte) {
	for _, c := range data {
		outer := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.quoted:
			o.escaped, o.quoted = c == '\\', c != '"'
		case c == '"':
			o.quoted = true
		case c == '{' || c == '[':
			o.depth++
		case c == '}' || c == ']':
			o.depth--
		}
		if min(outer, o.depth) <= 1 && len(o.top) < maxOutline {
			o.top = append(o.top, c)
		}
	}
}

func (o *outline) malformed(err error) *Malformed {
	bad, asks, answers := &Malformed{Err: err}, false, false
	s := scan(o.top)
	defer s.release()
	s.Reset(&s.source, lenient(), jsontext.AllowDuplicateNames(true))
	// The outline may be broken too: what precedes the fault is enough.
	_, _ = s.object(func(name string) (value jsontext.Value, err error) {
		value, err = s.value()
		if kind := value.Kind(); name == "id" && (kind == '"' || kind == '0') {
			bad.ID = value
		}
		asks = asks || name == "method"
		answers = answers || strings.EqualFold(name, "result") || strings.EqualFold(name, "error")
		return value, err
	})
	bad.Response = answers && !asks
	return bad
}
