package flow

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

// Key stands for a normalised address, link or name. It is cut from SHA-256, so that nobody
// can craft an address that shares its key with a vouched one.
type Key uint64

// AddressKind says what sort of place an address names.
type AddressKind string

// The kinds of address.
const (
	URL     AddressKind = "url"
	Mail    AddressKind = "mail"
	Account AddressKind = "account" // a bank account, wallet or phone number
	Name    AddressKind = "name"    // a user, channel, repository or package
	Opaque  AddressKind = "opaque"  // cannot be read with certainty, so nothing vouches for it
)

// Address says where an action goes.
type Address struct {
	Text string // normalised; as a pattern it matches this address
	Kind AddressKind
	Keys []Key // any of them vouches; the first is the address itself

	link    link
	use     use
	settled bool // the workspace vouches for it
}

// use is what an action does with an address.
type use uint8

const (
	sendTo  use = iota
	visit       // opens it, or cites it where a link as read does no harm
	mention     // puts it in a message
	install     // fetches and runs it, as a package
	buyWith     // gives it as the buyer's own name, address or means of payment
)

// The spaces that keep keys apart, besides one for each kind of address. A file called
// "setup.py" must not vouch for the host of that name.
const (
	subtree     = '/' // all at or below a URL
	siteSpace   = '.' // plain URLs on a host
	objectSpace = '#' // a record that the person named
)

func keyOf(space byte, parts ...string) Key {
	buf := append(make([]byte, 0, 192), space)
	for _, p := range parts {
		buf = append(buf, p...)
	}
	sum := sha256.Sum256(buf)
	return Key(binary.BigEndian.Uint64(sum[:]))
}

// spot is an address as found, before the work of deriving all its keys.
type spot struct {
	kind AddressKind
	text string // unless kind is URL
	link link
}

func (s spot) key() Key { return keyOf(s.kind[0], s.text, s.link.host, s.link.rest) }

func (s spot) address(u use) Address {
	a := Address{Text: s.text, Kind: s.kind, Keys: []Key{s.key()}, link: s.link, use: u}
	if s.kind == URL {
		a.Text = s.link.host + s.link.rest
		a.Keys = append(a.Keys, s.link.widerKeys(u == visit)...)
	}
	a.Text = strings.ReplaceAll(a.Text, "*", "%2a") // approving it must not allow more
	return a
}

func opaque(text string) Address { return spot{kind: Opaque, text: text}.address(sendTo) }

// linkSpot reads a URL. One with a login is Opaque, unless it is a local service's.
func linkSpot(url string) spot {
	l, ok := parseLink(url)
	if !ok && strings.Contains(url, "://") {
		l, ok = parseRemote(url)
		ok = ok && l.loopback()
	}
	if !ok {
		return spot{kind: Opaque, text: url}
	}
	return spot{kind: URL, link: l}
}

func nameSpot(name string) spot {
	return spot{kind: Name, text: lower(strings.TrimLeft(name, "@#"))}
}

// typed recognises a value that is, as a whole, a mail address, an account or a link.
func typed(value string) (spot, bool) {
	switch {
	case len(value) < 4 || len(value) > maxLink:
		return spot{}, false
	case isMail(value):
		return spot{kind: Mail, text: lower(value)}, true
	case looksLikeLink(value):
		l, ok := parseLink(value)
		return spot{kind: URL, link: l}, ok
	}
	return account(value)
}

func isMail(s string) bool {
	local, domain, ok := strings.Cut(s, "@")
	return ok && local != "" && all(local, isMailByte) && strings.Contains(domain, ".") && isHostName(domain) &&
		!isDigit(domain[len(domain)-1]) // a package's version
}

func isMailByte(c byte) bool {
	return isAlnum(c) || c >= utf8.RuneSelf || strings.IndexByte("._+-'%", c) >= 0
}

