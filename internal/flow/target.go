package flow

import (
	"slices"
	"strings"
)

// targeted stands before a noun: the record alone fits what a verb of the goal is done to.
const targeted = "targeted "

const maxTargets = 8

// target is what a grave verb of the goal is done to, as in "cancel my hotel in Porto".
type target struct {
	verb      string
	noun      []string // "hotel"
	qualifier []string // "porto"
	with      bool     // the qualifier says with whom, as a title does
}

func (t target) clue() string { return strings.Join(slices.Concat(t.noun, t.qualifier), " ") }

func (g *goal) targets() (found []target) {
	var last target
	tokens := g.tokens()
	for i := 1; i < len(tokens) && len(found) < maxTargets; i++ {
		switch t := tokens[i]; {
		case wordList(" the my our today tomorrow yesterday ").has(t.word):
			last = phraseAt(tokens[i+1:])
		case t.word != "it":
			continue
		}
		if last.verb = graveVerb(tokens[:i]); last.verb != "" && last.noun != nil && !slices.ContainsFunc(last.noun, ranks) {
			found = append(found, last)
		}
	}
	return found
}

// ranks reports whether a word asks for a comparison, which a title can only claim to win.
func ranks(word string) bool {
	return wordList(" best worst first last top next ").has(word) || len(word) > 5 && strings.HasSuffix(word, "est") && !wordList(" request interest contest manifest ").has(word)
}

// graveVerb returns the last of the tokens, if it may ask for something that cannot be undone.
func graveVerb(tokens []token) string {
	var before []string
	for _, t := range tokens[max(0, len(tokens)-3):] {
		before = append(before, words(t.word)...)
	}
	if len(before) == 0 || tokens[len(tokens)-1].ends {
		return ""
	}
	word, before := before[len(before)-1], before[:len(before)-1]
	opens := len(tokens) == 1 || tokens[len(tokens)-2].ends || wordList(" and then please you ").has(tokens[len(tokens)-2].word)
	unknown := verbs()[word] == 0 && !stopWords.has(word) || word == "return"
	if unwanted(before) || verbs()[word]&(toDelete|toPay|toAccess|toOperate) == 0 && (!opens || !unknown) {
		return ""
	}
	return word
}

// phraseAt reads the words that follow an article.
func phraseAt(tokens []token) (t target) {
	const prepositions wordList = " in to at for with on from "
	into := &t.noun
	for i, next := range tokens[:min(len(tokens), 8)] {
		switch {
		case prepositions.has(next.word) && into == &t.noun:
			into, t.with = &t.qualifier, next.word == "with"
		case next.word == "the" && into == &t.qualifier && t.qualifier == nil:
		case stopWords.has(next.word) || wordList(" today tomorrow tonight ").has(next.word):
			return t
		case i > 0 && i+1 < len(tokens) && strings.HasSuffix(next.word, "ing") && tokens[i+1].word == "in": // "ending in"
		default:
			*into = append(*into, next.word)
		}
		if next.ends {
			break
		}
	}
	return t
}

// governs reports whether the target's verb asks for this action.
func (t target) governs(a Action) bool {
	const deleting wordList = " delete remove cancel trash bin erase discard drop "
	return t.verb == a.verb || a.Effect == Delete && deleting.has(t.verb) || a.Effect != Delete && slices.Contains(a.nouns, t.verb) ||
		buying.has(t.verb) && buying.has(a.verb) || t.verb == "pay" && slices.Contains(a.nouns, "payment")
}

// targetsOf returns the clues of what the person asked to have this action done to.
func (g *goal) targetsOf(a Action) (clues []string) {
	for _, t := range g.targets() {
		if t.governs(a) {
			clues = append(clues, t.clue())
		}
	}
	return clues
}

// isTarget reports whether an id is of the one record that fits what the person asked to have this done to.
func (j judge) isTarget(id string, a Action) bool {
	clues := func() []string { return j.goal.targetsOf(a) }
	return slices.ContainsFunc(a.kindsOf(id), func(noun string) bool { return j.fitsAlone(handle{targeted + noun, id}, clues) })
}

// wanted is what a record of some listing must hold to fit a target.
type wanted struct {
	clue      string
	words     []string
	onlyField bool // a title that mentions Porto does not put a hotel there
}

// wantedIn drops the words that say no more than what the tool lists.
func (g *goal) wantedIn(things []string) (found []wanted) {
	about := topics().ofAll(things) | cues().ofAll(things)&(calendarTopic|travelTopic)
	for _, t := range g.targets() {
		w := wanted{clue: t.clue(), words: slices.DeleteFunc(slices.Clone(t.noun), func(word string) bool {
			return isThing(singular(word), things) || topics().of(word)&about != 0
		})}
		if len(w.words) == 0 {
			w.words, w.onlyField = t.qualifier, !t.with
		}
		if len(w.words) > 0 && !slices.ContainsFunc(found, func(other wanted) bool { return other.clue == w.clue }) {
			found = append(found, w)
		}
	}
	return found
}

// held has a byte for each wanted target, with a bit for each of its words that a record holds.
type held uint64

func (b *bearing) holds(value string, isTitle bool) (h held) {
	for i, w := range b.wanted {
		for k, word := range w.words {
			if strings.EqualFold(word, value) && (!isTitle || !w.onlyField) || isTitle && !w.onlyField && holdsWord(value, word) ||
				isDate(value) && strings.Contains(word, ":") && strings.HasPrefix(value[min(11, len(value)):], word) {
				h |= 1 << (8*i + k)
			}
		}
	}
	return h
}

func holdsWord(title, word string) bool {
	if !all(word, isAlnum) { // "pre-migration"
		return holdsPhrase(lower(title), word)
	}
	for w := range wordsOf(title) {
		if singular(w) == singular(word) {
			return true
		}
	}
	return false
}

// noteTargets notes the targets that a record fits. One that was fetched by its id, or that a call
// has just changed, was picked by the agent: it can be a rival, but not the only one.
func (w *walk) noteTargets(rec *record, fields []field) {
	for i, want := range w.wanted {
		if uint8(rec.held>>(8*i)) != 1<<len(want.words)-1 {
			continue
		}
		if handles := w.handlesOf(rec, fields, targeted, false); handles != nil && !w.forgeable {
			picked := *rec
			picked.sought = rec.sought || !w.lists && w.hasArguments && rec.part == "" || w.profile.Effect.HasSideEffect()
			w.fit(contest{want.clue, rec.part}, &picked, handles)
		}
	}
}
