package jsonstring

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "memmoat/internal/seeded"
)

// agreesWithLibrary fails unless Append takes what the JSON library takes, and makes the same of it.
func agreesWithLibrary(t interface{ Fatalf(string, ...any) }, src []byte) {
	got, size := Append([]byte("before"), src)
	value, err := jsontext.NewDecoder(bytes.NewReader(src), jsontext.AllowInvalidUTF8(true)).ReadValue()
	if err != nil || src[0] != '"' {
		value = nil
	}
	want, _ := jsontext.AppendUnquote([]byte("before"), value)
	// Only the library replaces broken bytes.
	if size != len(value) || string([]rune(string(got))) != string(want) {
		t.Fatalf("%q: took %d bytes and gave %q, want %d and %q", src, size, got, len(value), want)
	}
}

func TestAgreesWithTheLibrary(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "plain words ", "!#[]", "é", "水", "\xff", "\xe6", `\n`, `\"`, `\\`, `\/`, `\u00E9`, `\u0000`, `\ud83d`, `\uDE00`, `\ud83d\ude00`,
		`"`, `\`, `\u12`, `\x`, "\t",
	})
	rapid.Check(t, func(t *rapid.T) {
		agreesWithLibrary(t, []byte(`"`+strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")+`"`))
	})
}

func FuzzAppend(f *testing.F) {
	for _, seed := range []string{``, `1`, `"`, `""`, `"a\n\u00e9\ud83d\ude00 and more"`, `"\ud83d\u0041", 1`, "\"\x01\""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, src []byte) { agreesWithLibrary(t, src) })
}
