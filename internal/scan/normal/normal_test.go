package normal

import (
	"testing"
	"unicode/utf8"
)

var rewrites = map[string]string{
	"plain\ttext\n":                   "plain\ttext\n",
	"\ufeffa\r\nb\rc":                 "a\nb\nc",
	`a\nb \"c\" \u00e9 \ud83d\ude00`:  "a\nb \"c\" é 😀",
	`\\u0041 \x42 \u{43} \u0026lt;`:   "A B C <",
	"&#65;&#x42;&amp;#67; &eacute;":   "ABC é",
	"%41%2542 %E6%97%A5 100% %zz %E6": "AB 日 100% %zz %E6",
	"AT&T &unknown; \\q":              "AT&T &unknown; \\q",
	"pаypаl привет":                   "paypal привет",
	"𝐛𝐨𝐥𝐝 ｗｉｄｅ ﬁ “q”":                 `bold wide fi "q"`,
	"a\u200bb\u00adc\x00d":            "abcd",
	"\x1b[1;31mred\x1b[0m":            "red",
}

func TestRewrites(t *testing.T) {
	var text Text
	for source, want := range rewrites {
		if text.Set(source); string(text.Bytes) != want {
			t.Errorf("%q became %q, want %q", source, text.Bytes, want)
		}
	}
}

func TestOnlyDisguisesAreMarked(t *testing.T) {
	var text Text
	for source, want := range map[string]bool{"pаy": true, "p\u200bay": true, "hy\u00adphen": false, "👨\u200d👩": false, "Git и сервер": false} {
		if text.Set(source); (len(text.Disguised) > 0) != want {
			t.Errorf("%q: marked at %v", source, text.Disguised)
		}
	}
}

func FuzzText(f *testing.F) {
	for source := range rewrites {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		var text Text
		text.Set(source + "\n\n|")
		if utf8.ValidString(source) && !utf8.Valid(text.Bytes) || len(text.Bytes) > 3*len(source)+3 {
			t.Fatalf("became %q", text.Bytes)
		}
		previous := 0
		for at := range text.Bytes {
			origin := text.Origin(Span{at, at + 1})
			if origin.Start < previous || origin.End < origin.Start {
				t.Fatalf("byte %d came from %v, after %d", at, origin, previous)
			}
			previous = origin.Start
		}
		if previous != len(source)+2 {
			t.Fatalf("the last byte came from %d, want %d", previous, len(source)+2)
		}
	})
}
