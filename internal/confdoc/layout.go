package confdoc

import (
	"fmt"
	"slices"
	"strings"
)

// Fields are the members of a new object, in order.
type Fields []Field

// A Field is a key with a value of a type that Set takes.
type Field struct {
	Key   string
	Value any
}

const bareKey = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// quote writes a string that JSON and TOML read alike. Bytes that are not UTF-8, as
// in a path from a file saved as Latin-1, stay as they are.
func quote(s string) string {
	b := []byte{'"'}
	for _, c := range []byte(s) {
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ' || c == 0x7f:
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return string(append(b, '"'))
}

// spell writes a key of n up to its value, in the style of another item.
func (n *Node) spell(key string, like *item) string {
	if n.doc.toml {
		return n.dotted + tomlPath([]string{key}) + " = "
	}
	identifier := key != "" && strings.Trim(key, bareKey) == "" && key[0] > '9'
	if identifier && like != nil && like.key[0] != '"' && like.key[0] != '\'' {
		return key + ": "
	}
	return quote(key) + ": "
}

// build makes the node for a value that will stand on a line with that indent.
func (d *Doc) build(value any, indent string, ownLine bool) *Node {
	open := func(kind Kind, open, closing string) *Node {
		l := &list{open: open, close: closing, indent: indent, oneLine: !ownLine}
		return &Node{doc: d, kind: kind, list: l}
	}
	switch v := value.(type) {
	case string:
		return &Node{doc: d, kind: String, text: v, raw: quote(v)}
	case bool, int:
		return &Node{doc: d, kind: Scalar, text: fmt.Sprint(v), raw: fmt.Sprint(v)}
	case []string:
		n := open(Array, "[", "]")
		n.list.oneLine = true
		for i, s := range v {
			n.Insert(i, s)
		}
		return n
	case []any:
		n := open(Array, "[", "]")
		n.Insert(0, v...)
		return n
	case Fields:
		n := open(Object, "{", "}")
		for _, f := range v {
			n.Set(f.Key, f.Value)
		}
		return n
	case *Node:
		if v.kind != Object && v.kind != Array {
			return &Node{doc: d, kind: v.kind, text: v.text, raw: v.raw}
		}
		n := open(Array, "[", "]")
		if v.kind == Object {
			n = open(Object, "{", "}")
		}
		for i, m := range v.members {
			n.insert(i, m.key, m.value)
		}
		return n
	}
	panic(fmt.Sprintf("confdoc: cannot write a %T", value))
}

// indentOf returns the indent of the line on which space ends, if it starts one.
func indentOf(space string) (indent string, ownLine bool) {
	i := strings.LastIndexAny(space, "\r\n")
	return leadingSpace(space[i+1:]), i >= 0
}

func blank(space string) bool { return strings.TrimSpace(space) == "" }

func (l *list) insert(d *Doc, at int, it *item) {
	switch {
	case l.section:
		d.startLine(l, at)
		it.after = d.newline
		if at > 0 {
			it.before, _ = indentOf(l.items[at-1].before)
		}
	case len(l.items) == 0:
		l.insertFirst(d, it)
	default:
		// Lay it out like the item that follows, or else like the last.
		like := l.items[min(at, len(l.items)-1)]
		indent, ownLine := indentOf(like.before)
		switch {
		case ownLine || at > 0 && l.items[at-1].remark != "":
			it.before = d.newline + indent
		case at == 0 && blank(like.before):
			it.before, like.before = like.before, " "
		default:
			it.before = " "
		}
	}
	l.items = slices.Insert(l.items, at, it)
}

func (l *list) insertFirst(d *Doc, it *item) {
	if l.open == "" { // the root of an empty JSON file
		if strings.Trim(d.head, "\uFEFF") != "" && !strings.HasSuffix(d.head, "\n") {
			d.head += d.newline
		}
		l.open, l.close, d.tail = "{", "}", d.newline
	}
	switch {
	case !blank(l.tail):
		it.before = " "
	case !d.toml && !l.oneLine:
		it.before, l.tail = d.newline+l.indent+d.indent, d.newline+l.indent
	case l.open == "{":
		it.before, l.tail = " ", " "
	}
}

func (l *list) remove(d *Doc, it *item) {
	at := slices.Index(l.items, it)
	l.items = slices.Delete(l.items, at, at+1)
	next := &l.tail
	if at < len(l.items) {
		next = &l.items[at].before
	}
	comments := it.before + it.after + it.remark
	_, nextOnOwnLine := indentOf(*next)
	switch {
	case l.section && blank(it.after):
		*next = strings.TrimRight(it.before, " \t") + *next
	case l.section:
		*next = it.before + strings.TrimLeft(it.after, " \t") + *next
	case !blank(comments):
		*next = strings.TrimRight(comments, " \t\r\n") + d.onNewLine(*next)
	case at < len(l.items) && blank(*next) && !nextOnOwnLine:
		*next = it.before
	}
	if at > 0 && l.items[at-1].remark != "" {
		*next = d.onNewLine(*next)
	}
	if len(l.items) == 0 && !l.section {
		if l.trailingComma = false; blank(l.tail) {
			l.tail = ""
		}
	}
}

// onNewLine keeps text out of a comment that runs to the end of its line.
func (d *Doc) onNewLine(text string) string {
	if strings.HasPrefix(text, "\n") || strings.HasPrefix(text, "\r") {
		return text
	}
	return d.newline + text
}

// startLine ends the line before item at of a section, if the file ended without doing so.
func (d *Doc) startLine(l *list, at int) {
	previous := &l.open
	if at > 0 {
		previous = &l.items[at-1].after
	}
	if (at > 0 || l.open != "") && !strings.HasSuffix(*previous, "\n") {
		*previous += d.newline
	}
}

// addSection gives a table a [header], after the last one of its nearest relatives.
func (d *Doc) addSection(table *Node) {
	at := len(d.sections)
	for depth := len(table.path) - 1; depth > 0; depth-- {
		if i := d.lastSection(d.Root.Get(table.path[:depth]...)); i > 0 {
			at = i + 1
			break
		}
	}
	previous := d.sections[at-1]
	d.startLine(previous, len(previous.items))
	if at == len(d.sections) && !blank(d.tail) { // closing comments stay with what they followed
		previous.tail += strings.TrimSuffix(d.tail, d.newline) + d.newline
		d.tail = ""
	}
	table.list = &list{section: true, open: "[" + tomlPath(table.path) + "]" + d.newline}
	if len(previous.append(nil)) > 0 {
		table.list.open = d.newline + table.list.open
	}
	d.sections = slices.Insert(d.sections, at, table.list)
}

func (d *Doc) lastSection(n *Node) int {
	if n == nil {
		return -1
	}
	last := slices.Index(d.sections, n.list)
	for _, m := range n.members {
		if m.item == nil {
			last = max(last, d.lastSection(m.value))
		}
	}
	return last
}

func (d *Doc) removeSection(l *list) {
	at := slices.Index(d.sections, l)
	above, _, after := splitHeader(l.open)
	if comments := above + after + l.tail; !blank(comments) {
		if blank(after) {
			comments = strings.TrimRight(above, " \t") + l.tail
		}
		d.sections[at-1].tail += comments
	}
	d.sections = slices.Delete(d.sections, at, at+1)
}

// splitHeader cuts a section's opening into the header and what stands around it.
func splitHeader(open string) (above, header, after string) {
	p := parser{doc: &Doc{toml: true}, src: open}
	above = p.space()
	p.pos += len(p.rest()) - len(strings.TrimLeft(p.rest(), "["))
	_, _ = p.dottedKey() // it has been parsed before
	after = strings.TrimLeft(p.rest(), "]")
	return above, open[len(above) : len(open)-len(after)], after
}
