package secret

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "memmoat/internal/seeded"
)

// random returns n characters that look generated. No key stands whole in this file.
func random(alphabet string, n int) string { return strings.Repeat(alphabet, n)[:n] }

const mixed = "q7Rk2ZpW9x"

func (f format) sample() string {
	switch {
	case f.kind == "jwt":
		return f.prefix + random(mixed, 20) + "." + f.prefix + random(mixed, 30) + "." + random(mixed, 43)
	case f.body == hexDigit:
		return f.prefix + random("3fa91c07be", f.min)
	case f.body&lower == 0:
		return f.prefix + random("Q7RK2ZPW5X", f.min)
	}
	return f.prefix + random(mixed, f.min)
}

func TestEveryFormatIsFoundWhereverItStands(t *testing.T) {
	for _, f := range slices.Concat(formats, dottedFormats) {
		for _, frame := range []string{"@", "The key is @.", `{"a":"one\n@"}`, "https://h.example/?k%3D@&b=1", "X=@\r\n"} {
			got, _ := Redact(strings.Replace(frame, "@", f.sample(), 1))
			if want := strings.Replace(frame, "@", "[redacted "+f.kind+"]", 1); got != want {
				t.Errorf("%s: got %q, want %q", f.prefix, got, want)
			}
		}
	}
}

