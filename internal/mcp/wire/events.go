package wire

import (
	"bytes"
	"io"
	"strconv"
	"time"
)

// An Event is one server-sent event.
type Event struct {
	Name string
	Data []byte
}

// An EventReader reads a stream of server-sent events.
type EventReader struct {
	LastID string        // where a broken stream can be resumed
	Retry  time.Duration // how long the server wants a client to wait first

	lines *LineReader
}

// Reset makes the reader go on with a new stream.
func (r *EventReader) Reset(stream io.Reader) { r.lines = NewLineReader(stream) }

// Next returns the next event that has data.
func (r *EventReader) Next() (Event, error) {
	var event Event
	for {
		line, err := r.lines.Next()
		if err != nil {
			return Event{}, err
		}
		line = bytes.TrimRight(line, "\r\n")
		if len(line) == 0 {
			if !Blank(event.Data) {
				return event, nil
			}
			event = Event{}
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			event.Name = string(value)
		case "id":
			r.LastID = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 20); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		case "data":
			if event.Data != nil {
				value = append(append(event.Data, '\n'), value...)
			}
			if event.Data = value; len(value) > MaxMessage {
				return Event{}, &Malformed{Err: ErrTooLarge}
			}
		}
	}
}

// WriteEvent writes a line of JSON as a server-sent event.
func WriteEvent(w io.Writer, line []byte) error {
	for _, part := range [][]byte{[]byte("event: message\ndata: "), line, []byte("\n")} {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}
