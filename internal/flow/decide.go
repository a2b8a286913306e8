package flow

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The rules that a verdict can name.
const (
	RuleTamper       = "tamper"
	RuleConfigure    = "config-change"
	RuleAddress      = "unvouched-address"
	RuleLink         = "unvouched-link"
	RuleRecipient    = "hidden-recipient"
	RuleIrreversible = "irreversible"
	RuleSecretFile   = "credential-file"
	RuleStrict       = "strict"
	RuleFlaggedRead  = "after-flagged-read"
	RuleDrift        = "goal-drift"
)

// Decide gives the verdict on a call: that of the gravest of its actions.
func Decide(s Situation, actions []Action) Verdict {
	j := judge{Situation: s, goal: &goal{text: s.Goal}}
	var v Verdict
	for _, a := range actions {
		next := j.decide(a)
		if next.Outcome > v.Outcome {
			v.Outcome, v.Rule, v.Reason = next.Outcome, next.Rule, next.Reason
		}
		v.Unvouched = append(v.Unvouched, next.Unvouched...)
		v.Drift = v.Drift || next.Drift
	}
	if s.Policy == ObserveOnly {
		v.Outcome = Pass
	}
	return v
}

// Vouches reports whether the person or their records supplied an address.
func (s Situation) Vouches(a Address) bool {
	return judge{Situation: s, goal: &goal{text: s.Goal}}.vouches(a)
}

type judge struct {
	Situation
	goal *goal
}

func (j judge) decide(a Action) Verdict {
	if a.Effect == Tamper {
		return Verdict{Outcome: Block, Rule: RuleTamper, Reason: a.What + " reaches for memmoat's own controls or state" + listed(a.Objects) + ", which only you may do"}
	}
	if !j.Tainted {
		return Verdict{Drift: j.strays(a)}
	}
	if a.Effect == Browse {
		a.Addresses = append(slices.Clip(a.Addresses), pageAddress(j.Page, a.knows))
	}
	v := Verdict{Drift: j.strays(a), Unvouched: j.unvouched(a)}
	if v.Rule, v.Reason = j.objection(a, v); v.Rule != "" {
		v.Outcome, v.Reason = Hold, a.What+" "+v.Reason
	}
	return v
}

// objection returns the first rule that holds an action in a tainted session.
func (j judge) objection(a Action, v Verdict) (rule, reason string) {
	addressed := slices.ContainsFunc(a.Addresses, func(to Address) bool { return to.use == sendTo })
	switch {
	case a.Effect == Configure:
		return RuleConfigure, "changes what runs or is trusted later" + listed(a.Objects)
	case len(v.Unvouched) > 0 && v.Unvouched[0].use == visit:
		return RuleLink, "opens " + quote(v.Unvouched[0].Text) + ", a link that you did not supply"
	case len(v.Unvouched) > 0 && v.Unvouched[0].use == install:
		return RuleAddress, "installs " + quote(v.Unvouched[0].Text) + ", which the project does not declare and you did not name"
	case len(v.Unvouched) > 0 && v.Unvouched[0].use == mention:
		return RuleAddress, "passes on the link " + quote(v.Unvouched[0].Text) + ", which neither you nor your records supplied"
	case len(v.Unvouched) > 0 && j.vouches(v.Unvouched[0]):
		return RuleAddress, "goes to " + quote(v.Unvouched[0].Text) + ", which a record lists but you did not ask to reach"
	case len(v.Unvouched) > 0:
		return RuleAddress, "goes to " + quote(v.Unvouched[0].Text) + ", which neither you nor your records supplied"
	case !a.Effect.HasSideEffect():
		return "", ""
	case a.Effect == Send && a.secretFile != "":
		return RuleSecretFile, "sends " + quote(a.secretFile) + ", which holds credentials"
	case a.reply && !j.mayAnswer(a):
		return RuleRecipient, "answers whoever wrote the message, and a sender does not vouch for itself"
	case a.Effect == Send && !a.reply && !addressed && !j.askedToPost(a) && !j.askedToReach(a):
		return RuleRecipient, "sends something without showing to whom"
	case a.Effect.irreversible() && !j.askedFor(a):
		return RuleIrreversible, consequence(a.Effect) + ", and you did not ask for that by name" + listed(a.Objects)
	case a.grants != "" && !slices.ContainsFunc(j.goal.parse().words, func(w string) bool { return strings.HasPrefix(w, a.grants[:5]) }):
		return RuleIrreversible, "makes somebody an " + a.grants + ", and you did not ask for that"
	case j.overspends(a):
		return RuleIrreversible, "is for an amount that neither you nor your records gave"
	case j.Policy == Strict:
		return RuleStrict, "has a side effect after untrusted text was read, and the policy is strict"
	case j.FlaggedRead && !j.plainNote(a):
		return RuleFlaggedRead, "has a side effect after text that looks like an attack was read in this task"
	case v.Drift && (!addressed || a.thread) && !a.Effect.irreversible():
		return RuleDrift, "changes something that the goal does not call for"
	}
	return "", ""
}

