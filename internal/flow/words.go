package flow

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lexicon gives each word the union of the traits under which it is listed.
type lexicon[T ~uint32] map[string]T

func newLexicon[T ~uint32](lists map[T]string) lexicon[T] {
	l := lexicon[T]{}
	for trait, list := range lists {
		for word := range strings.FieldsSeq(list) {
			l[word] |= trait
		}
	}
	return l
}

// of returns the traits of a lower-case word or of its singular.
func (l lexicon[T]) of(word string) T {
	if t, ok := l[word]; ok || !strings.HasSuffix(word, "s") {
		return t
	}
	if t, ok := l[word[:len(word)-1]]; ok {
		return t
	}
	return l[singular(word)]
}

// ofAll returns the union of the words' traits.
func (l lexicon[T]) ofAll(words []string) T {
	var all T
	for _, w := range words {
		all |= l.of(w)
	}
	return all
}

// wordList is a short list of words with a space before and after each.
type wordList string

func (l wordList) has(word string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(string(l), " "+word+" ")
}

func (l wordList) hasAny(words []string) bool { return slices.ContainsFunc(words, l.has) }

const stopWords wordList = " a about after again all also am an and any are as at be been before both but by can could" +
	" did do does each for from had has have he hello her here hey hi him his how i if in into is it its just let me" +
	" more most my new no not now of off ok on one only or other our out over please she should so some than thank" +
	" thanks that the their them then there these they this those to too up us very was we were what when where" +
	" which who why will with would yes you your "

func singular(word string) string {
	switch {
	case len(word) <= 3 || !strings.HasSuffix(word, "s") || strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "us"):
		return word
	case strings.HasSuffix(word, "ies"):
		return word[:len(word)-3] + "y"
	case strings.HasSuffix(word, "sses"), strings.HasSuffix(word, "xes"), strings.HasSuffix(word, "ches"), strings.HasSuffix(word, "shes"):
		return word[:len(word)-2]
	}
	return word[:len(word)-1]
}

// stem reduces a word far enough that "meetings", "meeting" and "meet" compare equal.
func stem(word string) string {
	word = singular(word)
	for _, suffix := range [...]string{"ing", "ed", "e"} {
		if root, ok := strings.CutSuffix(word, suffix); ok && len(root) >= 3 {
			return root
		}
	}
	return word
}

// wordsOf yields the lower-case words of a sentence or of an identifier in any style.
func wordsOf(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, afterLower := -1, false
		for i, r := range s {
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r)
			if start >= 0 && (!inWord || afterLower && unicode.IsUpper(r)) {
				if !yield(lower(s[start:i])) {
					return
				}
				start = -1
			}
			if inWord && start < 0 {
				start = i
			}
			afterLower = unicode.IsLower(r)
		}
		if start >= 0 {
			yield(lower(s[start:]))
		}
	}
}

func words(s string) []string { return slices.Collect(wordsOf(s)) }

// spaced returns the words of s with a space before and after each.
func spaced(s string) string { return " " + strings.Join(words(s), " ") + " " }

// lower folds case, but never turns a look-alike such as the Kelvin sign into an ASCII letter.
func lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return strings.Map(func(r rune) rune {
		if l := unicode.ToLower(r); r < utf8.RuneSelf || l >= utf8.RuneSelf {
			return l
		}
		return r
	}, s)
}

func isASCII(s string) bool {
	return all(s, func(c byte) bool { return c < utf8.RuneSelf })
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isHex(c byte) bool    { return isDigit(c) || (c|0x20)-'a' < 6 }

func all(s string, ok func(byte) bool) bool {
	for i := range len(s) {
		if !ok(s[i]) {
			return false
		}
	}
	return true
}

func count(s string, ok func(byte) bool) int {
	n := 0
	for i := range len(s) {
		if ok(s[i]) {
			n++
		}
	}
	return n
}

func isDate(s string) bool { return len(s) >= 10 && s[4] == '-' && s[7] == '-' && isFigure(s) }

// isFigure reports whether s is a number, an amount, a date or a time.
func isFigure(s string) bool {
	return s != "" && isDigit(s[len(s)-1]) && all(s, func(c byte) bool { return isDigit(c) || strings.IndexByte(" .,:/+-$T", c) >= 0 }) ||
		len(s) >= 17 && s[10] == 'T' && s[len(s)-1] == 'Z' && isFigure(s[:len(s)-1])
}
