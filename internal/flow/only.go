package flow

import (
	"slices"
	"strconv"
)

// A clue such as "Kim" names a record only while no other fits it, in any result of the task.
// A key cannot be taken back, so each record that fits notes the bits of its identity,
// and a bit that was noted both ways shows that there are two.
const identityBits = 16

// handle is an id with a noun that it may go by.
type handle struct{ noun, id string }

func (h handle) key() Key { return objectKey(h.noun, h.id) }

// fitted is the key which notes that some clue fits the record.
func (h handle) fitted() Key { return h.key() ^ 1 }

func (h handle) fits(clue string) Key { return h.key() ^ keyOf(objectSpace, clue) }

func (h handle) bit(clue string, position int, value Key) Key {
	return objectKey(h.noun, "fits "+clue+" "+strconv.Itoa(position)) ^ value
}

// candidate is a record that fits a clue.
type candidate struct {
	identity Key
	handles  []handle
	sought   bool // a search asked for it by words that the person did not use, and so hid its rivals
}

// contest is a clue, among the records of a listing or among their parts of one kind.
type contest struct{ clue, part string }

func (b *bearing) fit(in contest, rec *record, handles []handle) {
	if len(b.fitting[in]) == 2 {
		return
	}
	identity := rec.label
	if identity == "" && handles != nil {
		identity = handles[0].id
	}
	b.fitting[in] = append(b.fitting[in], candidate{nameSpot(identity).key(), handles, rec.sought})
}

// marks returns the keys by which other results can tell that this record is a rival.
func (c candidate) marks(clue string) (keys []Key) {
	for i, h := range c.handles {
		if slices.ContainsFunc(c.handles[:i], func(earlier handle) bool { return earlier.noun == h.noun }) {
			continue
		}
		for position := range identityBits {
			keys = append(keys, h.bit(clue, position, c.identity>>position&1))
		}
	}
	return keys
}

// claims returns the keys of a record that fits a clue alone in its result.
func (c candidate) claims(clue string) (keys []Key) {
	for _, h := range c.handles {
		keys = append(keys, h.fitted(), h.fits(clue))
	}
	return keys
}

// fitsAlone reports whether one of the clues fits a record and no other.
func (j judge) fitsAlone(h handle, clues func() []string) bool {
	return j.shown(h.fitted()) && slices.ContainsFunc(clues(), func(clue string) bool {
		if !j.shown(h.fits(clue)) {
			return false
		}
		for position := range identityBits {
			if j.shown(h.bit(clue, position, 0)) && j.shown(h.bit(clue, position, 1)) {
				return false
			}
		}
		return true
	})
}

// possibleClues returns all that clues may give for any listing.
func (g *goal) possibleClues() []string {
	found := g.clues(nil)
	for _, t := range g.tokens() {
		if !stopWords.has(t.word) {
			found = append(found, t.word)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
