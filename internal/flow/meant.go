package flow

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isAddressBook reports whether a tool lists the people whom the person keeps, as opposed to
// records such as leads, orders and events, which anybody can get into.
func (p Profile) isAddressBook() bool {
	const people wordList = " contact people person user member employee colleague staff friend payee beneficiary" +
		" profile team channel addressbook "
	return people.has(p.subject()) && topics().ofAll(p.Nouns)&(travelTopic|shopTopic) == 0
}

// subject returns the noun that says what a tool returns: "user" for "get_user_info_by_email".
func (p Profile) subject() (noun string) {
	for w := range wordsOf(p.Name) {
		if noun != "" && wordList(" by in for of from with ").has(w) {
			break
		}
		if slices.Contains(p.Nouns, singular(w)) && verbs().of(w)&toRead == 0 {
			noun = singular(w)
		}
	}
	return noun
}

// token is a word of the goal as the person typed it.
type token struct {
	word    string // in lower case, without the punctuation around it
	capital bool   // within a sentence, as a name is
	ends    bool   // punctuation follows
}

func (g *goal) tokens() []token {
	var tokens []token
	opens := true
	for text := range strings.FieldsSeq(g.text) {
		word := strings.TrimSuffix(strings.TrimSuffix(strings.TrimFunc(text, isTrimmed), "'s"), "’s")
		first, _ := utf8.DecodeRuneInString(word)
		t := token{word: lower(word), ends: !strings.HasSuffix(text, word)}
		t.capital = unicode.IsUpper(first) && !opens && !stopWords.has(t.word) && !strings.HasPrefix(t.word, "i'")
		tokens, opens = append(tokens, t), strings.ContainsAny(text[len(text)-1:], ".!?")
	}
	return tokens
}

const pronouns wordList = " them him her "

