package wire

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"memmoat/internal/jsonstring"
)

// A Member is one name and its value, as the sender wrote it.
type Member struct {
	Name  string
	Value jsontext.Value
}

// An Object is a JSON object opened one level deep. Order and values survive
// an edit, so fields that memmoat does not know are never lost.
type Object []Member

var errNotObject = errors.New("not a JSON object")

// lenient lets through the half surrogate pairs that JavaScript servers emit
// when they cut a string. Duplicate names stay refused.
func lenient() jsontext.Options { return jsontext.AllowInvalidUTF8(true) }

// A scanner walks JSON in place: the values it returns are slices of data.
type scanner struct {
	jsontext.Decoder
	source bytes.Buffer
	data   []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func scan(data []byte) *scanner {
	s := scanners.Get().(*scanner)
	s.data, s.source = data, *bytes.NewBuffer(data)
	s.Reset(&s.source, lenient())
	return s
}

func (s *scanner) release() {
	s.data, s.source = nil, bytes.Buffer{}
	s.Reset(&s.source)
	scanners.Put(s)
}

func (s *scanner) value() (jsontext.Value, error) {
	v, err := s.ReadValue()
	end := int(s.InputOffset())
	if err != nil {
		return nil, err
	}
	return s.data[end-len(v) : end : end], nil
}

// object reads an object, taking each member's value from read.
func (s *scanner) object(read func(name string) (jsontext.Value, error)) (Object, error) {
	if open, err := s.ReadToken(); err != nil {
		return nil, err
	} else if open.Kind() != '{' {
		return nil, errNotObject
	}
	members := make(Object, 0, 4)
	for s.PeekKind() != '}' {
		token, err := s.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		value, err := read(name)
		if err != nil {
			return nil, err
		}
		members = append(members, Member{name, value})
	}
	_, err := s.ReadToken()
	return members, err
}

func (s *scanner) flatObject() (Object, error) {
	return s.object(func(string) (jsontext.Value, error) { return s.value() })
}

// Open splits a JSON object into its members. Anything else gives none.
func Open(v jsontext.Value) Object {
	if v.Kind() != '{' {
		return nil
	}
	s := scan(v)
	defer s.release()
	members, err := s.flatObject()
	if err != nil {
		return nil
	}
	return members
}

// Items splits a JSON array into its elements. Anything else gives none.
func Items(v jsontext.Value) []jsontext.Value {
	if v.Kind() != '[' {
		return nil
	}
	s := scan(v)
	defer s.release()
	var items []jsontext.Value
	for _, err := s.ReadToken(); s.PeekKind() != ']'; {
		var item jsontext.Value
		if err == nil {
			item, err = s.value()
		}
		if err != nil {
			return nil
		}
		items = append(items, item)
	}
	return items
}

// Objects splits an array of objects, and each of them, in one pass. If
// anything else is in the array, it gives none.
func Objects(v jsontext.Value) []Object {
	if v.Kind() != '[' {
		return nil
	}
	s := scan(v)
	defer s.release()
	objects, _ := s.objects()
	return objects
}

func (s *scanner) objects() (objects []Object, err error) {
	uniform := true
	for _, err = s.ReadToken(); err == nil && s.PeekKind() != ']'; {
		var object Object
		if s.PeekKind() == '{' {
			object, err = s.flatObject()
			objects = append(objects, object)
		} else {
			uniform, err = false, s.SkipValue()
		}
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	if err != nil || !uniform {
		return nil, err
	}
	return objects, nil
}

// span returns the object or array that read consumes.
func (s *scanner) span(read func() error) (jsontext.Value, error) {
	start := int(s.InputOffset())
	start += bytes.IndexAny(s.data[start:], "{[")
	err := read()
	end := max(start, int(s.InputOffset()))
	return s.data[start:end:end], err
}

// Get returns the named member's value, or nil.
func (o Object) Get(name string) jsontext.Value {
	for _, m := range o {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// Text returns the named member if it is a string.
func (o Object) Text(name string) string { return jsonstring.Text(o.Get(name)) }

// Open returns the named member if it is an object.
func (o Object) Open(name string) Object { return Open(o.Get(name)) }

// With returns a copy in which the named member has the value.
func (o Object) With(name string, value jsontext.Value) Object {
	edited := slices.Clone(o)
	if i := slices.IndexFunc(o, func(m Member) bool { return m.Name == name }); i >= 0 {
		edited[i].Value = value
		return edited
	}
	return append(edited, Member{name, value})
}

// Without returns a copy that lacks the named members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// JSON encodes the object.
func (o Object) JSON() jsontext.Value {
	size := len("{}\n")
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + len(`"":,`)
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, m.Name) // invalid UTF-8 is replaced
		out = append(append(out, ':'), m.Value...)
	}
	return append(out, '}')
}

// Twins returns two names that differ only in letter case, if there are any.
func (o Object) Twins() (a, b string, found bool) {
	// Duplicates are refused, so of two twins one is not all small ASCII.
	if !slices.ContainsFunc(o, func(m Member) bool { return mayFold(m.Name) }) {
		return "", "", false
	}
	seen := make(map[string]string, 8)
	for _, m := range o {
		key := strings.Map(fold, m.Name)
		if twin, ok := seen[key]; ok {
			return twin, m.Name, true
		}
		seen[key] = m.Name
	}
	return "", "", false
}

func mayFold(name string) bool {
	for _, c := range []byte(name) {
		if c-'A' < 26 || c >= utf8.RuneSelf {
			return true
		}
	}
	return false
}

// fold also maps the long s and the Kelvin sign to ASCII, as decoders do.
func fold(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// Check refuses an object that a decoder which ignores case would read
// differently from memmoat: one with twin names, or with a known name
// written in another case.
func (o Object) Check(known ...string) error {
	if a, b, found := o.Twins(); found {
		return fmt.Errorf("the keys %.40q and %.40q differ only in case", a, b)
	}
	for _, m := range o {
		if slices.Contains(known, m.Name) {
			continue
		}
		for _, name := range known {
			if strings.EqualFold(m.Name, name) {
				return fmt.Errorf("the key %q must be written %q", m.Name, name)
			}
		}
	}
	return nil
}

// Array encodes items as a JSON array.
func Array(items []jsontext.Value) jsontext.Value {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

// Quote encodes a string. Invalid UTF-8 is replaced.
func Quote(s string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, s)
	return quoted
}

// Fields is a JSON object that memmoat writes itself.
type Fields map[string]any

// JSON encodes the fields in a fixed order.
func (f Fields) JSON() jsontext.Value {
	data, err := json.Marshal(map[string]any(f), json.Deterministic(true), lenient())
	if err != nil {
		panic(err) // only a value that is not data, which is a bug
	}
	return data
}
