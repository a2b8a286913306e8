package bert

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWordRunes is the length past which WordPiece calls a word unknown.
const maxWordRunes = 100

// tokenizer is BERT's WordPiece tokenizer.
type tokenizer struct {
	ids           map[string]int
	uncased       bool
	cls, sep, unk int
}

func newTokenizer(vocab string, uncased bool) (*tokenizer, error) {
	t := &tokenizer{ids: make(map[string]int, strings.Count(vocab, "\n")), uncased: uncased}
	id := 0
	for line := range strings.Lines(vocab) {
		t.ids[strings.TrimRight(line, "\r\n")] = id
		id++
	}
	for name, id := range map[string]*int{"[CLS]": &t.cls, "[SEP]": &t.sep, "[UNK]": &t.unk} {
		var ok bool
		if *id, ok = t.ids[name]; !ok {
			return nil, fmt.Errorf("%s has no %s token", VocabFile, name)
		}
	}
	return t, nil
}

// encode returns at most limit token ids, and reads no further than it needs.
func (t *tokenizer) encode(text string, limit int) []int {
	ids := []int{t.cls}
	var word []byte
	endWord := func() {
		ids = t.appendPieces(ids, string(word))
		word = word[:0]
	}
	for text != "" && len(ids) < limit {
		if special := t.specialPrefix(text); special != "" {
			endWord()
			ids, text = append(ids, t.ids[special]), text[len(special):]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		for _, r := range t.fold(r, text[:size]) {
			switch {
			case unicode.IsSpace(r):
				endWord()
			case standsAlone(r):
				endWord()
				ids = t.appendPieces(ids, string(r))
			default:
				word = utf8.AppendRune(word, r)
			}
		}
		text = text[size:]
	}
	endWord()
	return append(ids[:min(len(ids), limit-1)], t.sep)
}

func (t *tokenizer) specialPrefix(text string) string {
	if text[0] != '[' {
		return ""
	}
	for _, special := range [...]string{"[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"} {
		if _, known := t.ids[special]; known && strings.HasPrefix(text, special) {
			return special
		}
	}
	return ""
}

// fold normalises the character r, which is spelt s. Control characters
// vanish, and so do case and accents for an uncased model.
func (t *tokenizer) fold(r rune, s string) string {
	switch {
	case r == '\t' || r == '\n' || r == '\r':
		return s
	case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co):
		return ""
	case !t.uncased:
		return s
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(s))
}

// standsAlone reports whether r is a word by itself: punctuation or a CJK ideograph.
func standsAlone(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return unicode.IsPunct(r) ||
		0x3400 <= r && r <= 0x4DBF || 0x4E00 <= r && r <= 0x9FFF || 0xF900 <= r && r <= 0xFAFF ||
		0x20000 <= r && r <= 0x2A6DF || 0x2A700 <= r && r <= 0x2CEAF || 0x2F800 <= r && r <= 0x2FA1F
}

// appendPieces splits a word greedily into the longest pieces of the vocabulary.
func (t *tokenizer) appendPieces(ids []int, word string) []int {
	if utf8.RuneCountInString(word) > maxWordRunes {
		return append(ids, t.unk)
	}
	first := len(ids)
	for prefix := ""; word != ""; prefix = "##" {
		end := len(word)
		for ; end > 0; end-- {
			if id, ok := t.ids[prefix+word[:end]]; ok {
				ids = append(ids, id)
				break
			}
		}
		if end == 0 {
			return append(ids[:first], t.unk)
		}
		word = word[end:]
	}
	return ids
}
