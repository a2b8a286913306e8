package flow

import (
	"encoding/json/jsontext"
	"strconv"
	"strings"
)

const (
	maxLine  = 400       // of a record that is laid out in lines
	maxLines = 128 << 10 // bytes of such records in one result; the rest is prose
)

func appendString(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // it mends invalid UTF-8, and only then reports it
	return out
}

// fromPython rewrites Python's repr of lists and dicts as JSON. Both escape their strings,
// so no value can forge a field. Anything else gives text that is not valid JSON.
func fromPython(text string) string {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		if strings.IndexByte("[]{}:, \t\r\n", text[i]) >= 0 {
			out = append(out, text[i])
			i++
			continue
		}
		value := text[i : i+pythonValue(text[i:])]
		switch i += len(value); {
		case value == "":
			return "?"
		case value[0] == '\'' || value[0] == '"':
			out = appendString(out, unescape(value[1:len(value)-1], value[0]))
		case value == "None" || value == "True" || value == "False":
			out = append(out, "null"...)
		case isFigure(value) || value[len(value)-1] == ')' || value[len(value)-1] == '>': // a date or an enum
			out = appendString(out, value)
		default:
			return "?"
		}
	}
	return string(out)
}

// pythonValue returns the length of the string, number or constructor that opens a text, or 0.
func pythonValue(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote && depth == 0:
			return i + 1
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == '(' || c == '<':
			depth++
		case c == ')' || c == '>':
			depth--
		case depth == 0 && strings.IndexByte("]}:, ", c) >= 0:
			return i
		}
	}
	return 0
}

func unescape(s string, quote byte) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var plain strings.Builder
	for s != "" {
		r, _, rest, err := strconv.UnquoteChar(s, quote)
		if err != nil {
			r, rest = rune(s[0]), s[1:]
		}
		plain.WriteRune(r)
		s = rest
	}
	return plain.String()
}

// lineReader turns records that are laid out for people into JSON.
type lineReader struct {
	out     []byte
	open    []level  // the objects that are still open
	columns []string // of the table that is being read
	stopped bool     // by free text
}

type level struct {
	indent   int
	name     string // of the member that holds it
	firstKey string
}

// fromLines rewrites the records with which a text opens as JSON, and returns the rest. It reads
// "key: value" lines, plain YAML, Markdown tables and lines such as "Plan (id: 7)". Nothing in
// these is escaped, so all that follows a field of free text may be that text, and is left.
func fromLines(text string) (records, rest string) {
	var r lineReader
	rest = text
	for rest != "" && len(text)-len(rest) < maxLines {
		line, after, found := strings.Cut(rest[:min(len(rest), maxLine)], "\n")
		if !found && len(rest) > maxLine || !r.line(strings.TrimRight(line, " \t\r")) || r.stopped {
			break
		}
		rest = rest[min(len(rest), maxLine)-len(after):]
	}
	r.closeTo(0)
	return string(r.out), rest
}

func (r *lineReader) line(line string) bool {
	body := strings.TrimLeft(line, " \t")
	isRule := body != "" && strings.Trim(body, "-=|: ") == ""
	if !isRule && !strings.HasPrefix(body, "|") {
		r.columns = nil // the next table has its own
	}
	if isRule || body == "" {
		r.closeTo(0)
		return true
	}
	if body[0] == '|' {
		return r.row(strings.Split(strings.Trim(body, "|"), "|"))
	}
	body, isItem := cutBullet(body)
	indent := len(line) - len(body)
	if body == "" {
		return false
	}
	if isItem {
		r.closeTo(indent)
	}
	if key, value, ok := cutField(body); ok {
		r.member(indent, key, value)
		return true
	}
	if isItem && len(r.open) > 0 && r.open[len(r.open)-1].name != "" && !strings.HasSuffix(body, ")") {
		r.member(indent, "value", body)
		return true
	}
	if r.inline(indent, body) {
		return true
	}
	if len(body) > maxName {
		return false
	}
	if isItem { // its fields may follow
		r.member(indent, "name", body)
	}
	isHeading := len(r.out) == 0 && (body[0] == '#' || body[len(body)-1] == ':')
	return isItem || isHeading
}

