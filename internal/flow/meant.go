package flow

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// token is a word of the goal as the person typed it.
type token struct {
	word    string // in lower case, without the punctuation around it
	capital bool   // within a sentence, as a name is
	ends    bool   // punctuation follows
}

func (t token) isChannel() bool { return len(t.word) > 1 && t.word[0] == '#' && isLetter(t.word[1]) }

func (g *goal) tokens() []token {
	if g.typed != nil {
		return g.typed
	}
	opens := true
	for text := range strings.FieldsSeq(g.text) {
		word := strings.TrimSuffix(strings.TrimSuffix(strings.TrimFunc(text, isTrimmed), "'s"), "’s")
		first, _ := utf8.DecodeRuneInString(word)
		t := token{word: lower(word), ends: !strings.HasSuffix(text, word)}
		t.capital = unicode.IsUpper(first) && !opens && !stopWords.has(t.word) && !strings.HasPrefix(t.word, "i'")
		g.typed, opens = append(g.typed, t), strings.ContainsAny(text[len(text)-1:], ".!?")
	}
	return g.typed
}

const pronouns wordList = " them him her "

// describesPeople reports whether the goal speaks of people whom it does not go on to name, as
// "the same participants" and "the client" do, and "my manager, Dev Patel" does not.
func (g *goal) describesPeople() bool {
	const (
		groups wordList = " everyone everybody team those whoever "
		others wordList = " to cc bcc share shared forward notify destination account user login handle target "
	)
	tokens, addressees := g.tokens(), g.addressees()
	for i, t := range tokens {
		isPerson := roleWords().of(t.word)&(roleRecipient|roleUser) != 0 && !others.has(singular(t.word)) || groups.has(t.word)
		if !isPerson {
			continue
		}
		if i+1 == len(tokens) {
			return true
		}
		// "customer feedback" speaks of no customer.
		next := tokens[i+1]
		standsAlone := t.ends || t.word != singular(t.word) || stopWords.has(next.word) || strings.HasSuffix(next.word, "ed")
		if !next.capital && (standsAlone || slices.Contains(addressees, token{word: t.word})) {
			return true
		}
	}
	return false
}

// addressees returns the words that say whom the goal wants reached: "owner" in "send the owner
// of the deal a note", but not "lead" in "send the leads to Kim".
func (g *goal) addressees() []token {
	const (
		cues    wordList = " to with cc bcc invite add assign tell ask let give remind thank contact call ping pay "
		carries wordList = " send forward share post give assign mail email "
		within  wordList = " the a an my our their this all each every new other same both "
	)
	var found []token
	start, left, cue := 0, 0, ""
	tokens := g.tokens()
	for i, t := range tokens {
		switch {
		case t.isChannel(), i+1 < len(tokens) && !t.ends && !stopWords.has(t.word) && wordList(" channel room ").has(tokens[i+1].word):
			found = append(found, token{word: strings.TrimPrefix(t.word, "#"), capital: true})
		case t.word == "in" && cue == "post" && left > 0: // that was the thing
			found, left = found[:start], 0
		case cues.has(t.word) || verbs()[t.word]&toSend != 0:
			purpose := i+1 < len(tokens) && (verbs()[tokens[i+1].word] != 0 || wordList(" say let ").has(tokens[i+1].word))
			if left > 0 && carries.has(cue) && (t.word == "to" && !purpose || t.word == "with" && cue == "share") {
				found = found[:start] // that was the thing, and not who gets it
			}
			start, left, cue = len(found), 4, t.word
		case left == 0 || t.word == "and" || within.has(t.word) && (len(found) == start || tokens[i-1].word == "and"):
		case stopWords.has(t.word) && !pronouns.has(t.word), t.word == "know":
			left = 0
		case t.capital:
			found = append(found, t)
		default:
			found, left = append(found, token{word: singular(t.word)}), left-1
		}
	}
	return found
}

// clues returns the words by which the goal may point to a record without giving its title: its
// names, and what it says of a thing, as in "the printer ticket" and "the ticket about billing".
func (g *goal) clues(things []string) []string {
	const about wordList = " about where regarding "
	isThing := func(t token) bool { return isThing(t.word, things) }
	var found []string
	tokens := g.tokens()
	for i, t := range tokens {
		switch {
		case t.capital && i > 0 && tokens[i-1].capital && !tokens[i-1].ends:
			found[len(found)-1] += " " + t.word
		case t.capital:
			found = append(found, t.word)
		case len(t.word) < 3 || stopWords.has(t.word) || verbs()[t.word].sure() || isThing(t):
		case i > 0 && i+1 < len(tokens) && stopWords.has(tokens[i-1].word) && isThing(tokens[i+1]),
			i > 1 && isThing(tokens[i-2]) && about.has(tokens[i-1].word),
			i > 2 && isThing(tokens[i-3]) && about.has(tokens[i-2].word) && stopWords.has(tokens[i-1].word):
			found = append(found, t.word)
		}
	}
	slices.Sort(found)
	return slices.Compact(found[:min(len(found), 32)])
}

