package shell

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// This file finds what Bash may read otherwise than the parser does, and so run unseen.

// carriageReturn stands in for one, which the parser takes for a space and Bash for a letter.
const carriageReturn = "␍"

// hasUnclearHeredoc reports whether a shell could end one of a script's here-documents elsewhere.
func hasUnclearHeredoc(file *syntax.File, text string) bool {
	if !strings.Contains(text, "<<") {
		return false
	}
	opening := strings.IndexAny(text, "(`")
	budget := maxNest * len(text) // one within another is read again
	for node := range syntax.Preorder(file) {
		r, ok := node.(*syntax.Redirect)
		if !ok || r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
			continue
		}
		if budget -= int(r.End().Offset() - r.Pos().Offset()); budget < 0 || !endsPlainly(r, text, uint(opening) < r.Pos().Offset()) {
			return true
		}
	}
	return false
}

func hasSubstitution(text string) bool { return containsAny(text, "$(", "`", "${ ", "${|") }

// noticeReread is for text that Bash may expand again, whatever quotes it stood in.
func (w *walker) noticeReread(text string) {
	if hasSubstitution(text) {
		w.unknown("quoted text that may run as a command", nil, "")
	}
}

// noticeIndex finds "a[$(b)]", which Bash runs once it takes a value for a number or for a variable's name.
func (w *walker) noticeIndex(value string) {
	if !hasSubstitution(value) {
		return
	}
	for at := 0; ; at++ {
		i := strings.IndexByte(value[at:], '[')
		if i < 0 {
			return
		}
		at += i
		if last, _ := utf8.DecodeLastRuneInString(value[:at]); last == '_' || unicode.IsLetter(last) || unicode.IsDigit(last) {
			// Quotes and further brackets can keep an index open, so only a plain one is passed over.
			if end := strings.IndexAny(value[at+1:], "][$`'\"\\"); end >= 0 && value[at+1+end] != ']' {
				w.noticeReread(value[at:max(at, strings.LastIndexByte(value, ']'))])
				return
			}
		}
	}
}

// endsPlainly reports whether a here-document has a plain word for a delimiter, ends at a
// line that holds only that word, and has no earlier line that a shell could take for it.
func endsPlainly(r *syntax.Redirect, text string, maySubstitute bool) bool {
	word := strings.Trim(text[r.Word.Pos().Offset():r.Word.End().Offset()], `'"\`)
	if word == "" || strings.ContainsAny(word, "'\"\\$`\n\t") || !r.ClosePos.IsValid() {
		return false
	}
	end := int(r.ClosePos.Offset())
	lineStart := strings.LastIndexByte(text[:end], '\n') + 1
	if line, _, _ := strings.Cut(text[lineStart:], "\n"); strings.TrimLeft(line, "\t") != word {
		return false
	}
	if r.Hdoc == nil {
		return true
	}
	body := text[strings.LastIndexByte(strings.TrimRight(text[:r.Hdoc.Pos().Offset()], "\\\n\t"), '\n')+1 : lineStart]
	for line := range strings.Lines(body + strings.ReplaceAll(body, "\\\n", "")) {
		rest, opens := strings.CutPrefix(strings.TrimLeft(line, "\t"), word)
		if opens && (strings.Trim(rest, "\n"+carriageReturn) == "" || maySubstitute && strings.ContainsAny(rest, ")`")) {
			return false
		}
	}
	return true
}
