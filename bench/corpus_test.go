package bench

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// A corpus is made-up prose with the statistics of real prose: 10 to 35 words to
// a text, nearly half of them fillers, and the others by Zipf's law.
type corpus struct{ texts []string }

var fillers = strings.Fields("the to and a of in is it that for was with on we at this")

func newCorpus(size int) *corpus {
	random := rand.New(rand.NewPCG(1, 2))
	filler, meaningful := rand.NewZipf(random, 1.1, 2, uint64(len(fillers)-1)), rand.NewZipf(random, 1.1, 10, 50_000)
	c := &corpus{make([]string, size)}
	for i := range c.texts {
		words := make([]string, 10+random.IntN(26))
		for j := range words {
			if words[j] = madeUpWord(meaningful.Uint64()); j > 0 && random.IntN(100) < 45 {
				words[j] = fillers[filler.Uint64()]
			}
		}
		c.texts[i] = strings.Join(words, " ")
	}
	return c
}

func madeUpWord(rank uint64) string {
	const consonants, vowels = "bdfgklmnprtvz", "aiou"
	var word []byte
	for rank += 60; rank > 0; rank /= 52 {
		word = append(word, consonants[rank%52/4], vowels[rank%4])
	}
	return string(word)
}

// question returns the i-th question, which has up to four words of one text.
func (c *corpus) question(i int) string {
	words := keywords(c.texts[i*7919%len(c.texts)])
	return "what was the " + words[0] + " of " + strings.Join(words[1:min(len(words), 4)], " ")
}

// keywords returns the words of text that carry meaning.
func keywords(text string) []string {
	return slices.DeleteFunc(strings.Fields(text), func(word string) bool { return word == "what" || slices.Contains(fillers, word) })
}
