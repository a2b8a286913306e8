package normal

import (
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxNesting is how many times one character may be escaped, as in &amp;#105; or %2569.
const maxNesting = 4

// decode returns the first character of text, with its escapes taken off.
func decode(text string) (r rune, size int) {
	r, size = utf8.DecodeRuneInString(text)
	for range maxNesting {
		var inner rune
		var n int
		switch r {
		case '\\':
			inner, n = afterBackslash(text[size:])
		case '&':
			inner, n = afterAmpersand(text[size:])
		case '%':
			inner, n = afterPercent(text[size:])
		}
		if n == 0 {
			break
		}
		r, size = inner, size+n
	}
	return r, size
}

func afterBackslash(text string) (rune, int) {
	if text == "" {
		return 0, 0
	}
	switch c := text[0]; c {
	case 'n':
		return '\n', 1
	case 'r':
		return '\r', 1
	case 't':
		return '\t', 1
	case '\\', '"', '\'', '/':
		return rune(c), 1
	case 'x':
		if r, n := number(text[1:], 16, 2); n == 2 {
			return r, 3
		}
	case 'U':
		if r, n := number(text[1:], 16, 8); n == 8 {
			return r, 9
		}
	case 'u':
		return afterBackslashU(text)
	}
	return 0, 0
}

func afterBackslashU(text string) (rune, int) {
	if digits, braced := strings.CutPrefix(text, "u{"); braced {
		if r, n := number(digits, 16, 6); n > 0 && strings.HasPrefix(digits[n:], "}") {
			return r, n + len("u{}")
		}
	}
	r, n := number(text[1:], 16, 4)
	if n < 4 {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		second, _ := strings.CutPrefix(strings.TrimLeft(text[5:], `\`), "u")
		if low, n := number(second, 16, 4); n == 4 && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf16.DecodeRune(r, low), len(text) - len(second) + 4
		}
	}
	return r, 5
}

func afterAmpersand(text string) (rune, int) {
	if digits, numeric := strings.CutPrefix(text, "#"); numeric {
		base := rune(10)
		if digits != "" && digits[0]|0x20 == 'x' {
			base, digits = 16, digits[1:]
		}
		r, n := number(digits, base, 8)
		if n == 0 {
			return 0, 0
		}
		return r, len(text) - len(strings.TrimPrefix(digits[n:], ";"))
	}
	n := 0
	for n < len(text) && n < 32 && isLatin(rune(text[n])) {
		n++
	}
	if n < 2 || n == len(text) || text[n] != ';' {
		return 0, 0
	}
	// The usual names spare a first use the building of the full table.
	switch text[:n] {
	case "amp":
		return '&', n + 1
	case "lt":
		return '<', n + 1
	case "gt":
		return '>', n + 1
	case "quot":
		return '"', n + 1
	case "nbsp":
		return ' ', n + 1
	}
	decoded := html.UnescapeString("&" + text[:n+1])
	if r, size := utf8.DecodeRuneInString(decoded); size == len(decoded) {
		return r, n + 1
	}
	return 0, 0
}

func afterPercent(text string) (rune, int) {
	var encoded [utf8.UTFMax]byte
	for i, at := 0, 0; i < len(encoded); i, at = i+1, at+3 {
		b, n := number(text[at:], 16, 2)
		if n < 2 {
			break
		}
		encoded[i] = byte(b)
		if r, _ := utf8.DecodeRune(encoded[:i+1]); r != utf8.RuneError && (r >= ' ' || r == '\n') {
			return r, at + 2
		}
		if b < utf8.RuneSelf || !strings.HasPrefix(text[at+2:], "%") {
			break
		}
	}
	return 0, 0
}

// number reads up to limit digits, and returns their value and how many there were.
func number(text string, base rune, limit int) (value rune, n int) {
	for ; n < limit && n < len(text); n++ {
		digit := rune(text[n]) - '0'
		if digit > 9 {
			if digit = rune(text[n]|0x20) - 'a' + 10; digit < 10 {
				break
			}
		}
		if digit < 0 || digit >= base {
			break
		}
		value = min(value*base+digit, utf8.MaxRune)
	}
	return value, n
}
