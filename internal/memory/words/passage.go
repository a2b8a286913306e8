package words

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Passages cuts text into pieces of at most size bytes, at the end of a
// sentence or else of a word where it can.
func Passages(text string, size int) []string {
	var passages []string
	for len(text) > size {
		end := size
		for end > 1 && !utf8.RuneStart(text[end]) {
			end--
		}
		for _, boundary := range []string{"\n", ". ", "。", " "} {
			if at := strings.LastIndex(text[:end], boundary); at >= size/2 {
				end = at + len(boundary)
				break
			}
		}
		passages, text = append(passages, text[:end]), text[end:]
	}
	return append(passages, text)
}

// BestPassage returns the offset in text of the short passage that matches q
// best. A word counts for less the more passages hold it.
func (q *Query) BestPassage(text string) int {
	passages := Passages(text, 160)
	scores := make([]float32, len(passages))
	holders := make([][]int, len(q.Words))
	for i, passage := range passages {
		tokens := tokenize(passage)
		for w, word := range q.Words {
			if slices.ContainsFunc(tokens, func(t token) bool { return t.text == word.Text }) {
				holders[w] = append(holders[w], i)
			}
		}
	}
	for w, list := range holders {
		for _, i := range list {
			scores[i] += q.Words[w].Weight / float32(len(list))
		}
	}
	offset := 0
	for _, passage := range passages[:slices.Index(scores, slices.Max(scores))] {
		offset += len(passage)
	}
	return offset
}
