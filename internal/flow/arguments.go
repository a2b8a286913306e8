package flow

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"strings"
)

// argument is one string, number or boolean anywhere in a call's arguments.
type argument struct {
	top    string // the name of the argument that holds it
	name   string // the innermost name
	role   role
	value  string
	kind   jsontext.Kind
	inList bool
}

type arguments []argument

// unreadable stands in for arguments that are not valid JSON.
const unreadable = "\x00"

// flatten lists every value. A name given twice is listed twice, since servers differ in which they take.
func flatten(args jsontext.Value) arguments {
	var list arguments
	dec := jsontext.NewDecoder(bytes.NewBuffer(args), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	open := []argument{{}} // the containers, innermost last
	var current argument
	for {
		container, length := dec.StackIndex(dec.StackDepth())
		token, err := dec.ReadToken()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				list = append(list, argument{name: unreadable})
			}
			return list
		}
		outer := open[len(open)-1]
		if container != '{' {
			current = outer
		}
		switch kind := token.Kind(); {
		case kind == '{' || kind == '[':
			open = append(open, current)
		case kind == '}' || kind == ']':
			open = open[:len(open)-1]
		case container == '{' && length%2 == 0:
			current = outer.member(token.String())
			if _, isAddress := typed(current.name); isAddress { // {"ana@corp.example": "writer"}
				list = append(list, argument{top: current.top, role: outer.role, value: current.name, kind: '"'})
			}
		case kind != 'n':
			current.value, current.kind, current.inList = token.String(), kind, container == '['
			list = append(list, current)
		}
	}
}

func (a argument) member(name string) argument {
	m := argument{top: a.top, name: name, role: roleOf(name)}
	if m.top == "" {
		m.top = name
	}
	// {"to": {"id": ...}} names a recipient, but a display name beside an address does not.
	if m.role&(roleID|roleList|roleUser) != 0 {
		m.role |= a.role & roleParty
	}
	if m.role&roleName != 0 && a.role&roleParty != 0 {
		m.role |= roleItem
	}
	return m
}

func (a argument) isText() bool { return a.kind == '"' && strings.TrimSpace(a.value) != "" }

// delivers reports whether an argument asks for a result to be sent somewhere, as "send_to" does.
func (a argument) delivers() bool {
	return a.role&roleParty != 0 && a.isText() && wordList(" send deliver forward notify ").hasAny(words(a.name))
}

func (a argument) isFlag() bool { return a.kind == 't' || a.kind == 'f' }

// onlyPages reports whether they say no more than which part of a listing or a text is wanted.
func (args arguments) onlyPages() bool {
	const paging wordList = " page per_page page_size offset limit count start end max_results head tail "
	return !slices.ContainsFunc(args, func(a argument) bool { return a.kind != '0' || !paging.has(lower(a.name)) })
}

// values returns the text of the arguments with any of these names.
func (args arguments) values(names ...string) []string {
	var found []string
	for _, a := range args {
		if a.isText() && slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, a.name) }) {
			found = append(found, a.value)
		}
	}
	return found
}

func (args arguments) first(names ...string) string {
	if found := args.values(names...); found != nil {
		return found[0]
	}
	return ""
}

// text joins the arguments that satisfy keep, a line for each.
func (args arguments) text(keep func(argument) bool) string {
	var lines []string
	for _, a := range args {
		if a.isText() && keep(a) {
			lines = append(lines, a.value)
		}
	}
	return strings.Join(lines, "\n")
}
