package shell

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// This file finds what Bash may read otherwise than the parser does, and so run unseen.

// carriageReturn stands in for one, which the parser takes for a space and Bash for a letter.
const carriageReturn = "␍"

// ambiguity describes the first such thing in a script, or returns "".
func ambiguity(file *syntax.File, text string) string {
	if hasComputedIndex(text) {
		return "an array index that runs a command"
	}
	if !strings.Contains(text, "<<") {
		return ""
	}
	opening := strings.IndexAny(text, "(`")
	budget := maxNest * len(text) // one within another is read again
	for node := range syntax.Preorder(file) {
		r, ok := node.(*syntax.Redirect)
		if !ok || r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
			continue
		}
		if budget -= int(r.End().Offset() - r.Pos().Offset()); budget < 0 || !endsPlainly(r, text, uint(opening) < r.Pos().Offset()) {
			return "a here-document whose end is unclear"
		}
	}
	return ""
}

// hasComputedIndex finds "a[$(b)]", which Bash runs even from within single quotes once it
// takes the text for a variable's name.
func hasComputedIndex(text string) bool {
	pieces := strings.Split(text, "[$(")
	return slices.ContainsFunc(pieces[:len(pieces)-1], func(before string) bool {
		last, _ := utf8.DecodeLastRuneInString(before)
		return last == '_' || unicode.IsLetter(last) || unicode.IsDigit(last)
	})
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