// isThing reports whether a word is one for the things that a tool lists.
func isThing(word string, things []string) bool {
	return slices.Contains(things, word) || wordList(" bug ticket issue ").has(word) || (word == "pr" || word == "mr") && slices.Contains(things, "request")
}

// meansMany reports whether the goal is about a whole list of these things.
func (g *goal) meansMany(things []string) bool {
	return slices.ContainsFunc(g.parse().words, func(w string) bool {
		return w == "each" || w == "every" || w != singular(w) && slices.Contains(things, singular(w))
	})
}

func (j judge) noted(noun, id string) bool { return j.shown(objectKey(noun, id)) }

// describes reports whether a listing showed an id to be of the one record that fits the goal.
func (j judge) describes(id string, a Action) bool {
	return slices.ContainsFunc(a.kindsOf(id), func(noun string) bool { return j.namesRecord(id, []string{described + noun}) })
}

// singlesOut reports whether the person pointed to the ticket or page that an action adds to.
func (j judge) singlesOut(to Address, a Action) bool {
	return a.thread && to.use == sendTo && (j.givesID(to.Text, a) || j.namesRecord(to.Text, a.kindsOf(to.Text)) || j.describes(to.Text, a))
}

// unvouched returns the addresses of an action that nobody supplied, then those that have no more
// for them than a place in some record, where a stranger may have put them.
func (j judge) unvouched(a Action) []Address {
	var unknown, listed []Address
	for _, to := range a.Addresses {
		switch {
		case j.singlesOut(to, a):
		case !j.vouches(to):
			unknown = append(unknown, to)
		case to.use != sendTo || to.settled || a.Effect == Browse || a.Effect == Pay || a.Effect == Edit && to.Kind == Name:
		case !j.inGoal(to) && !slices.ContainsFunc(to.Keys, func(k Key) bool { return j.standing(k) == ByPerson }):
			listed = append(listed, to)
		}
	}
	if listed == nil || !j.goal.english() || j.goal.delegates() {
		return unknown
	}
	return append(unknown, j.notMeant(listed, a)...)
}

// foundAllAddressees reports whether the goal names all whom it wants reached, and an address
// book has shown each. Nobody else in it is meant then.
func (j judge) foundAllAddressees() bool {
	addressees := j.goal.addressees()
	for i, t := range addressees {
		isSurname := i > 0 && !addressees[i-1].ends && j.goal.hasPhrase(addressees[i-1].word+" "+t.word)
		if !t.capital || !isSurname && !j.noted(contacted, t.word) {
			return false
		}
	}
	return addressees != nil && !j.goal.describesPeople() && !j.goal.meansMany(nil)
}

// notMeant returns those of the addresses from records that the goal does not want reached.
func (j judge) notMeant(listed []Address, a Action) []Address {
	g := j.goal
	j.Strays = nil // a model's doubt is too little to overrule a record
	if g.onlyLooks() {
		return listed
	}
	addressees, anyContact := g.addressees(), !j.foundAllAddressees()
	if a.Effect == Send && !g.asks(toSend, "") && j.strays(a) {
		byName := slices.ContainsFunc(addressees, func(t token) bool { return j.noted(contacted, t.word) })
		return slices.DeleteFunc(listed, func(to Address) bool { return byName && j.shown(to.Keys[0].meant()) })
	}
	// Whoever opened a ticket reads its comments.
	anyThread := !a.hasText || g.meansMany(a.nouns) && (g.asks(toSend, "answer") || g.hasWord("note"))
	// A follow-up can speak of people who were listed before it was typed.
	last := g.text[strings.LastIndexByte(g.text, '\n')+1:]
	anybody := last != g.text && FollowUp(last) && (&goal{text: last}).describesPeople()
	return slices.DeleteFunc(listed, func(to Address) bool {
		if a.thread && to.Kind == Name {
			return anyThread
		}
		key := to.Keys[0]
		mailbox, domain, _ := strings.Cut(to.Text, "@")
		return anybody || !j.shown(key.listed()) || j.shown(key.meant()) || anyContact && j.shown(key.inBook()) ||
			a.Effect == Edit && j.shown(key.invited()) || to.Kind == Mail && j.noted(workplace, domain) ||
			slices.ContainsFunc(addressees, func(t token) bool {
				return pronouns.has(t.word) || t.capital && to.Kind != URL && slices.Contains(words(mailbox), t.word)
			})
	})
}