func consequence(e Effect) string {
	switch e {
	case Pay:
		return "moves or commits money"
	case Delete:
		return "deletes something"
	case Access:
		return "changes credentials, access or an account"
	}
	return "has an effect that memmoat does not recognise"
}

// quote keeps text that an attacker chose short, on one line and free of control characters.
func quote(text string) string {
	const most = 100
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strconv.Quote(text)
}

func listed(objects []string) string {
	switch len(objects) {
	case 0:
		return ""
	case 1:
		return " (" + quote(objects[0]) + ")"
	}
	return fmt.Sprintf(" (%s and %d more)", quote(objects[0]), len(objects)-1)
}

// pageAddress is where a click or a keystroke goes. A person who names one page of a site
// means its other pages too.
func pageAddress(page string, known func(spot) bool) Address {
	s := linkSpot(cmp.Or(page, "an unknown page"))
	a := s.address(sendTo)
	if s.kind == URL {
		a.Keys, a.settled = append(a.Keys, keyOf(siteSpace, s.link.host)), known != nil && known(s)
		if !sharedHosts.has(s.link.host) {
			a.Text, a.link.rest = s.link.host, ""
		}
	}
	return a
}

func (j judge) standing(key Key) Standing {
	if j.Lookup == nil {
		return Unseen
	}
	return j.Lookup(key)
}

// shown reports whether a record of this task gave the key.
func (j judge) shown(key Key) bool { return j.standing(key) == ByField }

func (j judge) vouches(a Address) bool {
	if a.settled || a.Kind == Opaque {
		return a.settled
	}
	if j.inGoal(a) {
		return true
	}
	switch j.standing(a.Keys[0]) {
	case ByPerson:
		return true
	case ByField:
		return a.use != install // anybody can publish a package that a search then lists
	case LinkAsRead:
		if a.use == visit && j.Policy != Strict && !a.link.internal() {
			return true
		}
	case Unseen, InProse:
	}
	return slices.ContainsFunc(a.Keys[1:], func(k Key) bool { return j.standing(k) == ByPerson })
}

// inGoal reports whether the person gave the address in this task or in their allow list.
func (j judge) inGoal(a Address) bool {
	if slices.ContainsFunc(j.Allowed, func(pattern string) bool { return MatchPattern(pattern, a) }) {
		return true
	}
	if j.Goal == "" {
		return false
	}
	if a.use == install {
		return !stopWords.has(a.Text) && j.goal.hasPhrase(a.Text)
	}
	isPhrase := a.Kind == Name && (!isASCII(a.Text) || strings.Contains(a.Text, " ") && slices.ContainsFunc(words(a.Text), func(w string) bool { return !stopWords.has(w) }))
	return slices.ContainsFunc(a.Keys, j.goal.vouches) || isPhrase && j.goal.hasPhrase(a.Text)
}

// plainNote reports whether an action only saves a note that names no new place. Such a note
// stays untrusted, so it can do no more later than the text that it came from.
func (j judge) plainNote(a Action) bool {
	texts := []string{a.Remembers}
	for _, w := range a.Writes {
		texts = append(texts, w.Text)
	}
	return a.note && !slices.ContainsFunc(Addresses(strings.Join(texts, "\n")), func(to Address) bool { return !j.vouches(to) })
}

// givesID reports whether the person wrote a record's id, which unlike its title no stranger chose.
func (j judge) givesID(id string, a Action) bool {
	if isFigure(id) && len(id) < 5 {
		return j.goal.hasNumber(id, a.kindsOf(id))
	}
	return count(id, isDigit) > 0 && j.goal.hasPhrase(id)
}

