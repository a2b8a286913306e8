// Package confdoc reads and edits config files that people also edit: JSON,
// JSON with comments, JSON5 and TOML. Whatever an edit does not touch is
// written back byte for byte, comments and order included.
package confdoc

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Limits of a config file, which may have come with a cloned project. They lie
// far above the largest real ones, in which Claude Code keeps its history.
const (
	maxSize     = 128 << 20
	maxDepth    = 200
	maxValues   = 1_000_000
	maxTOMLSize = 1 << 20
	maxTOMLKeys = 30_000 // each is looked for among those before it
)

// A Doc is a parsed config file.
type Doc struct {
	Root *Node

	toml       bool
	head, tail string  // around the content: a byte order mark, space, comments
	sections   []*list // TOML: the top level, then one for each [header]
	newline    string
	indent     string // one step
}

// Kind is the type of a Node.
type Kind int

// The kinds of node.
const (
	Missing Kind = iota
	Object
	Array
	String
	Scalar // a number, boolean, null or date
)

// A Node is a value. Reading a nil Node gives zero values, so lookups chain.
type Node struct {
	doc     *Doc
	kind    Kind
	text    string
	raw     string // of a String or Scalar, as written
	members []member

	// What a table means and where it is written are two things in TOML.
	list   *list    // where its members are written; nil for a table that only headers imply
	dotted string   // what comes before its members' keys there
	path   []string // of a table that can have a header
}

type member struct {
	key   string
	value *Node
	item  *item // nil for a table that a header or a dotted key makes
}

// A list is a run of items as written: in brackets, or under a TOML header.
type list struct {
	open, close   string // a section's open is its header with the comments above it
	items         []*item
	tail          string // before close
	trailingComma bool
	section       bool
	oneLine       bool   // a first item does not get a line of its own
	indent        string // of the line on which it opens
}

type item struct {
	before string // space and comments
	key    string // as written, up to the value
	value  *Node
	after  string // up to the comma; in a section, to the end of the line
	remark string // after the comma, on the same line
}

// ReadFile reads a config file, unless it is too large to be one.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	// A link in a cloned project could lead to a device that never ends.
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if info.Size() > maxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxSize>>20)
	}
	return os.ReadFile(path)
}

// Parse parses the content of the named file: TOML if the name says so, or
// else JSON5, of which JSON is a part. An empty file is an empty table.
func Parse(name string, data []byte) (*Doc, error) {
	p := parser{src: string(data)}
	p.doc = &Doc{toml: strings.EqualFold(filepath.Ext(name), ".toml"), newline: "\n", indent: "  "}
	if i := strings.IndexByte(p.src, '\n'); i > 0 && p.src[i-1] == '\r' {
		p.doc.newline = "\r\n"
	}
	if p.eat("\uFEFF") {
		p.doc.head = "\uFEFF"
	}
	var err error
	switch {
	case strings.Contains(p.src, "\x00"):
		err = errors.New("it is not UTF-8 text; save it as UTF-8")
	case p.doc.toml:
		err = p.tomlDocument()
	default:
		err = p.jsonDocument()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot parse %s: %w", name, err)
	}
	return p.doc, nil
}

// Bytes returns the file's content.
func (d *Doc) Bytes() []byte {
	b := []byte(d.head)
	for _, section := range d.sections {
		b = section.append(b)
	}
	if !d.toml && (d.Root.list.open != "" || d.Root.Len() > 0) {
		b = d.Root.list.append(b)
	}
	return append(b, d.tail...)
}

func (l *list) append(b []byte) []byte {
	b = append(b, l.open...)
	for i, it := range l.items {
		b = append(append(b, it.before...), it.key...)
		if it.value.list != nil {
			b = it.value.list.append(b)
		}
		b = append(append(b, it.value.raw...), it.after...)
		if !l.section && (i < len(l.items)-1 || l.trailingComma) {
			b = append(b, ',')
		}
		b = append(b, it.remark...)
	}
	return append(append(b, l.tail...), l.close...)
}

// Kind returns the node's type.
func (n *Node) Kind() Kind {
	if n == nil {
		return Missing
	}
	return n.kind
}

// Text returns a string's value, or another scalar as written.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// Len returns the number of members or elements.
func (n *Node) Len() int {
	if n == nil {
		return 0
	}
	return len(n.members)
}

// Get follows keys through objects. Of duplicate keys the last counts, as in JavaScript.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = n.members[i].value
	}
	return n
}

func (n *Node) index(key string) int {
	if n.Kind() == Object {
		for i, m := range slices.Backward(n.members) {
			if m.key == key {
				return i
			}
		}
	}
	return -1
}

// Members yields an object's members in the file's order, duplicates included.
func (n *Node) Members() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		if n.Kind() != Object {
			return
		}
		for _, m := range append([]member(nil), n.members...) { // the caller may edit
			if !yield(m.key, m.value) {
				return
			}
		}
	}
}

// Elements returns an array's elements.
func (n *Node) Elements() []*Node {
	if n.Kind() != Array {
		return nil
	}
	elements := make([]*Node, len(n.members))
	for i, m := range n.members {
		elements[i] = m.value
	}
	return elements
}

// Strings returns the Text of an array's elements, or of one string.
func (n *Node) Strings() []string {
	if n.Kind() == String {
		return []string{n.text}
	}
	var texts []string
	for _, element := range n.Elements() {
		texts = append(texts, element.text)
	}
	return texts
}

// StringMap returns the Text of an object's members, without those that are null.
func (n *Node) StringMap() map[string]string {
	texts := map[string]string{}
	for key, value := range n.Members() {
		if value.raw != "null" {
			texts[key] = value.text
		}
	}
	return texts
}
