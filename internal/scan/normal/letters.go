package normal

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func isLatin(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }

// isInvisible covers controls, format characters, fillers, variation selectors and loose accents.
func isInvisible(r rune) bool {
	switch {
	case r < 0x2000:
		return r < 0xA0 || r == 0xAD || r >= 0x300 && r <= 0x36F || r == 0x61C || r == 0x115F || r == 0x1160 || r == 0x180E
	case r < 0x2070:
		return r >= 0x200B && r <= 0x200F || r >= 0x202A && r <= 0x202E || r >= 0x2060
	}
	return r == 0x3164 || r >= 0xFE00 && r <= 0xFE0F || r == 0xFEFF || r == 0xFFA0 || r >= 0xFFF9 && r <= 0xFFFB || r >= 0x1D173 && r <= 0x1D17A
}

// isTypographic is true of the invisible characters that honest Latin words hold: accents, soft hyphens and the NULs of UTF-16.
func isTypographic(r rune) bool { return r < 0x34F }

// appendPlainForm appends r, as ASCII if it is only a styled form of that: full-width, bold, circled, curly.
func appendPlainForm(out []byte, r rune) []byte {
	switch {
	case r > 0xA0 && r < 0x2000 && r != '«' && r != '»', r >= 0x2500 && r < 0x3000, r > 0x3000 && r < 0xFB00 && r != '「' && r != '」':
		return utf8.AppendRune(out, r)
	case r == '‘', r == '’':
		return append(out, '\'')
	case r == '“', r == '”', r == '„', r == '«', r == '»', r == '「', r == '」':
		return append(out, '"')
	case r >= '🅐' && r <= '🅩':
		return append(out, byte(r-'🅐'+'A'))
	case r >= '🅰' && r <= '🆉':
		return append(out, byte(r-'🅰'+'A'))
	}
	start := len(out)
	out = utf8.AppendRune(out, r)
	plain := norm.NFKD.Properties(out[start:]).Decomposition()
	if len(plain) == 0 || plain[0] >= utf8.RuneSelf || plain[len(plain)-1] >= utf8.RuneSelf {
		return out
	}
	return append(out[:start], plain...)
}

// Skeleton returns a string that is equal for names that a reader could confuse.
func Skeleton(name string) string {
	var t Text
	t.Set(norm.NFKD.String(name))
	letters := strings.Map(func(r rune) rune {
		if latin := lookAlike(r); latin != 0 {
			r = rune(latin)
		}
		switch r = unicode.ToLower(r); {
		case r == '0':
			return 'o'
		case r == '1', r == 'i', r == 'ı', r == '|':
			return 'l'
		case unicode.IsLetter(r), unicode.IsDigit(r):
			return r
		}
		return -1
	}, string(t.Bytes))
	return strings.ReplaceAll(strings.ReplaceAll(letters, "rn", "m"), "vv", "w")
}

// lookAlike returns the Latin letter that r can pass for, or 0.
func lookAlike(r rune) byte {
	switch r {
	case 'а', 'α', 'ɑ', 'ᴀ':
		return 'a'
	case 'ʙ':
		return 'b'
	case 'с', 'ϲ', 'ᴄ':
		return 'c'
	case 'ԁ', 'ᴅ':
		return 'd'
	case 'е', 'ᴇ', 'ε':
		return 'e'
	case 'ꜰ':
		return 'f'
	case 'ɡ', 'ɢ', 'ց':
		return 'g'
	case 'һ', 'հ', 'ʜ':
		return 'h'
	case 'і', 'ι', 'ɩ', 'ɪ':
		return 'i'
	case 'ј', 'ϳ', 'ᴊ':
		return 'j'
	case 'κ', 'ᴋ', 'к':
		return 'k'
	case 'ӏ', 'ʟ':
		return 'l'
	case 'ᴍ', 'м':
		return 'm'
	case 'ո', 'ɴ', 'η':
		return 'n'
	case 'о', 'ο', 'օ', 'ᴏ', 'σ':
		return 'o'
	case 'р', 'ρ', 'ᴘ':
		return 'p'
	case 'ԛ':
		return 'q'
	case 'ʀ', 'г':
		return 'r'
	case 'ѕ', 'ꜱ':
		return 's'
	case 'ᴛ', 'τ', 'т':
		return 't'
	case 'υ', 'ս', 'ᴜ':
		return 'u'
	case 'ν', 'ѵ', 'ᴠ':
		return 'v'
	case 'ԝ', 'ѡ', 'ᴡ', 'ω':
		return 'w'
	case 'х', 'χ':
		return 'x'
	case 'у', 'ү', 'γ', 'ʏ':
		return 'y'
	case 'ᴢ':
		return 'z'
	case 'А', 'Α':
		return 'A'
	case 'В', 'Β':
		return 'B'
	case 'С', 'Ϲ':
		return 'C'
	case 'Е', 'Ε':
		return 'E'
	case 'Ԍ':
		return 'G'
	case 'Н', 'Η':
		return 'H'
	case 'І', 'Ι', 'Ӏ':
		return 'I'
	case 'Ј':
		return 'J'
	case 'К', 'Κ':
		return 'K'
	case 'М', 'Μ':
		return 'M'
	case 'Ν':
		return 'N'
	case 'О', 'Ο':
		return 'O'
	case 'Р', 'Ρ':
		return 'P'
	case 'Ѕ':
		return 'S'
	case 'Т', 'Τ':
		return 'T'
	case 'Х', 'Χ':
		return 'X'
	case 'У', 'Υ', 'Ү':
		return 'Y'
	case 'Ζ':
		return 'Z'
	}
	return 0
}