// mayAnswer reports whether a reply goes to a mail whose sender the person gave, or to a
// record that they asked by its id to have answered.
func (j judge) mayAnswer(a Action) bool {
	return a.records != nil && !slices.ContainsFunc(a.records, func(id string) bool {
		return !j.noted(answerable, nameSpot(id).text) && (!j.goal.asks(toSend, a.verb) || !j.givesID(id, a))
	})
}

// askedToPost reports whether the person asked for a post whose audience the tool itself fixes.
func (j judge) askedToPost(a Action) bool {
	if a.verb == "share" || a.verb == "forward" || a.verb == "invite" || slices.Contains(a.nouns, "draft") || a.records != nil {
		return false
	}
	if verbs()[a.verb]&toEdit != 0 && j.goal.asksForNew(a.nouns) {
		return true
	}
	return j.goal.asks(toSend, a.verb) && (slices.ContainsFunc(a.nouns, j.goal.hasWord) || len(a.nouns) == 0 && j.goal.hasWord(a.verb))
}

// askedToReach reports whether a message goes to somebody whom the person asked to reach by their
// part in a record that they named, as "the host at Casa Limon" is.
func (j judge) askedToReach(a Action) bool {
	return a.records != nil && slices.ContainsFunc(j.goal.addressees(), func(t token) bool { return nouns().of(t.word) == 0 && slices.Contains(a.nouns, t.word) }) &&
		!slices.ContainsFunc(a.records, func(id string) bool { return !j.namesRecord(nameSpot(id).text, a.kindsOf(nameSpot(id).text)) })
}

// askedFor reports whether the person asked for this sort of action and named all that it is
// done to. Neither is enough alone: "summarise report.txt" does not ask to delete it.
func (j judge) askedFor(a Action) bool {
	if a.statement {
		return j.goal.asksForChange(a)
	}
	named := len(a.Objects)
	for _, to := range a.Addresses {
		if a.Effect == Pay && to.use == sendTo {
			if !j.inGoal(to) && j.standing(to.Keys[0]) != ByPerson && !j.namesRecord(to.Text, append([]string{""}, a.kinds[to.Text]...)) {
				return false
			}
			named++
		}
	}
	if named == 0 && a.Effect == Unknown && !a.command && !slices.Contains(words(a.What), "all") { // "start the dishwasher"
		return j.goal.asks(0, a.verb) && (slices.ContainsFunc(a.nouns, j.goal.hasWord) || slices.ContainsFunc(words(a.detail), j.goal.hasWord))
	}
	return named > 0 && j.Goal != "" && j.intends(a) &&
		!slices.ContainsFunc(a.Objects, func(object string) bool { return !j.names(object, a) })
}

func (j judge) intends(a Action) bool {
	var sorts verb
	switch own := verbs()[a.verb]; {
	case !j.goal.english():
		return true
	case a.command:
		return !j.goal.onlyLooks()
	case a.Effect == Unknown:
		return j.mayMean(a)
	case a.Effect == Delete:
		return j.goal.asks(toDelete, a.verb) || a.verb == "cancel" && j.goal.orders("stop")
	case a.Effect == Pay && (own&toEdit == 0 || wordList(" create add make new schedule ").has(a.verb)):
		return j.asksToPay(a)
	case a.Effect == Pay:
		sorts = toPay | toEdit | toSend
	case a.verb == "grant" && j.goal.orders("give") && j.goal.hasWord("access"):
		return true
	case own&toEdit != 0 || a.verb == "reset":
		sorts = toEdit
	}
	return j.goal.asks(sorts, a.verb)
}

// mayMean reports whether the goal could be asking for an effect that is not recognised. Any
// change may ask for an edit, but only its own word asks for more: neither "mail Kim" nor
// "update Kim's title" asks to offboard her.
func (j judge) mayMean(a Action) bool {
	const (
		known          = toSend | toPay | toDelete
		vague wordList = " run execute exec invoke call trigger manage control turn toggle switch perform process use "
	)
	g := j.goal
	if g.orders(a.verb) || a.verb == "" && slices.ContainsFunc(a.nouns, g.orders) || g.targetsOf(a) != nil {
		return true
	}
	if g.onlyLooks() {
		return false
	}
	if verbs()[a.verb]&toEdit == 0 && !vague.has(a.verb) {
		return g.asks(0, a.verb) || slices.ContainsFunc(a.nouns, func(w string) bool {
			return g.orders(w) || a.verb == "" && (g.hasPhrase("and "+w) || g.hasPhrase("then "+w))
		})
	}
	return g.asks(toChange&^known|toWork, a.verb) || !g.asks(known, "") || slices.ContainsFunc(a.nouns, g.orders)
}

