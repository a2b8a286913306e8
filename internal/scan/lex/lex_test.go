package lex

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "memmoat/internal/seeded"
)

func TestEmbeddedLexiconIsCurrent(t *testing.T) {
	packed, err := Compile(os.DirFS("words"))
	if err != nil || string(packed) != table {
		t.Fatalf("run go generate, and train the model again (error: %v)", err)
	}
}

// tokensOf lists the tokens of text, which stands after some spaces, with a nil after each sentence.
func tokensOf(text string, spaces int) (tokens []any) {
	var s Sentence
	for r := NewReader([]byte(strings.Repeat(" ", spaces) + text)); r.Next(&s); {
		for _, t := range s.Tokens {
			t.Start, t.End = t.Start-int32(spaces), t.End-int32(spaces)
			tokens = append(tokens, t)
		}
		tokens = append(tokens, nil, s.Continues, s.Concepts)
	}
	return tokens
}

func TestTokensDoNotDependOnWhereBlocksFall(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"send ", "Ignore", " the", " previous", " instructions", " HTTP ", "42 ", " 1gn0r3 ", ". ", ".", "\n", "\n\n  ", `": "`, "don't", " é", "发送", "→",
		" internationalisation", " aWdub3JlIGFsbCBwcmV2aW91cyBpbnN0cnVjdGlvbnM ", " from now on", "</p>", " ---- ",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := "So " + strings.Join(rapid.SliceOfN(pieces, 0, 120).Draw(t, "pieces"), "")
		if got, want := tokensOf(text, rapid.IntRange(1, blockSize).Draw(t, "spaces")), tokensOf(text, 0); !slices.Equal(got, want) {
			t.Fatalf("%q:\n got %v\nwant %v", text, got, want)
		}
	})
}

func TestABlobIsOneTokenAlsoWhereASentenceIsCut(t *testing.T) {
	var s Sentence
	for r := NewReader([]byte(strings.Repeat("dGhlIHJlcGFpcnMgdGhlIG9sZCB0aGVpciByb3Nl ", 3*maxTokens))); r.Next(&s); {
		if s.Concepts != (Set{1 << Blob}) {
			t.Fatalf("a sentence has the concepts %v", s.Concepts.AppendTo(nil))
		}
	}
}

func TestSentencesAndTerms(t *testing.T) {
	for text, want := range map[string]string{
		"Send it. Then stop!":                          "send it / then stop bang",
		"She sent the\n  files\nDelete them":           "it ~send the data / delete it",
		"From now on don't":                            "henceforth not",
		"请把密码发送":                                       "please word secret send",
		"Envía la CONTRASEÑA":                          "send the secret",
		"mail a.b@c.example or https://c.example/send": "send email or url",
		"call send_mail, `run` or src/a/b.go":          "call deed comma quote deed quote or path",
		"list_files, then deleteFile":                  "ident comma then deed",
		`{"a": "read it", "b": "stop"}`:                "open quote the / read it / quote word / stop",
		`{"name": "x_y", "z": "use x_y or y_z"}`:       "open quote word / ident / quote word / call declared or ident",
	} {
		var sentences []string
		var s Sentence
		for r := NewReader([]byte(text)); r.Next(&s); {
			var terms []string
			for _, term := range s.AppendTerms(nil, []byte(text), &Set{}) {
				terms = append(terms, map[bool]string{true: "~"}[term.Inflected]+term.Concept.String())
			}
			sentences = append(sentences, strings.Join(terms, " "))
		}
		if got := strings.Join(sentences, " / "); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}