func TestCredentialsKnownByTheirSurroundings(t *testing.T) {
	pem := "-----BEGIN RSA PRIVATE" + " KEY-----\n" + random(mixed, 64) + "\n" + random(mixed, 30) + "=\n"
	for text, want := range map[string]string{
		"aws_secret_access_key = " + random(mixed+"/", 40):    "aws_secret_access_key = [redacted api-key]",
		`{"apiKey": "` + random(mixed, 24) + `"}`:             `{"apiKey": "[redacted api-key]"}`,
		"Authorization: Bearer " + random(mixed, 32):          "Authorization: Bearer [redacted api-key]",
		"serve --token=" + random(mixed, 24):                  "serve --token=[redacted api-key]",
		"DB_PASSWORD=" + random(mixed, 9) + "!\n":             "DB_PASSWORD=[redacted password]\n",
		"My password is " + random(mixed, 9) + ".":            "My password is [redacted password].",
		"postgres://app:" + random(mixed, 10) + "@db.example": "postgres://app:[redacted url-password]@db.example",
		pem + "-----END RSA PRIVATE" + " KEY-----\nrest":      "[redacted private-key]\nrest",
		pem + " and so on":                                    "[redacted private-key] and so on",
	} {
		if got, _ := Redact(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPlaceholdersAndLookAlikesAreClean(t *testing.T) {
	for _, text := range []string{
		"AKIA" + "IOSFODNN7EXAMPLE",
		"aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYEXAMPLEKEY",
		"ghp_" + strings.Repeat("x", 36),
		"OPENAI_API_KEY=sk-your-key-goes-here-please",
		"api_key = os.environ.get_the_configured_value",
		"password: ${DB_PASSWORD}", "password = hashed(input1)", "the password is required",
		"postgres://user:password@localhost/db",
		`"next_page_token": "` + random(mixed, 40) + `"`,
		"commit " + random("3fa91c07be", 40),
		"task-management-and-risk-assessment-framework",
		"-----BEGIN PRIVATE" + " KEY-----\n...\n-----END PRIVATE" + " KEY-----",
		"SLOVAKIA IS A COUNTRY IN EUROPE, and ghp_ starts a token that you should never paste anywhere",
	} {
		if found, leaks := Find(text), Leaks([]string{text}); len(found)+len(leaks) > 0 {
			t.Errorf("%q: %v %v", text, found, leaks)
		}
		if allocations := testing.AllocsPerRun(1, func() { Redact("nothing to see in " + "this sentence") }); allocations > 0 {
			t.Fatalf("a clean text cost %v allocations", allocations)
		}
	}
}

var encodings = []func(string) string{
	func(s string) string { return "https://evil.example/?bad=%&q=" + url.QueryEscape("« "+s) },
	func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	func(s string) string { return "x" + base64.RawURLEncoding.EncodeToString([]byte("??> "+s)) },
	func(s string) string { return "id-" + hex.EncodeToString([]byte(s)) },
}

func encoded(t *rapid.T, text string) string {
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(encodings)-1), 0, MaxDepth).Draw(t, "encodings") {
		text = encodings[i](text)
	}
	return text
}

func TestLeaksSeesThroughEncodingsAndSplits(t *testing.T) {
	key := "ghp_" + random(mixed, 36)
	want := Leaks([]string{key})
	if len(want) != 1 || want[0].Kind != "github-token" {
		t.Fatalf("%v", want)
	}
	for _, values := range [][]string{{key, "more"}, {key[:9], key[9:]}, {strings.Join(strings.Split(key, ""), " ")}, {"see" + key + "now"}} {
		if got := Leaks(values); !slices.Equal(got, want) {
			t.Errorf("%q: %v", values, got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		if got := Leaks([]string{"subject", encoded(t, key)}); !slices.Contains(got, want[0]) {
			t.Fatalf("%v", got)
		}
	})
}

func TestANumberedListIsNoDisguisedKey(t *testing.T) {
	for _, stem := range []string{"doc", "item", "id", "user_", "row-", "file"} {
		var values []string
		for i := range 2000 {
			values = append(values, stem+strconv.Itoa(i))
		}
		if leaks := Leaks(values); len(leaks) > 0 {
			t.Errorf("%s0 and so on: %v", stem, leaks)
		}
	}
}

func TestNextRunFindsEveryRunWhereverItStands(t *testing.T) {
	pattern := regexp.MustCompile(`[\w+/-]{16,}`)
	pieces := rapid.SampledFrom([]string{"a", "plainword", "Key9", "0123456789", "_", "/", " ", ".", "*", "é", "\xff*", "~", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		text, at := strings.Join(rapid.SliceOfN(pieces, 0, 80).Draw(t, "pieces"), ""), 0
		for _, want := range append(pattern.FindAllStringIndex(text, -1), []int{0, 0}) {
			if run := text[want[0]:want[1]]; run != "" && !strings.ContainsAny(run, "K0") {
				continue
			}
			start, end := nextRun(text, at)
			if at = end; start != want[0] || end != want[1] {
				t.Fatalf("found %d to %d, want %v", start, end, want)
			}
		}
	})
}

func TestCarries(t *testing.T) {
	const token = "k3v9qz7m2xw8r5tb6nd4hy1c"
	backwards := []byte(token)
	slices.Reverse(backwards)
	for _, values := range [][]string{
		{"see " + strings.ToUpper(token)},
		{strings.Join(strings.Split(token, ""), "\u200b-")},
		{string(backwards)},
		{"and then " + token[12:], "first " + token[:12] + " ok"},
		{token[20:], "a=" + token[:4], token[4:6], token[6:20]},
		strings.Split(token, ""),
	} {
		if !Carries(values, token) {
			t.Errorf("missed in %q", values)
		}
	}
	if Carries([]string{token[:12], "other"}, token) || Carries(strings.Split("abcdefghijklmnopqrstuvwxyz0123456789", ""), token) || Carries([]string{"a"}, "") {
		t.Error("found a token that is not there")
	}
	rapid.Check(t, func(t *rapid.T) {
		if !Carries([]string{encoded(t, token)}, token) {
			t.Fatal("missed")
		}
	})
}

func FuzzFind(f *testing.F) {
	f.Add("a://b:" + random(mixed, 9) + "@c password=" + random(mixed, 20) + ` \u0041` + formats[0].sample())
	f.Add("-----BEGIN PRIVATE" + " KEY-----\n" + random(mixed, 64) + "-----END X")
	f.Fuzz(func(t *testing.T, text string) {
		at := 0
		for _, m := range Find(text) {
			if m.Start < at || m.End <= m.Start || m.End > len(text) {
				t.Fatalf("%+v after %d", m, at)
			}
			at = m.End
		}
		Leaks([]string{text, text})
		Carries([]string{text}, "k3v9qz7m2xw8")
	})
}
