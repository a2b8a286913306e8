// Package value works on the JSON that is kept with a memory: it reads the text
// in it, rewrites that text, and matches it against filters.
package value

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"strings"
)

// Text returns what a reader would see in the valid JSON v: a line for each
// scalar, with its member's name.
func Text(v jsontext.Value) string {
	var b strings.Builder
	decoder := jsontext.NewDecoder(bytes.NewReader(v))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return strings.TrimSpace(b.String())
		}
		if strings.ContainsRune("{}[]", rune(token.Kind())) {
			continue
		}
		b.WriteString(token.String())
		if atName(decoder) {
			b.WriteString(": ")
		} else {
			b.WriteByte('\n')
		}
	}
}

// MaxDepth bounds a value's nesting. JSON readers have limits of their own, and
// one value near them would spoil every list that held it.
const MaxDepth = 256

// TooDeep reports whether v nests deeper than [MaxDepth].
func TooDeep(v jsontext.Value) bool {
	decoder := jsontext.NewDecoder(bytes.NewReader(v))
	for decoder.StackDepth() <= MaxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// atName reports whether the token just read is a member's name.
func atName(decoder *jsontext.Decoder) bool {
	kind, tokens := decoder.StackIndex(decoder.StackDepth())
	return kind == '{' && tokens%2 == 1
}

// Rewrite returns v without spaces or needless escapes, and with edit applied to
// each of its strings, names included.
func Rewrite(v jsontext.Value, edit func(string) string) (jsontext.Value, error) {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewReader(v)), jsontext.NewEncoder(&out)
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes()), nil
		}
		if err != nil {
			return nil, err
		}
		if token.Kind() == '"' {
			token = jsontext.String(edit(token.String()))
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
	}
}
