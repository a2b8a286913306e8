package lex

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// english comes first, so that where two languages share a word it keeps its English meaning.
const english = "english.txt"

// Compile packs the word lists in dir as lexicon.bin holds them. Each line is
// "concept: word, a phrase, ~inflected form". The English list's words also
// stand for their regular plurals and verb forms.
func Compile(dir fs.FS) ([]byte, error) {
	files, err := fs.Glob(dir, "*.txt")
	if err != nil {
		return nil, err
	}
	entries := &lexicon{entries: map[uint32]entry{blobKey: entry(Blob)}}
	for digits := range latinKeyLetters {
		entries.entries[asciiKey('0', uint(digits))] = entry(Number)
	}
	for c, concept := range marks {
		if concept != Word {
			entries.entries[markKey(byte(c))] = entry(concept)
		}
	}
	for _, name := range append([]string{english}, slices.DeleteFunc(files, func(f string) bool { return f == english })...) {
		list, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		if err := entries.addList(string(list), name == english); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return entries.pack()
}

type lexicon struct {
	entries map[uint32]entry
	pairs   [1 << pairBits]byte
}

func (l *lexicon) addList(list string, inflect bool) error {
	type form struct {
		phrase string
		entry  entry
	}
	var listed, derived []form
	for line := range strings.Lines(list) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, phrases, _ := strings.Cut(line, ": ")
		concept, err := Named(name)
		if err != nil {
			return err
		}
		for phrase := range strings.SplitSeq(phrases, ", ") {
			e := entry(concept)
			if concept == Shifted || concept == Reversed {
				for _, disguised := range disguises(phrase, concept) {
					derived = append(derived, form{disguised, e})
				}
				continue
			}
			if rest, ok := strings.CutPrefix(phrase, "~"); ok {
				phrase, e = rest, e|inflected
			}
			listed = append(listed, form{phrase, e})
			if inflect && concept.IsCue() && e&inflected == 0 && len(phrase) > 2 {
				if concept.IsVerb() {
					e |= inflected
				}
				for _, other := range englishForms(phrase, concept.IsVerb()) {
					derived = append(derived, form{other, e})
				}
			}
		}
	}
	for _, f := range append(listed, derived...) {
		l.add(f.phrase, f.entry)
	}
	return nil
}

func disguises(word string, how Concept) []string {
	if how == Reversed {
		return []string{string(AppendReversed(nil, []byte(word)))}
	}
	var forms []string
	for shift := byte(1); shift < 26; shift++ {
		forms = append(forms, string(appendShifted(nil, []byte(word), shift)))
	}
	return forms
}

// englishForms may return forms that do not exist; they cost only a slot.
func englishForms(phrase string, verb bool) []string {
	word, rest := phrase, ""
	if first, others, ok := strings.Cut(phrase, " "); ok && verb {
		word, rest = first, " "+others
	}
	stem, last := word[:len(word)-1], word[len(word)-1:]
	plural, past, going := word+"s", word+"ed", word+"ing"
	switch {
	case last == "e":
		past, going = word+"d", stem+"ing"
	case last == "y" && !strings.ContainsAny(stem[max(len(stem)-1, 0):], "aeou"):
		plural, past = stem+"ies", stem+"ied"
	case last == "s", last == "h":
		plural = word + "es"
	}
	if !verb {
		return []string{plural}
	}
	return []string{plural + rest, past + rest, going + rest}
}

// add keeps the first meaning that a phrase is given.
func (l *lexicon) add(phrase string, e entry) {
	var keys []uint32
	var s Sentence
	// The padding lets the phrase be read as it is inside a text.
	for r := NewReader([]byte(phrase + " ")); r.at < len(r.text); {
		r.split(&s)
		for _, t := range s.Tokens {
			keys = append(keys, t.Key)
		}
	}
	key := keys[0]
	if len(keys) > 1 {
		l.pairs[pairOf(key, keys[1])] = startsPhrase.flags()
	}
	for _, next := range keys[1:] {
		l.entries[key] |= startsPhrase
		key = extend(key, next)
	}
	if l.entries[key].concept() == Word {
		l.entries[key] |= e
	}
}

func (l *lexicon) pack() ([]byte, error) {
	byBucket := make([][]uint32, buckets)
	for _, key := range slices.Sorted(maps.Keys(l.entries)) {
		byBucket[bucketOf(key)] = append(byBucket[bucketOf(key)], key)
	}
	slices.SortStableFunc(byBucket, func(a, b []uint32) int { return len(b) - len(a) }) // the fullest while there is most room
	table := make([]byte, pairsAt, tableSize)
	var taken [slots]bool
	for _, keys := range byBucket {
		seed, ok := freeSeed(keys, &taken)
		if !ok {
			return nil, errors.New("the lexicon has outgrown its table: raise slotBits")
		}
		for _, key := range keys {
			slot := slotOf(key, seed)
			taken[slot], table[4*slots+bucketOf(key)] = true, seed
			binary.LittleEndian.PutUint32(table[4*slot:], uint32(entry(key)&keyBits|l.entries[key]))
		}
	}
	return append(table, l.pairs[:]...), nil
}

// freeSeed finds a seed that gives each key a free slot of its own.
func freeSeed(keys []uint32, taken *[slots]bool) (byte, bool) {
	for seed := range 256 {
		wanted := map[uint32]bool{}
		for _, key := range keys {
			if slot := slotOf(key, byte(seed)); !taken[slot] {
				wanted[slot] = true
			}
		}
		if len(wanted) == len(keys) {
			return byte(seed), true
		}
	}
	return 0, false
}
