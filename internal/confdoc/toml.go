package confdoc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// tomlDocument lets the TOML library judge the file, then only finds where its parts lie.
func (p *parser) tomlDocument() error {
	if len(p.src) > maxTOMLSize || strings.Count(p.src, "=")+strings.Count(p.src, "[") > maxTOMLKeys {
		return fmt.Errorf("it is larger than %d MiB or %d keys", maxTOMLSize>>20, maxTOMLKeys)
	}
	if err := toml.Unmarshal([]byte(p.rest()), new(map[string]any)); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := bad.Position()
			return fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
		}
		return err
	}
	d := p.doc
	d.Root = &Node{doc: d, kind: Object, list: &list{section: true}, path: []string{}}
	d.sections = []*list{d.Root.list}
	for table := d.Root; ; {
		start := p.pos
		before := p.space()
		if p.rest() == "" {
			d.tail = before
			return nil
		}
		if p.eat("[") {
			var err error
			if table, err = p.header(); err != nil {
				return err
			}
			p.endOfLine()
			table.list = &list{section: true, open: p.src[start:p.pos]}
			d.sections = append(d.sections, table.list)
			continue
		}
		it, err := p.item(table, before)
		if err != nil {
			return err
		}
		it.after = p.endOfLine()
	}
}

func (p *parser) endOfLine() string {
	start := p.pos
	p.restOfLine()
	p.eat("\r")
	p.eat("\n")
	return p.src[start:p.pos]
}

// header returns the table that a [header] or [[header]] opens.
func (p *parser) header() (*Node, error) {
	inArray := p.eat("[")
	keys, err := p.dottedKey()
	if err != nil {
		return nil, err
	}
	table := p.doc.Root
	for i, key := range keys {
		child := table.Get(key)
		if child == nil {
			child = &Node{doc: p.doc, kind: Object, path: keys[:i+1]}
			table.members = append(table.members, member{key: key, value: child})
		}
		if inArray && i == len(keys)-1 {
			child.kind = Array
			child.members = append(child.members, member{value: &Node{doc: p.doc, kind: Object, path: keys}})
		}
		if table = child; table.kind == Array && table.Len() > 0 {
			table = table.members[table.Len()-1].value
		}
	}
	if !p.eat("]") || inArray && !p.eat("]") {
		return nil, p.expected("]")
	}
	return table, nil
}

func (p *parser) dottedKey() ([]string, error) {
	var keys []string
	for more := true; more; more = p.eat(".") {
		if len(keys) == maxDepth {
			return nil, p.expected(fmt.Sprintf("at most %d levels of nesting", maxDepth))
		}
		if p.restOfLine(); !p.atQuote() {
			keys = append(keys, p.word("_-"))
		} else if key, err := p.tomlScalar(); err == nil {
			keys = append(keys, key.text)
		} else {
			return nil, err
		}
		p.restOfLine()
	}
	return slices.Clip(keys), nil
}

// tomlKey parses up to a value, and returns the table below n that the value belongs to.
func (p *parser) tomlKey(n *Node) (parent *Node, key string, err error) {
	keys, err := p.dottedKey()
	if err != nil {
		return nil, "", err
	}
	if !p.eat("=") {
		return nil, "", p.expected("=")
	}
	p.restOfLine()
	parent = n
	for i, key := range keys[:len(keys)-1] {
		child := parent.Get(key)
		if child == nil {
			child = &Node{doc: p.doc, kind: Object, list: n.list, dotted: tomlPath(keys[:i+1]) + "."}
			parent.members = append(parent.members, member{key: key, value: child})
		}
		parent = child
	}
	return parent, keys[len(keys)-1], nil
}

func (p *parser) tomlScalar() (*Node, error) {
	start := p.pos
	if !p.atQuote() {
		text := strings.TrimRight(p.until(",]}#\r\n"), " \t")
		p.pos = start + len(text)
		return &Node{doc: p.doc, kind: Scalar, text: text, raw: text}, nil
	}
	mark := p.rest()[:1]
	quote := mark
	if triple := strings.Repeat(mark, 3); strings.HasPrefix(p.rest(), triple) {
		quote = triple
	}
	for p.eat(quote); !p.eat(quote); p.pos++ {
		if mark == `"` {
			p.eat(`\`)
		}
		if p.rest() == "" {
			return nil, p.expected("a closing quote")
		}
	}
	if quote != mark && p.eat(mark) { // such a string may end in one or two quotes
		p.eat(mark)
	}
	raw := p.src[start:p.pos]
	var decoded struct{ V string }
	err := toml.Unmarshal([]byte("V = "+raw), &decoded)
	return &Node{doc: p.doc, kind: String, text: decoded.V, raw: raw}, err
}

func tomlPath(keys []string) string {
	written := make([]string, len(keys))
	for i, key := range keys {
		if written[i] = key; key == "" || strings.Trim(key, bareKey+"-") != "" {
			written[i] = quote(key)
		}
	}
	return strings.Join(written, ".")
}
