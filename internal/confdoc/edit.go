package confdoc

import (
	"slices"
	"strings"
)

// Set gives an object's member a value: a string, bool, int, []string, []any,
// Fields, or a *Node of the same format to copy. An existing member keeps its
// place and comments; a new one comes last. It returns the value's node.
func (n *Node) Set(key string, value any) *Node {
	i := n.index(key)
	if i < 0 || n.members[i].item == nil {
		n.Delete(key)
		return n.insert(len(n.members), key, value)
	}
	n.replace(i, value)
	return n.members[i].value
}

// SetAfter is Set, but puts a new member after the one named sibling.
func (n *Node) SetAfter(sibling, key string, value any) *Node {
	if i := n.index(sibling); i >= 0 && n.index(key) < 0 {
		return n.insert(i+1, key, value)
	}
	return n.Set(key, value)
}

// SetAt replaces an array's element.
func (n *Node) SetAt(i int, value any) { n.replace(i, value) }

func (n *Node) replace(i int, value any) {
	m := &n.members[i]
	indent, ownLine := indentOf(m.item.before)
	m.value = n.doc.build(value, indent, ownLine)
	m.item.value = m.value
}

// Insert adds values to an array, before element i.
func (n *Node) Insert(i int, values ...any) {
	for j, value := range values {
		n.insert(i+j, "", value)
	}
}

// Delete removes an object's member. Comments around it stay.
func (n *Node) Delete(key string) {
	for i := n.index(key); i >= 0; i = n.index(key) {
		n.Remove(i)
	}
}

// Remove removes element or member i. Comments around it stay.
func (n *Node) Remove(i int) {
	m := n.members[i]
	n.members = slices.Delete(n.members, i, i+1)
	if m.item != nil {
		n.list.remove(n.doc, m.item)
		return
	}
	for m.value.Len() > 0 {
		m.value.Remove(m.value.Len() - 1)
	}
	if m.value.list != nil && m.value.dotted == "" {
		n.doc.removeSection(m.value.list)
	}
}

// Rename changes a member's key, and keeps its place, value and comments.
func (n *Node) Rename(from, to string) {
	if from == to || n.index(from) < 0 {
		return
	}
	n.Delete(to)
	m := &n.members[n.index(from)]
	if m.item == nil {
		m.key = to
		n.respell(to, m.value)
		return
	}
	m.key, m.item.key = to, n.spell(to, m.item)
	n.Delete(from) // a duplicate that it hid
}

// respell writes the header or dotted keys of a renamed TOML table again.
func (n *Node) respell(key string, table *Node) {
	if table.dotted != "" {
		table.dotted = tomlPath([]string{key}) + "."
		if table.list == n.list {
			table.dotted = n.dotted + table.dotted
		}
	}
	table.path = append(slices.Clone(n.path), key)
	if l := table.list; l != nil && table.dotted == "" {
		above, header, after := splitHeader(l.open)
		brackets := len(header) - len(strings.TrimLeft(header, "["))
		l.open = above + header[:brackets] + tomlPath(table.path) + header[len(header)-brackets:] + after
	}
	for _, m := range table.members {
		switch {
		case table.kind == Array:
			n.respell(key, m.value)
		case m.item == nil:
			table.respell(m.key, m.value)
		case table.dotted != "":
			m.item.key = table.spell(m.key, m.item)
		}
	}
}

func (n *Node) insert(i int, key string, value any) *Node {
	d := n.doc
	fields, isTable := value.(Fields)
	if isTable && n.dotted == "" && n.path != nil {
		table := &Node{doc: d, kind: Object, path: append(slices.Clone(n.path), key)}
		n.members = slices.Insert(n.members, i, member{key: key, value: table})
		for _, f := range fields {
			table.Set(f.Key, f.Value)
		}
		return table
	}
	if n.list == nil {
		d.addSection(n)
	}
	l, it := n.list, &item{}
	at, neighbour := n.position(i)
	if n.kind == Object {
		it.key = n.spell(key, neighbour)
	}
	l.insert(d, at, it)
	n.members = slices.Insert(n.members, i, member{key: key, item: it})
	n.replace(i, value)
	return it.value
}

// position returns where in n's list member i belongs, and an item to take the style from.
func (n *Node) position(i int) (at int, neighbour *item) {
	items := n.list.items
	switch {
	case len(items) == 0:
		return 0, nil
	case i == 0 && n.dotted == "":
		return 0, items[0]
	case i > 0 && n.members[i-1].item != nil:
		return slices.Index(items, n.members[i-1].item) + 1, n.members[i-1].item
	}
	return len(items), items[len(items)-1]
}
