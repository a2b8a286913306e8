package confdoc

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// parser holds what the JSON5 and TOML parsers share: space, comments and bracketed lists.
type parser struct {
	doc    *Doc
	src    string
	pos    int
	depth  int
	values int
	indent string // of the current line
}

func (p *parser) rest() string { return p.src[p.pos:] }

func (p *parser) eat(token string) bool {
	found := strings.HasPrefix(p.rest(), token)
	if found {
		p.pos += len(token)
	}
	return found
}

// expected never quotes the file, which may hold secrets.
func (p *parser) expected(what string) error {
	read := p.src[:p.pos]
	column := utf8.RuneCountInString(read[strings.LastIndexByte(read, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: expected %s", strings.Count(read, "\n")+1, column, what)
}

// until moves to the first of the given bytes, or to the end.
func (p *parser) until(stops string) string {
	text := p.rest()
	if i := strings.IndexAny(text, stops); i >= 0 {
		text = text[:i]
	}
	p.pos += len(text)
	return text
}

// restOfLine skips space and comments up to a line break.
func (p *parser) restOfLine() string {
	start := p.pos
	for {
		r, size := utf8.DecodeRuneInString(p.rest())
		switch {
		case r != '\n' && r != '\r' && unicode.IsSpace(r) || r == '\uFEFF':
			p.pos += size
		case p.doc.toml && r == '#', !p.doc.toml && r == '/' && p.eat("//"):
			p.until("\r\n")
		case !p.doc.toml && strings.HasPrefix(p.rest(), "/*") && strings.Contains(p.rest()[2:], "*/"):
			p.pos += strings.Index(p.rest()[2:], "*/") + 4
		default:
			return p.src[start:p.pos]
		}
	}
}

// space skips space, comments and line breaks.
func (p *parser) space() string {
	start := p.pos
	for p.restOfLine(); p.eat("\n") || p.eat("\r"); {
		p.indent = leadingSpace(p.restOfLine())
	}
	return p.src[start:p.pos]
}

func leadingSpace(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (p *parser) value() (*Node, error) {
	switch p.values++; {
	case p.values > maxValues:
		return nil, p.expected(fmt.Sprintf("at most %d values in a file", maxValues))
	case p.eat("{"):
		return p.bracketed(Object, "{", "}")
	case p.eat("["):
		return p.bracketed(Array, "[", "]")
	case p.doc.toml:
		return p.tomlScalar()
	}
	return p.jsonScalar()
}

func (p *parser) bracketed(kind Kind, open, closing string) (*Node, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, p.expected(fmt.Sprintf("at most %d levels of nesting", maxDepth))
	}
	defer func() { p.depth-- }()
	l := &list{open: open, close: closing, indent: p.indent}
	n := &Node{doc: p.doc, kind: kind, list: l}
	for before := p.space(); ; before = p.space() {
		if p.eat(closing) {
			l.tail, l.trailingComma = before, len(l.items) > 0
			return n, nil
		}
		it, err := p.item(n, before)
		if err != nil {
			return nil, err
		}
		remark := p.restOfLine()
		below := p.space()
		if p.eat(closing) {
			it.remark, l.tail = remark, below
			if below == "" {
				it.remark, l.tail = "", remark
			}
			return n, nil
		}
		if !p.eat(",") {
			return nil, p.expected("a comma or " + closing)
		}
		it.after = remark + below
		start := p.pos
		if it.remark = p.restOfLine(); !strings.HasPrefix(p.rest(), "\n") && !strings.HasPrefix(p.rest(), "\r") {
			it.remark, p.pos = "", start // it belongs to what follows on this line
		}
	}
}

// item parses one member or element of n.
func (p *parser) item(n *Node, before string) (*item, error) {
	it, start := &item{before: before}, p.pos
	var (
		key string
		err error
	)
	parent := n
	if n.kind == Object && p.doc.toml {
		parent, key, err = p.tomlKey(n)
	} else if n.kind == Object {
		key, err = p.jsonKey()
	}
	if err != nil {
		return nil, err
	}
	it.key = p.src[start:p.pos]
	if it.value, err = p.value(); err != nil {
		return nil, err
	}
	n.list.items = append(n.list.items, it)
	parent.members = append(parent.members, member{key, it.value, it})
	return it, nil
}
