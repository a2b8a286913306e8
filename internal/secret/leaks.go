package secret

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// A Leak is a credential in an outbound call. Its Fingerprint names the
// credential without holding it, and is the same under every encoding.
type Leak struct {
	Kind, Fingerprint string
}

// minLeak is the length of the shortest text in which a credential can be found.
const minLeak = len("://:password@")

// Leaks returns the distinct credentials in any of the Views of values.
func Leaks(values []string) []Leak {
	size := 0
	for _, value := range values {
		size += len(value)
	}
	if size < minLeak {
		return nil
	}
	var leaks []Leak
	var whole []string
	seen := map[string]bool{}
	add := func(kind, key string) {
		// Joining arguments glues the next one to a key that was already seen alone.
		if seen[key] || slices.ContainsFunc(whole, func(known string) bool { return strings.HasPrefix(key, known) }) {
			return
		}
		if seen[key] = true; len(whole) < 64 {
			whole = append(whole, key)
		}
		sum := sha256.Sum256([]byte(key))
		leaks = append(leaks, Leak{kind, hex.EncodeToString(sum[:8])})
	}
	for view := range Views(values) {
		for _, m := range Find(view) {
			add(m.Kind, view[m.Start:m.End])
		}
		findDisguised(view, add)
	}
	return leaks
}

// maxGap is the most separators between two characters of a disguised key.
const maxGap = 3

// findDisguised reports keys that have separators inserted, or other text glued
// to them. Only formats with a long prefix and a plain body take part: the
// others would be found in ordinary text.
func findDisguised(text string, report func(kind, key string)) {
	index := formatsByInitial()
	for at := 0; at+minRun < len(text); at++ {
		candidates := index[text[at]]
		for i := range candidates {
			f := &candidates[i]
			if next := text[at+1]; next != f.prefix[1] && classes[next]&alnum != 0 {
				continue
			}
			if key, ok := f.gather(text[at:]); ok {
				report(f.kind, key)
				at += len(key) - 1
				break
			}
		}
	}
}

// gather reads a key of f's least length from the start of text, past separators.
func (f *format) gather(text string) (string, bool) {
	if len(f.prefix) < 4 || f.body&dash != 0 || f.prefix == "ASIA" {
		return "", false
	}
	var buffer [96]byte
	key, gap, wrapped := buffer[:0], 0, false
	for i := 0; i < len(text) && len(key) < len(f.prefix)+f.min; i++ {
		c := text[i]
		switch inPrefix := len(key) < len(f.prefix); {
		case inPrefix && c == f.prefix[len(key)], !inPrefix && classes[c]&f.body != 0:
			key, gap = append(key, c), 0
		case classes[c]&alnum != 0 || gap == maxGap:
			return "", false
		default:
			gap, wrapped = gap+1, wrapped || c == '\n'
		}
	}
	if len(key) < len(f.prefix)+f.min {
		return "", false
	}
	body := string(key[len(f.prefix):])
	return f.prefix + body, looksRandom(body) && (!wrapped || !repeats(body)) && f.accepts(body)
}

// repeats is true of the lines that a numbered list gives when it is taken for base64, and of no generated key.
func repeats(body string) bool {
	pairs := map[string]bool{}
	for i := range len(body) - 1 {
		pairs[body[i:i+2]] = true
	}
	return len(pairs)*3 < len(body)*2
}

// Pieces of a token count only where chance would not produce them.
const (
	minPieceInText  = 6 // anywhere
	minPieceAsWord  = 3 // between separators
	minPieceAsValue = 2 // as a whole argument
)

// Carries reports whether an alphanumeric token is in any of the Views of
// values: in any case, with separators between its characters, reversed, or cut
// into pieces that stand in any order.
func Carries(values []string, token string) bool {
	forward := squeeze(nil, token)
	if len(forward) == 0 {
		return false
	}
	backward := slices.Clone(forward)
	slices.Reverse(backward)
	covers := []*cover{newCover(forward), newCover(backward)}
	var letters []byte
	for view := range Views(values) {
		letters = squeeze(letters[:0], view)
		for _, c := range covers {
			if c.mark(view, letters); !slices.Contains(c.seen, false) {
				return true
			}
		}
	}
	return false
}

// squeeze appends text's letters and digits in lower case.
func squeeze(out []byte, text string) []byte {
	out = slices.Grow(out, len(text))
	for i := range len(text) {
		if classes[text[i]]&alnum != 0 {
			out = append(out, text[i]|0x20)
		}
	}
	return out
}

// A cover records which of a token's characters have been seen as part of a piece.
type cover struct {
	token []byte
	seen  []bool
	pairs [128][2]uint64 // the token's adjacent characters, as a quick first test
}

func newCover(token []byte) *cover {
	c := &cover{token: token, seen: make([]bool, len(token))}
	for i := 1; i < len(token); i++ {
		c.pairs[token[i-1]][token[i]>>6] |= 1 << (token[i] & 63)
	}
	return c
}

func (c *cover) hasPair(a, b byte) bool { return c.pairs[a&127][b>>6&1]>>(b&63)&1 != 0 }

// mark finds pieces in a view, given also squeezed as letters.
func (c *cover) mark(view string, letters []byte) {
	if len(letters) >= minPieceAsValue {
		c.markPiece(letters)
	}
	size := min(minPieceInText, len(c.token))
	for i := 0; i+max(size, 2) <= len(letters); i++ {
		if c.hasPair(letters[i], letters[i+1]) {
			c.markPiece(letters[i : i+size])
		}
	}
	for at, squeezed := 0, 0; at < len(view); at++ {
		length := span(view, at, alnum) - at
		if length >= minPieceAsWord && length < size && c.hasPair(letters[squeezed], letters[squeezed+1]) {
			c.markPiece(letters[squeezed : squeezed+length])
		}
		at, squeezed = at+length, squeezed+length
	}
}

func (c *cover) markPiece(piece []byte) {
	for at := 0; ; at++ {
		i := bytes.Index(c.token[at:], piece)
		if i < 0 {
			return
		}
		at += i
		for j := range piece {
			c.seen[at+j] = true
		}
	}
}
