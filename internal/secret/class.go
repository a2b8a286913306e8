package secret

import "strings"

// A class is a set of kinds of byte.
type class uint8

const (
	digit class = 1 << iota
	upper
	lower
	hexLetter
	dash // - and _
	dot
	base64Sign // + and /

	alnum    = digit | upper | lower
	hexDigit = digit | hexLetter
	token    = alnum | dash
	inKey    = token | base64Sign
)

var classes = [256]class{
	'+': base64Sign, '-': dash, '.': dot, '/': base64Sign, '0': digit, '1': digit,
	'2': digit, '3': digit, '4': digit, '5': digit, '6': digit, '7': digit,
	'8': digit, '9': digit, 'A': upper | hexLetter, 'B': upper | hexLetter, 'C': upper | hexLetter, 'D': upper | hexLetter,
	'E': upper | hexLetter, 'F': upper | hexLetter, 'G': upper, 'H': upper, 'I': upper, 'J': upper,
	'K': upper, 'L': upper, 'M': upper, 'N': upper, 'O': upper, 'P': upper,
	'Q': upper, 'R': upper, 'S': upper, 'T': upper, 'U': upper, 'V': upper,
	'W': upper, 'X': upper, 'Y': upper, 'Z': upper, '_': dash, 'a': lower | hexLetter,
	'b': lower | hexLetter, 'c': lower | hexLetter, 'd': lower | hexLetter, 'e': lower | hexLetter, 'f': lower | hexLetter, 'g': lower,
	'h': lower, 'i': lower, 'j': lower, 'k': lower, 'l': lower, 'm': lower,
	'n': lower, 'o': lower, 'p': lower, 'q': lower, 'r': lower, 's': lower,
	't': lower, 'u': lower, 'v': lower, 'w': lower, 'x': lower, 'y': lower,
	'z': lower,
}

// span returns the end of the run of bytes in c that starts at text[at].
func span(text string, at int, c class) int {
	for at < len(text) && classes[text[at]]&c != 0 {
		at++
	}
	return at
}

// spanBack returns the start of the run of bytes in c that ends before text[at].
func spanBack(text string, at int, c class) int {
	for at > 0 && classes[text[at-1]]&c != 0 {
		at--
	}
	return at
}

// looksRandom tells generated keys from words and identifiers: a key changes
// between digits, capitals and small letters all along its length.
func looksRandom(value string) bool {
	changes, previous := 0, class(0)
	for i := range len(value) {
		c := classes[value[i]] & alnum
		if c != 0 && previous != 0 && c != previous && (previous != upper || c != lower) {
			changes++
		}
		previous = c
	}
	return changes >= 2 && changes*9 >= min(len(value), 90)
}

var placeholderMarks = []string{
	"example", "xxxxx", "your_", "your-", "yourkey", "yourtoken", "yourapi", "placeholder", "redacted", "changeme", "change_me",
	"change-me", "dummy", "sample", "_here", "-here", "0000000", "1234567", "abcdefg", "a1b2c3d4", "abc123", "aaaaaa", "****",
	// The start of the payload of the token that every JWT tutorial shows.
	"eyjzdwiioiixmjm0nty3odkw",
}

// isPlaceholder reports whether value is written to be replaced, as in documentation.
func isPlaceholder(value string) bool {
	value = strings.ToLower(value)
	for _, mark := range placeholderMarks {
		if strings.Contains(value, mark) {
			return true
		}
	}
	return false
}
