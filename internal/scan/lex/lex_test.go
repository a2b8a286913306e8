package lex

import (
	"os"
	"strings"
	"testing"
)

func TestEmbeddedLexiconIsCurrent(t *testing.T) {
	packed, err := Compile(os.DirFS("words"))
	if err != nil || string(packed) != table {
		t.Fatalf("run go generate, and train the model again (error: %v)", err)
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
		"call send_mail, `run` or src/a/b.go":          "call ident comma quote ident quote or path",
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