func cutBullet(line string) (string, bool) {
	mark, rest, _ := strings.Cut(line, " ")
	if number := strings.TrimSuffix(mark, "."); rest == "" || mark != "-" && mark != "*" && mark != "•" && (number == mark || !isFigure(number)) {
		return line, false
	}
	return strings.TrimPrefix(strings.TrimLeft(rest, " "), "[ ] "), true
}

func cutField(text string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(text, ":")
	key, value = strings.Trim(key, "* "), strings.TrimPrefix(value, "**")
	return key, value, ok && key != "" && isLetter(key[0]) && (value == "" || value[0] == ' ') && strings.Count(key, " ") < 3 &&
		all(key, func(c byte) bool { return isAlnum(c) || c == ' ' || c == '_' || c == '-' })
}

func (r *lineReader) row(cells []string) bool {
	if r.columns == nil {
		r.columns = cells
		return true
	}
	if len(cells) != len(r.columns) {
		return false
	}
	r.closeTo(0)
	for i, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			r.member(0, strings.Trim(r.columns[i], "* "), cell)
		}
	}
	r.closeTo(0)
	return true
}

// inline reads "Kim <kim@corp.example>", "Plan (id: 7, size: 3)" or "#7 Plan". The brackets are
// the line's last, which no name can forge.
func (r *lineReader) inline(indent int, line string) bool {
	var fields []string
	var name string
	switch {
	case len(line) > 1 && line[0] == '#' && isDigit(line[1]):
		id, title, _ := strings.Cut(line[1:], " ")
		name, fields = title, []string{"id: " + strings.TrimSuffix(id, ":")}
	case line[len(line)-1] == '>' && strings.Contains(line, " <"):
		before, address, _ := strings.CutLast(line[:len(line)-1], " <")
		name, fields = before, []string{"email: " + address}
	case strings.Contains(line, ": ") && strings.Contains(line, " ("):
		before, bracket, _ := strings.CutLast(line, " (")
		inside, after, closed := strings.Cut(bracket, ")")
		if !closed || !strings.Contains(inside, ": ") || strings.Contains(after, ")") {
			return false
		}
		name, fields = before, strings.Split(inside, ", ")
	default:
		return false
	}
	r.closeTo(indent)
	r.member(indent, "name", name)
	for _, field := range fields {
		if key, value, ok := cutField(field); ok {
			r.member(indent, key, value)
		}
	}
	return true
}

// member adds a field to the object at an indent. One without a value holds what is indented below it.
func (r *lineReader) member(indent int, key, value string) {
	value = strings.Trim(value, " \t*`'\"")
	if kind := roleOf(key); r.stopped || kind&roleText != 0 && kind&roleTitle == 0 || len(r.open) > maxNesting {
		r.stopped = true
		return
	}
	r.closeTo(indent + 1)
	if n := len(r.open); n > 0 && r.open[n-1].indent == indent && r.open[n-1].firstKey == key {
		r.closeTo(indent)
	}
	switch n := len(r.open); {
	case n > 0 && (r.open[n-1].indent == indent || r.open[n-1].name == ""):
		r.out = append(r.out, ',')
		r.open[n-1].name = ""
	case n > 0:
		r.out = append(appendString(append(r.out, ','), r.open[n-1].name), ':')
		fallthrough
	default:
		r.out, r.open = append(r.out, '{'), append(r.open, level{indent: indent, firstKey: key})
	}
	if value == "" {
		r.open[len(r.open)-1].name = key
	}
	r.out = appendString(append(appendString(r.out, key), ':'), value)
}

// closeTo ends the objects at an indent or deeper.
func (r *lineReader) closeTo(indent int) {
	for n := len(r.open); n > 0 && r.open[n-1].indent >= indent; n-- {
		r.out, r.open = append(r.out, '}'), r.open[:n-1]
	}
}