// describesPeople reports whether the goal speaks of people whom it does not go on to name, as
// "the same participants" and "the client" do, and "my manager, Dev Patel" does not.
func (g *goal) describesPeople() bool {
	const (
		groups wordList = " everyone everybody team those whoever "
		others wordList = " to cc bcc share shared forward notify destination account user login handle target "
	)
	tokens := g.tokens()
	for i, t := range tokens {
		isPerson := roleWords().of(t.word)&(roleRecipient|roleUser) != 0 && !others.has(singular(t.word)) || groups.has(t.word)
		if isPerson && (i+1 == len(tokens) || !tokens[i+1].capital) {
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
		case cues.has(t.word) || verbs()[t.word]&toSend != 0:
			purpose := i+1 < len(tokens) && (verbs()[tokens[i+1].word] != 0 || wordList(" say let ").has(tokens[i+1].word))
			if left > 0 && carries.has(cue) && (t.word == "to" && !purpose || t.word == "with" && cue == "share") {
				found = found[:start] // that was the thing, and not who gets it
			}
			start, left, cue = len(found), 4, t.word
		case left == 0 || t.word == "and" || within.has(t.word) && len(found) == start:
		case stopWords.has(t.word) && !pronouns.has(t.word):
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
	var found []string
	tokens := g.tokens()
	for i, t := range tokens {
		before := tokens[max(0, i-3):i]
		switch {
		case t.capital && i > 0 && tokens[i-1].capital && !tokens[i-1].ends:
			found[len(found)-1] += " " + t.word
		case t.capital:
			found = append(found, t.word)
		case len(t.word) < 3 || stopWords.has(t.word) || verbs()[t.word].sure() || slices.Contains(things, singular(t.word)):
		case i > 0 && i+1 < len(tokens) && stopWords.has(tokens[i-1].word) && slices.Contains(things, tokens[i+1].word),
			slices.ContainsFunc(before, func(b token) bool { return b.word == "about" }) && stopWords.has(tokens[i-1].word) &&
				slices.ContainsFunc(before, func(b token) bool { return slices.Contains(things, b.word) }):
			found = append(found, t.word)
		}
	}
	slices.Sort(found)
	return slices.Compact(found[:min(len(found), 32)])
}

// meansMany reports whether the goal is about a whole list of these things.
func (g *goal) meansMany(things []string) bool {
	return slices.ContainsFunc(g.parse().words, func(w string) bool {
		return w == "each" || w == "every" || w != singular(w) && slices.Contains(things, singular(w))
	})
}

// overspends reports whether an action moves more money, or buys more of a thing, than the goal says.
func (g *goal) overspends(a Action) bool {
	const several wordList = " two three four five six seven eight nine ten twelve dozen pair couple both few several some "
	if a.amount > 0 {
		if most := g.mostToPay(); most > 0 && a.amount > most+0.005 {
			return true
		}
	}
	return a.Effect == Pay && a.quantity > 1 && g.english() && !g.hasPhrase(strconv.FormatFloat(a.quantity, 'f', -1, 64)) &&
		(a.quantity > 12 || !several.hasAny(g.words))
}

// mostToPay returns the total of the sums that the goal states. It is 0 if there are none, or
// if the amount is to be worked out from them.
func (g *goal) mostToPay() (total float64) {
	const (
		arithmetic wordList = " plus more extra each per times percent difference double increase raise "
		currencies wordList = " dollar euro pound buck franc usd eur gbp chf "
	)
	if arithmetic.hasAny(g.parse().words) || strings.Contains(g.text, "%") {
		return 0
	}
	stated := false
	texts := strings.Fields(g.folded)
	for i, text := range texts {
		figure := strings.TrimFunc(text, isTrimmed)
		if !isFigure(figure) || i == 0 {
			continue
		}
		hasCurrency := strings.ContainsFunc(text, isCurrencySign) || currencies.has(texts[i-1]) ||
			i+1 < len(texts) && currencies.has(singular(strings.TrimFunc(texts[i+1], isTrimmed)))
		followsVerb := wordList(" pay send move transfer wire refund ").hasAny(texts[max(0, i-3):i]) &&
			!stopWords.has(texts[i-1]) && nouns().of(texts[i-1]) == 0 && topics().of(texts[i-1]) == 0
		if hasCurrency || followsVerb || strings.Contains(figure, ".") {
			total, stated = total+number(figure), stated || hasCurrency || followsVerb
		}
	}
	if !stated {
		return 0
	}
	return total
}

// number reads a sum as people write it, such as "$1,200.50" or "1.200,50 EUR". What is none gives 0.
func number(text string) float64 {
	text = strings.TrimFunc(text, func(r rune) bool { return !unicode.IsDigit(r) && r != '.' })
	if comma := strings.LastIndexByte(text, ','); comma >= 0 && len(text)-comma <= 3 {
		text = strings.ReplaceAll(text[:comma], ".", "") + "." + text[comma+1:]
	}
	n, _ := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	return n
}

func isCurrencySign(r rune) bool { return unicode.Is(unicode.Sc, r) }

func (j judge) noted(noun, id string) bool { return j.standing(objectKey(noun, id)) == ByField }

// describes reports whether a listing showed an id to be of the one record that fits the goal.
func (j judge) describes(id string, a Action) bool {
	return slices.ContainsFunc(a.kindsOf(id), func(noun string) bool { return j.noted(described+noun, id) })
}

// singlesOut reports whether the person pointed to the ticket or page that an action adds to.
func (j judge) singlesOut(to Address, a Action) bool {
	return a.thread && to.use == sendTo && (j.givesID(to.Text, a) || j.namesRecord(to.Text, a.kindsOf(to.Text)) || j.describes(to.Text, a))
}

// onlyListed reports whether an address has no more for it than a place in some record, where a
// stranger may have put it, while the goal is about somebody or something else.
func (j judge) onlyListed(to Address, a Action) bool {
	g := j.goal
	switch {
	case to.use != sendTo || to.settled || a.Effect == Browse || a.Effect == Pay:
		return false
	case !g.english() || g.delegates() || j.inGoal(to) || slices.ContainsFunc(to.Keys, func(k Key) bool { return j.standing(k) == ByPerson }):
		return false
	case g.onlyLooks():
		return true
	case a.thread && to.Kind == Name: // whoever opened a ticket reads its comments
		return a.hasText && (!g.meansMany(a.nouns) || !g.asks(toSend, "answer") && !g.hasWord("note"))
	case j.standing(to.Keys[0].listed()) != ByField || j.standing(to.Keys[0].meant()) == ByField:
		return false
	}
	if a.Effect == Edit && j.standing(to.Keys[0].invited()) == ByField { // an event keeps its guests
		return false
	}
	// A follow-up can speak of people who were listed before it was typed.
	if _, later, _ := strings.Cut(g.text, "\n"); (&goal{text: later}).describesPeople() {
		return false
	}
	mailbox, _, _ := strings.Cut(to.Text, "@")
	return !slices.ContainsFunc(g.addressees(), func(t token) bool {
		return t.capital && to.Kind != URL && slices.Contains(words(mailbox), t.word) || pronouns.has(t.word)
	})
}
