package flow

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

// findAddresses calls found for each address in prose. It reads the text once, and looks
// closer only at the dots, colons and long numbers that an address must have.
func findAddresses(text string, found func(spot)) {
	done := 0 // all before it has been looked at
	for i := 1; i < len(text)-2; i++ {
		if i = nextMark(text, i); i >= len(text)-2 {
			break
		}
		c, next := text[i], text[i+1]
		switch {
		case c == '.' && next > '/':
			done = readDotted(text, done, i, found)
		case c == ':' && next == '/' && text[i+2] == '/':
			done = readURL(text, done, i, found)
		case isDigit(c) && (text[i-1] == '+' || i >= 2 && startsIBAN(text[i-2:])):
			done = readAccount(text, i, found)
		case c == '0' && next == 'x':
			done = readWallet(text, i, found)
		default:
			continue
		}
		i = max(i, done-1)
	}
	if strings.HasPrefix(text, "0x") {
		readWallet(text, 0, found)
	}
}

// nextMark returns the index of the next byte among "./0123456789:", testing eight at a time.
func nextMark(text string, i int) int {
	const ones = 0x0101010101010101
	for ; i+8 <= len(text); i += 8 {
		x := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
		low := x & (ones * 0x7f)
		if marks := (low + ones*(0x80-'.')) &^ (low + ones*(0x7f-':')) &^ x & (ones * 0x80); marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	for i < len(text) && text[i]-'.' > ':'-'.' {
		i++
	}
	return i
}

// joins reports whether a character outside ASCII continues a word. Chinese and Japanese put
// no space around an address, while a look-alike or invisible letter must stay part of it.
func joins(r rune) bool {
	return r < 0x2e80 && (unicode.IsLetter(r) || unicode.IsMark(r)) || unicode.Is(unicode.Cf, r)
}

// A byteSet holds the ASCII characters that continue some kind of word.
type byteSet [256]bool

func setOf(has func(byte) bool) *byteSet {
	var set byteSet
	for c := range byte(utf8.RuneSelf) {
		set[c] = has(c)
	}
	return &set
}

var (
	inMail = setOf(func(c byte) bool { return isNameByte(c) || c == '@' || c == '+' || c == '%' || c == '\'' })
	inLink = setOf(func(c byte) bool { return c > ' ' && strings.IndexByte("\"<>`\\|()[]{}", c) < 0 })
)

func wordStart(text string, floor, i int, ascii *byteSet) int {
	for i > floor {
		if ascii[text[i-1]] {
			i--
		} else if r, size := utf8.DecodeLastRuneInString(text[floor:i]); r >= utf8.RuneSelf && joins(r) {
			i -= size
		} else {
			break
		}
	}
	return i
}

func wordEnd(text string, i int, ascii *byteSet) int {
	for i < len(text) {
		if ascii[text[i]] {
			i++
		} else if r, size := utf8.DecodeRuneInString(text[i:]); r >= utf8.RuneSelf && joins(r) {
			i += size
		} else {
			break
		}
	}
	return i
}

// readDotted reads the word around a dot as a mail address or a link without a scheme.
func readDotted(text string, floor, dot int, found func(spot)) int {
	start, end := wordStart(text, floor, dot, inMail), wordEnd(text, dot, inMail)
	if !hasMore(text[end:]) && !hasTellingPart(text[start:end]) {
		return end
	}
	if end, ok := endOfCall(text, floor, dot); ok {
		return end
	}
	if strings.HasPrefix(text[end:], "://") { // "see.https://..."
		return readURL(text, floor, end, found)
	}
	for start < dot && strings.IndexByte("'._-+@%", text[start]) >= 0 {
		start++
	}
	word := strings.TrimRight(strings.TrimSuffix(text[start:end], "'s"), "'._-")
	if strings.HasPrefix(word, "git@") && strings.HasPrefix(text[end:], ":") {
		end = linkEnd(text, end)
		if l, ok := parseRemote(strings.TrimRight(text[start:end], ".,;")); ok {
			found(spot{kind: URL, link: l})
		}
		return end
	}
	if strings.Contains(word, "@") {
		if isMail(word) {
			found(spot{kind: Mail, text: lower(word)})
		}
		return end
	}
	if i := strings.LastIndex(word, ".."); i >= 0 { // "look...evil.example"
		start, word = start+i+2, word[i+2:]
	}
	if i := max(strings.LastIndexByte(word, '\''), strings.LastIndexByte(word, '+'), strings.LastIndexByte(word, '%')); i >= 0 {
		start, word = start+i+1, word[i+1:]
	}
	if i := strings.LastIndexByte(word, '.'); i > 0 && strings.Contains(word[:i], ".") && looksLikeLink(word[:i]) && opensSentence(word[i+1:]) {
		word, end = word[:i], start+i // "see www.corp.example.Then"
	}
	// The word and the two bytes after it are enough to tell, which keeps the pass linear.
	if after := start + len(word); after == end && hasMore(text[end:]) {
		word = text[start : end+2]
	}
	if !looksLikeLink(word) {
		return end
	}
	if end < len(text) && strings.IndexByte("/?:#", text[end]) >= 0 {
		end = linkEnd(text, end)
		word = text[start:end]
	}
	foundLink(word, found)
	return end
}

// hasMore reports whether a path, a query or a port may follow a host.
func hasMore(after string) bool {
	return len(after) > 1 && after[1] > ' ' && (after[0] == '/' || after[0] == '?' || after[0] == ':')
}

// hasTellingPart is false of most dotted words in code: an address has an @, a "www" or a domain's ending.
func hasTellingPart(word string) bool {
	label := -1
	for i := 0; i <= len(word); i++ {
		if i < len(word) && (isAlnum(word[i]) || word[i] >= utf8.RuneSelf) {
			continue
		}
		if label >= 0 && label < i && isTLD(word[label:i], false) {
			return true
		}
		if label = -1; i < len(word) && word[i] == '.' {
			label = i + 1
		}
		if i < len(word) && word[i] == '@' || i >= 3 && word[i-1]|0x20 == 'w' && strings.EqualFold(word[i-3:i], "www") {
			return true
		}
	}
	return false
}

// endOfCall passes over the "a.b.c(" that source code is full of.
func endOfCall(text string, floor, dot int) (int, bool) {
	start, end := dot, dot
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	if end == len(text) || text[end] != '(' {
		return 0, false
	}
	for start > floor && isNameByte(text[start-1]) {
		start--
	}
	word := text[start:end]
	return end, (start == 0 || text[start-1] != '@') && !strings.HasPrefix(word, "www.") && !strings.HasSuffix(word, ".com")
}

func opensSentence(word string) bool {
	return len(word) > 1 && isUpper(word[0]) && !isUpper(word[1]) && !isTLD(word, true)
}

// readURL reads the URL whose "://" is at colon.
func readURL(text string, floor, colon int, found func(spot)) int {
	start := colon
	for start > floor && isLetter(text[start-1]) {
		start--
	}
	end := linkEnd(text, colon+3)
	// A client may read on where a person sees the host end, and arrive at another host.
	if host := text[colon+3 : end]; !strings.ContainsAny(host, "/?#") {
		tail := text[end:min(len(text), end+256)]
		if stop := strings.IndexAny(tail, " \t\r\n/?#<>\"]\\"); stop >= 0 {
			tail = tail[:stop]
		}
		if tail = strings.TrimRight(tail, ".,;:!)'*`。"); extendsHost(tail) {
			found(spot{kind: Opaque, text: text[start : end+len(tail)]})
			return end + len(tail)
		}
	}
	if scheme := lower(text[start:colon]); scheme != "" && scheme != "file" && end > colon+3 {
		foundLink(text[start:end], found)
	}
	return max(end, colon+3)
}

func extendsHost(tail string) bool {
	afterMark := false
	for _, r := range tail {
		if afterMark && unicode.In(r, unicode.Latin, unicode.Digit) {
			return true
		}
		afterMark = strings.ContainsRune("@.。．｡", r)
	}
	return false
}

func foundLink(text string, found func(spot)) {
	text = strings.TrimRight(text, ".,;:!?'*_~$")
	if strings.Contains(text, "&amp;") {
		text = strings.ReplaceAll(text, "&amp;", "&")
	}
	if !strings.HasSuffix(text, "//") {
		found(linkSpot(text))
	}
}

// linkEnd finds where a link ends, keeping the brackets that it opens itself.
func linkEnd(text string, i int) int {
	open := 0
	for {
		i = wordEnd(text, i, inLink)
		switch {
		case i == len(text) || strings.HasPrefix(text[i:], "]("):
			return i
		case text[i] == '(' || text[i] == '[':
			open++
		case open > 0 && (text[i] == ')' || text[i] == ']'):
			open--
		default:
			return i
		}
		i++
	}
}

// readAccount reads the phone number or IBAN whose first digit is at i.
func readAccount(text string, i int, found func(spot)) int {
	start, ok := i-2, func(c byte) bool { return isDigit(c) || isUpper(c) }
	if text[i-1] == '+' {
		start, ok = i-1, isDigit
	}
	if start > 0 && isAlnum(text[start-1]) {
		return i + 1
	}
	end := i
	for j := i; j < min(len(text), start+48); j++ {
		if ok(text[j]) {
			if j+1 == len(text) || !isAlnum(text[j+1]) {
				end = j + 1
			}
			continue
		}
		// Only an IBAN in groups of four goes on after a space.
		if strings.IndexByte(" -()", text[j]) < 0 || text[start] != '+' && (j-start)%5 != 4 {
			break
		}
	}
	if s, isAccount := account(text[start:end]); isAccount {
		found(s)
		return end
	}
	return i + 1
}

func readWallet(text string, i int, found func(spot)) int {
	end := i + 2
	for end < len(text) && isHex(text[end]) {
		end++
	}
	if s, ok := account(text[i:end]); ok {
		found(s)
	}
	return end
}