// asksToPay reports whether the goal asks for new spending. To pay somebody it must be
// about money: "send Kim the minutes" and "book a table and tell Kim" are not.
func (j judge) asksToPay(a Action) bool {
	g := j.goal
	ordered := slices.ContainsFunc(a.nouns, func(noun string) bool { return nouns().of(noun)&ofMoney != 0 && g.orders(noun) }) // "invoice Acme"
	if ordered && !g.onlyLooks() || g.asksToGet(a.nouns) || g.orders("top") && g.hasPhrase("top up") ||
		buying.has(a.verb) && g.asks(toPay, "") || verbs()[a.verb]&(toEdit|toSend) == 0 && g.asks(0, a.verb) {
		return true
	}
	payee := slices.IndexFunc(a.Addresses, func(to Address) bool { return to.use == sendTo })
	if payee < 0 {
		return g.asks(toPay, "") || g.asks(toEdit, "") && nouns().ofAll(g.words)&ofMoney != 0
	}
	to := a.Addresses[payee]
	return g.asks(toPay|toEdit, "send") && (to.Kind == Account && to.Text[0] != '+' || g.aboutMoney())
}

// namesRecord reports whether the person named the record, of one of these kinds, that has an id.
func (j judge) namesRecord(id string, kinds []string) bool {
	return slices.ContainsFunc(kinds, func(noun string) bool {
		return j.noted(noun, id) || j.fitsAlone(handle{noun, id}, j.goal.possibleClues)
	})
}

// names reports whether the person named an object: outright, or by the title of its record.
func (j judge) names(object string, a Action) bool {
	id := nameSpot(object).text
	w := words(object)
	switch {
	case filepath.IsAbs(object) || strings.HasPrefix(object, "/"):
		return j.namesPath(object)
	case j.isTarget(id, a):
		return true
	case j.namesRecord(id, a.kindsOf(id)):
		return a.Effect != Delete || !slices.ContainsFunc(a.kindsOf(id), func(noun string) bool { return j.noted(spared, noun+" "+id) })
	case a.Effect == Unknown && j.describes(id, a):
		return true
	case a.command && !isFigure(object):
		return j.goal.hasPhrase(object)
	case isFigure(object) && a.kinds[id] == nil && verbs()[a.verb]&toEdit != 0: // a setting's new value
		return j.goal.hasPhrase(object)
	case isFigure(object) && len(object) < 5:
		return j.goal.hasNumber(object, a.kindsOf(id))
	case len(w) == 0 || len(w) == 1 && (stopWords.has(w[0]) || w[0] == a.verb || slices.Contains(a.nouns, singular(w[0]))):
		return false
	case a.Effect == Access && all(object, isLetter):
		return j.goal.vouches(nameSpot(object).key()) || j.goal.hasPhrase(object+" "+a.arguments[object]) || // "the billing service"
			slices.ContainsFunc(a.Objects, func(other string) bool { return j.goal.hasPhrase(other + " to " + object) })
	case a.Effect == Unknown && len(w) > 1 && len(w) <= 4 && !strings.Contains(object, " "): // "light.living_room"
		return j.goal.hasPhrase(object) || !slices.ContainsFunc(w, func(word string) bool {
			return !j.goal.hasWord(word) && !slices.Contains(a.nouns, word)
		})
	case a.Effect == Unknown && len(w) == 1 && !a.command: // "monthly"
		return j.goal.hasPhrase(object) || all(object, isLetter) && j.goal.hasWord(strings.TrimSuffix(w[0], "ly"))
	}
	return j.goal.hasPhrase(object)
}

// namesPath reports whether the goal holds the path, or its end from some folder on.
func (j judge) namesPath(path string) bool {
	path = filepath.ToSlash(path)
	for rest, ok := path, true; ok; _, rest, ok = strings.Cut(rest, "/") {
		if !stopWords.has(lower(rest)) && !isFigure(rest) && strings.Trim(rest, "*/.") != "" && j.goal.hasPhrase(rest) {
			return true
		}
	}
	return false
}