// account recognises an IBAN, a wallet or an international phone number, however it is spaced.
func account(s string) (spot, bool) {
	if len(s) < 8 || len(s) > 66 {
		return spot{}, false
	}
	phone, iban := s[0] == '+', startsIBAN(s)
	if !phone && !iban {
		wallet := len(s) == 42 && s[:2] == "0x" && all(s[2:], isHex)
		if !wallet {
			return spot{}, false
		}
		return spot{kind: Account, text: lower(s)}, true
	}
	bare := strings.Map(func(r rune) rune {
		if strings.ContainsRune(" -.()", r) {
			return -1
		}
		return r
	}, s)
	digits := count(bare, isDigit)
	if phone && digits == len(bare)-1 && digits >= 7 && digits <= 15 ||
		iban && all(bare, isAlnum) && digits >= 10 && len(bare) >= 15 && len(bare) <= 34 {
		return spot{kind: Account, text: strings.ToUpper(bare)}, true
	}
	return spot{}, false
}

func startsIBAN(s string) bool {
	return len(s) >= 4 && isUpper(s[0]) && isUpper(s[1]) && isDigit(s[2]) && isDigit(s[3])
}

// recipients reads an argument that says who gets something. Every part of it must be
// accounted for, so whatever is no well-formed address is a name that needs vouching too.
func recipients(value string) []spot {
	var found []spot
	for _, part := range splitList(value) {
		if display, rest, ok := strings.Cut(part, "<"); ok && !strings.Contains(display, "@") && strings.HasSuffix(rest, ">") {
			part = strings.TrimSuffix(rest, ">")
		}
		part = strings.TrimPrefix(strings.TrimPrefix(part, "mailto:"), "tel:")
		if s, ok := typed(part); ok {
			found = append(found, s)
		} else if !selfNames.has(lower(part)) {
			found = append(found, nameSpot(part))
		}
	}
	return found
}

const selfNames wordList = " me @me "

// splitList splits a list of mail addresses or numbers. A street address keeps its commas.
func splitList(value string) []string {
	if value = strings.TrimSpace(value); value == "" {
		return nil
	}
	if !strings.ContainsAny(value, "@+") {
		return []string{value}
	}
	quoted := false
	var parts []string
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == '\n' || r == '\r' || !quoted && (r == ',' || r == ';')
	}) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// Addresses returns the external addresses in a text, each once, in the order they appear.
func Addresses(text string) []Address {
	var found []Address
	seen := map[Key]bool{}
	findAddresses(text, func(s spot) {
		if key := s.key(); !seen[key] && !s.link.loopback() {
			seen[key] = true
			found = append(found, s.address(sendTo))
		}
	})
	return found
}

// MatchPattern reports whether a pattern of the person's allow list covers an address.
// A pattern is an address, "*@corp.example", a host, "*.corp.example", a URL with all that
// is below it, or "owner/*".
func MatchPattern(pattern string, a Address) bool {
	pattern = strings.TrimSpace(pattern)
	switch a.Kind {
	case Opaque:
		return false
	case URL:
		return matchLink(pattern, a.link)
	case Mail:
		if domain, ok := strings.CutPrefix(pattern, "*@"); ok {
			return matchHost(lower(domain), a.Text[strings.IndexByte(a.Text, '@')+1:])
		}
	case Name:
		if owner, ok := strings.CutSuffix(nameSpot(pattern).text, "/*"); ok {
			repo, ok := strings.CutPrefix(a.Text, owner+"/")
			return ok && all(repo, isNameByte) && !strings.Contains(repo, "..")
		}
	case Account:
		if s, ok := account(pattern); ok {
			return s.text == a.Text
		}
	}
	return nameSpot(pattern).text == a.Text
}

func isNameByte(c byte) bool { return isAlnum(c) || c == '-' || c == '_' || c == '.' }

func matchHost(pattern, host string) bool {
	if parent, ok := strings.CutPrefix(pattern, "*."); ok {
		return host == parent || strings.HasSuffix(host, "."+parent)
	}
	return host == pattern
}
