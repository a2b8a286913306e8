package secret

import (
	"slices"
	"strings"
)

// This file finds credentials that have no format of their own, by what stands around them.

// These bound how far one candidate is followed, which keeps Find linear.
const (
	maxValue    = 512
	maxPassword = 96
)

// assignmentMarks may stand between a name and its value.
const assignmentMarks = " \t\"'`\\:="

var secretNames = []string{
	"apikey", "secret", "secretkey", "accesskey", "privatekey", "accountkey", "signingkey", "encryptionkey", "masterkey",
	"accesstoken", "authtoken", "apitoken", "refreshtoken", "bottoken", "sessiontoken", "privatetoken", "bearer",
}

// assignedKey matches a random value around text[at] that is given to a name such as API_KEY.
func assignedKey(text string, at int) (Match, bool) {
	floor := max(at-64, 0)
	start := floor + spanBack(text[floor:], at-floor, inKey|dot)
	lead := text[max(start-64, 0):start]
	name := lead
	for name != "" && strings.IndexByte(assignmentMarks, name[len(name)-1]) >= 0 { // faster than TrimRight, on a hot path
		name = name[:len(name)-1]
	}
	if len(name) == len(lead) || !namesSecret(strings.TrimSuffix(name, " is")) {
		return Match{}, false
	}
	end := span(text[:min(len(text), start+maxValue)], at, inKey|dot)
	value := strings.TrimRight(text[start:end], ".")
	if !strings.ContainsAny(value, "0123456789") || !looksRandom(value) || isPlaceholder(value) {
		return Match{}, false
	}
	end = start + len(value)
	for end < len(text) && text[end] == '=' {
		end++
	}
	return Match{"api-key", start, end}, true
}

// namesSecret reports whether lead ends in the name of a credential. A bare
// "token" is none, since cursors for paging are called that too.
func namesSecret(lead string) bool {
	if lead == "" || strings.IndexByte("yYtTnNrRc", lead[len(lead)-1]) < 0 {
		return false
	}
	if strings.HasSuffix(lead, "--token") {
		return true
	}
	if strings.HasSuffix(lead, "_TOKEN") {
		return !strings.HasSuffix(lead, "PAGE_TOKEN") && !strings.HasSuffix(lead, "NEXT_TOKEN")
	}
	var buffer [24]byte
	letters := buffer[:0]
	for i := max(len(lead)-len(buffer), 0); i < len(lead); i++ {
		if classes[lead[i]]&alnum != 0 {
			letters = append(letters, lead[i]|0x20)
		}
	}
	endsIn := func(name string) bool {
		return len(letters) >= len(name) && string(letters[len(letters)-len(name):]) == name
	}
	return slices.ContainsFunc(secretNames, endsIn) || endsIn("authorizationbasic") || endsIn("authorizationtoken")
}

// appendPasswords finds "password: VALUE" by its rarest letter, w, in the given case.
func appendPasswords(found []Match, text string, w byte) []Match {
	for at := 0; ; {
		i := strings.IndexByte(text[at:], w)
		if i < 0 {
			return found
		}
		at += i + 1
		if at < 5 || !startsWithPass(text[at-5:]) {
			continue
		}
		at = span(text, at, alnum)
		near := text[:min(len(text), at+maxPassword)]
		rest, assigned := strings.CutPrefix(near[at:], " is")
		start := len(near) - len(rest)
		for ; start < len(near) && strings.IndexByte(assignmentMarks, near[start]) >= 0; start++ {
			assigned = assigned || near[start] == ':' || near[start] == '='
		}
		if value := passwordValue(near[start:]); assigned && isPassword(value) {
			found = append(found, Match{"password", start, start + len(value)})
			at = start + len(value)
		}
	}
}

// passwordValue returns the value that text starts with. It gives up at "pass", which
// isPassword refuses anyway, so that a text full of the word is not read over and over.
func passwordValue(text string) string {
	for i := range len(text) {
		switch text[i] {
		case ' ', '\t', '\r', '\n', '"', '\'', '`', '\\', ',', ';':
			return strings.TrimRight(text[:i], ".)")
		case 'p', 'P':
			if startsWithPass(text[i:]) {
				return ""
			}
		}
	}
	return strings.TrimRight(text, ".)")
}

func startsWithPass(text string) bool {
	return len(text) >= 4 && text[0]|0x20 == 'p' && text[1]|0x20 == 'a' && text[2]|0x20 == 's' && text[3]|0x20 == 's'
}

// isPassword tells a password from the code, types and stand-ins that follow the word as often.
func isPassword(value string) bool {
	if len(value) < 8 || strings.ContainsAny(value, "(<[{") || strings.IndexByte("$%/", value[0]) >= 0 {
		return false
	}
	var seen class
	for i := range len(value) {
		if value[i] >= 0x80 {
			return false
		}
		seen |= classes[value[i]]
	}
	if seen&digit == 0 || seen&(upper|lower) == 0 || isPlaceholder(value) {
		return false
	}
	small := strings.ToLower(value)
	return !slices.ContainsFunc([]string{"pass", "secret", "test", "admin"}, func(word string) bool { return strings.Contains(small, word) })
}

// appendURLPasswords finds the password in scheme://user:password@host.
func appendURLPasswords(found []Match, text string) []Match {
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '@')
		if i < 0 {
			return found
		}
		before := text[at+max(i-maxValue, 0) : at+i]
		at += i + 1
		slash := strings.LastIndexAny(before, "/ \n\"")
		if !strings.HasSuffix(before[:slash+1], "://") {
			continue
		}
		if _, password, _ := strings.Cut(before[slash+1:], ":"); isPassword(password) {
			found = append(found, Match{"url-password", at - 1 - len(password), at - 1})
		}
	}
}

// appendPrivateKeys finds PEM and PGP private keys, from the header to the footer if there is one.
func appendPrivateKeys(found []Match, text string) []Match {
	const label, begin, dashes = "VATE KEY", "-----BEGIN ", "-----" // a search is as quick as its first letter is rare
	for at := 0; ; {
		i := strings.Index(text[at:], label)
		if i < 0 {
			return found
		}
		floor := at + max(i-35, 0)
		header := strings.LastIndex(text[floor:at+i], begin)
		at += i + len(label)
		body, closed := strings.CutPrefix(strings.TrimPrefix(text[at:], " BLOCK"), dashes)
		if header < 0 || !closed {
			continue
		}
		at = len(text) - len(body)
		body, _, hasFooter := strings.Cut(body, dashes)
		start, end := nextRun(body[:min(len(body), maxValue)], 0)
		if end-start < 40 {
			continue
		}
		if hasFooter && strings.HasPrefix(text[at+len(body):], dashes+"END ") {
			at = span(text, at+len(body)+len(dashes), upper)
			for strings.HasPrefix(text[at:], " ") {
				at = span(text, at+1, upper)
			}
			at = span(text, at, dash)
		} else {
			at += base64End(body, start)
		}
		found = append(found, Match{"private-key", floor + header, at})
	}
}

// base64End returns where the base64 that starts at text[at] ends, across line breaks.
func base64End(text string, at int) int {
	for at < len(text) && (classes[text[at]]&inKey != 0 || strings.IndexByte("\r\n\\=", text[at]) >= 0) {
		at++
	}
	return at
}
