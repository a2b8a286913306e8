package transfer

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/moment"
)

// WriteJSON writes a memory as one line of JSON.
func WriteJSON(w io.Writer, m api.Memory) error {
	line, err := json.Marshal(m)
	if err != nil {
		return err
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// A record is a memory, or what server-memory keeps: an entity, a relation or a whole graph.
type record struct {
	api.Memory

	Name         string   `json:"name"`
	EntityType   string   `json:"entityType"`
	Observations []string `json:"observations"`

	From         string `json:"from"`
	To           string `json:"to"`
	RelationType string `json:"relationType"`

	Entities  []record `json:"entities"`
	Relations []record `json:"relations"`
}

// parseJSON reads a series of records, or of arrays of them.
func parseJSON(text string) ([]api.Memory, error) {
	text = blankComments(text)
	decoder := jsontext.NewDecoder(strings.NewReader(text), json.MatchCaseInsensitiveNames(true), json.WithUnmarshalers(json.UnmarshalFromFunc(readTime)))
	var memories []api.Memory
	for {
		rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\n,")
		var err error
		if kind := decoder.PeekKind(); kind == '[' && decoder.StackDepth() == 0 || kind == ']' {
			_, err = decoder.ReadToken()
		} else if rest == "" && decoder.StackDepth() == 0 {
			return memories, nil
		} else {
			var r record
			if err = json.UnmarshalDecode(decoder, &r); err == nil {
				memories, err = r.appendTo(memories)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:len(text)-len(rest)], "\n"), explain(err))
		}
	}
}

// explain leaves out the Go types that the decoder names.
func explain(err error) error {
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case mismatch.Err != nil:
		return mismatch.Err
	case mismatch.GoType == reflect.TypeFor[record]():
		return errors.New(`a memory is an object, such as {"text": "Ana likes tea"}`)
	}
	return fmt.Errorf("the value at %.80q has the wrong type: `memmoat export` shows the form", mismatch.JSONPointer)
}

func readTime(decoder *jsontext.Decoder, t *time.Time) error {
	var text string
	err := json.UnmarshalDecode(decoder, &text)
	if err == nil {
		*t, err = moment.Parse(text)
	}
	return err
}

// blankComments empties comment lines, so that the others keep their numbers.
func blankComments(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for line := range strings.Lines(text) {
		if isComment(line) {
			line = "\n"
		}
		b.WriteString(line)
	}
	return b.String()
}

func (r *record) appendTo(memories []api.Memory) ([]api.Memory, error) {
	switch {
	case r.Text != "" || len(r.Value) > 0:
		return append(memories, r.Memory), nil
	case r.From != "" && r.To != "":
		return append(memories, api.Memory{Text: r.From + " " + strings.ReplaceAll(r.RelationType, "_", " ") + " " + r.To}), nil
	case r.Name != "":
		subject := r.Name
		if r.EntityType != "" {
			subject += " (" + r.EntityType + ")"
		}
		if len(r.Observations) == 0 {
			return append(memories, api.Memory{Text: subject}), nil
		}
		for _, observation := range r.Observations {
			memories = append(memories, api.Memory{Text: subject + ": " + observation})
		}
		return memories, nil
	case r.Entities != nil || r.Relations != nil:
		var err error
		for _, part := range append(r.Entities, r.Relations...) {
			if memories, err = part.appendTo(memories); err != nil {
				break
			}
		}
		return memories, err
	}
	return nil, errors.New(`the record has no "text", and is neither an entity nor a relation`)
}
