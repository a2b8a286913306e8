package confdoc

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
)

func (p *parser) jsonDocument() (err error) {
	d := p.doc
	d.head += p.space()
	if p.rest() == "" {
		d.Root = &Node{doc: d, kind: Object, list: &list{}} // the first member brings the braces
		return nil
	}
	if !strings.HasPrefix(p.rest(), "{") {
		return p.expected("{")
	}
	if d.Root, err = p.value(); err != nil {
		return err
	}
	if d.tail = p.space(); p.rest() != "" {
		return p.expected("the end of the file")
	}
	if items := d.Root.list.items; len(items) > 0 {
		if indent, ok := indentOf(items[0].before); ok && indent != "" {
			d.indent = indent
		}
	}
	return nil
}

func (p *parser) atQuote() bool {
	return p.rest() != "" && (p.src[p.pos] == '"' || p.src[p.pos] == '\'')
}

// word moves past letters, digits and the given punctuation.
func (p *parser) word(punctuation string) string {
	text := p.rest()
	if i := strings.IndexFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune(punctuation, r)
	}); i >= 0 {
		text = text[:i]
	}
	p.pos += len(text)
	return text
}

func (p *parser) jsonKey() (key string, err error) {
	if p.atQuote() {
		key, err = p.jsonString()
	} else if key = p.word("_$"); key == "" {
		err = p.expected("a key")
	}
	if err != nil {
		return "", err
	}
	if p.space(); !p.eat(":") {
		return "", p.expected("a colon")
	}
	p.space()
	return key, nil
}

var json5Literal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:true|false|null|[+-]?(?:Infinity|NaN|0[xX][[:xdigit:]]+|(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?))$`)
})

func (p *parser) jsonScalar() (*Node, error) {
	start := p.pos
	if p.atQuote() {
		text, err := p.jsonString()
		return &Node{doc: p.doc, kind: String, text: text, raw: p.src[start:p.pos]}, err
	}
	text := p.word("+-.")
	common := text == "true" || text == "false" || text == "null" || text != "" && strings.Trim(text, "0123456789") == ""
	if !common && !json5Literal().MatchString(text) {
		p.pos = start
		return nil, p.expected("a value")
	}
	return &Node{doc: p.doc, kind: Scalar, text: text, raw: text}, nil
}

func (p *parser) jsonString() (string, error) {
	quote := p.src[p.pos : p.pos+1]
	stops := "\"\\\r\n"
	if p.pos++; quote == "'" {
		stops = "'\\\r\n"
	}
	var text strings.Builder
	for {
		plain := p.until(stops)
		if p.eat(quote) {
			if text.Len() == 0 {
				return plain, nil
			}
			return text.String() + plain, nil
		}
		if !p.eat(`\`) || p.rest() == "" {
			return "", p.expected("a closing quote")
		}
		escaped, err := p.escape()
		if err != nil {
			return "", err
		}
		text.WriteString(plain)
		text.WriteString(escaped)
	}
}

// escape decodes what follows a backslash.
func (p *parser) escape() (string, error) {
	switch {
	case p.eat("\r\n"), p.eat("\n"), p.eat("\r"), p.eat("\u2028"), p.eat("\u2029"):
		return "", nil
	case p.eat("x"):
		r, err := p.hex(2)
		return string(r), err
	case p.eat("u"):
		r, err := p.hex(4)
		if start := p.pos; err == nil && utf16.IsSurrogate(r) && p.eat(`\u`) {
			low, _ := p.hex(4) // if it is bad, it is read again and reported then
			if r = utf16.DecodeRune(r, low); r == unicode.ReplacementChar {
				p.pos = start
			}
		}
		return string(r), err
	}
	p.pos++
	if i := strings.IndexByte("bfnrtv0", p.src[p.pos-1]); i >= 0 {
		return "\b\f\n\r\t\v\x00"[i : i+1], nil
	}
	// JSON5 would drop the backslash of "C:\Users", and with it the person's meaning.
	if c := rune(p.src[p.pos-1]); c < unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)) {
		return "", p.expected(`an escape; write a backslash as \\`)
	}
	return p.src[p.pos-1 : p.pos], nil
}

func (p *parser) hex(digits int) (rune, error) {
	if len(p.rest()) >= digits {
		if n, err := strconv.ParseUint(p.rest()[:digits], 16, 16); err == nil {
			p.pos += digits
			return rune(n), nil
		}
	}
	return 0, p.expected(`hexadecimal digits; write a backslash as \\`)
}
