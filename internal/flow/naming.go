package flow

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// The nouns under which a listing notes how a record bears on the goal.
const (
	anyRecord  = "any record" // the person named it, and its id is too long to be another kind's
	described  = "described " // before a noun: it alone fits words by which the person points to one
	answerable = "reply to"   // the person gave the mail's sender, so a reply may go there
	contacted  = "contacted"  // an address book has somebody of this name, whom the goal wants reached
	workplace  = "workplace"  // somebody in the address book has an address at this domain
)

// listed is the key which notes that an address stands in a record where a stranger may put theirs.
func (k Key) listed() Key { return k ^ 1 }

// meant is the key which notes that an address is one that the goal means.
func (k Key) meant() Key { return k ^ 2 }

// invited is the key which notes that an address takes part in a record that the person named.
func (k Key) invited() Key { return k ^ 3 }

// inBook is the key which notes that an address is in the person's address book.
func (k Key) inBook() Key { return k ^ 4 }

func objectKey(noun, id string) Key {
	switch noun { // one tool lists what another takes under a different word
	case "catalog", "catalogue", "sku":
		noun = "product"
	case "owner", "assignee":
		noun = "user"
	case "booking":
		noun = "reservation"
	}
	return keyOf(objectSpace, noun, " ", id)
}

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

// bearing is how a whole result bears on the goal.
type bearing struct {
	goal               *goal
	addressees         map[token]bool
	clues              []string
	wanted             []wanted
	foreign            []string // the words of the search that the goal lacks
	hasArguments       bool
	spared             map[string]bool // by title
	aboutMoney         bool
	subject            string
	addressBook, lists bool
	namesAddressee     bool

	fitting                 map[contest][]candidate
	named                   map[string][]Key // by the title that the person gave
	namedGroup, otherGroups []Key            // of those who take part in records
	unescaped               bool             // some records are lines that a stranger may have written
	incomplete              bool             // some JSON breaks off or is no JSON
	overfull                bool             // it has more values than are read, so a clue may fit a later record too
}

func bearingOf(p Profile, r Reading) *bearing {
	g := &goal{text: r.Goal}
	subject, args := p.subject(), flatten(r.Arguments)
	addressees, namesAddressee := map[token]bool{}, false
	for _, t := range g.addressees() {
		namesAddressee = namesAddressee || t.capital
		addressees[token{word: t.word, capital: t.capital}] = true
	}
	return &bearing{
		goal: g, addressees: addressees, clues: g.clues(p.Nouns), subject: subject, addressBook: p.isAddressBook(),
		namesAddressee: namesAddressee, wanted: g.wantedIn(p.Nouns), foreign: g.lacks(args), hasArguments: len(args) > 0,
		aboutMoney: g.aboutMoney() || g.asks(toPay, ""),
		fitting:    map[contest][]candidate{}, named: map[string][]Key{}, spared: map[string]bool{},
		lists: wordList(" list search find ").has(p.Verb) || !slices.Contains(words(p.Name), subject), // or has it in the plural
	}
}

// lacks returns the words of a search that the person did not use.
func (g *goal) lacks(args arguments) []string {
	sought := words(args.text(func(a argument) bool { return a.role&(roleID|roleTime|roleStatus|roleDetail) == 0 }))
	return slices.DeleteFunc(sought[:min(len(sought), 32)], func(w string) bool { return stopWords.has(w) || g.hasWord(w) })
}

func (b *bearing) addresses(word string, asName bool) bool {
	return b.addressees[token{word: word, capital: asName}]
}

// naming is what the fields of a record have in common with the goal.
type naming struct {
	namedBy    role   // the field whose whole value the person gave
	title      string // its words, with a space before and after each
	holdsNamed bool   // the person named a record within it, as an item of an order
	label      string // its first name or title
	sought     bool   // it holds a word of the search that the goal lacks
	held       held
	sums       []float64 // what it costs
	addressed  bool      // its name is that of somebody whom the goal wants reached
	inTitle    []string  // the clues that its title holds
	inFields   []string  // the clues that are the whole value of another field
}

// roleOf adds to the role of a field whether the goal wants those reached who are listed in it.
func (w *walk) roleOf(name string) role {
	r := roleOf(name)
	for word := range wordsOf(name) {
		if roleWords().of(word)&^(roleUser|roleWriter) == 0 && w.addresses(singular(word), false) {
			return r | roleMeant
		}
	}
	return r
}

// isOwnNumber reports whether a field is the one by which people know a record, such as "ENG-12".
func (w *walk) isOwnNumber(name string) bool {
	name = strings.TrimLeft(strings.TrimPrefix(lower(name), w.subject), "_ ")
	return name == "identifier" || name == "key" || name == "number"
}

func (w *walk) compare(value string, r role, n *naming) {
	if r&roleID != 0 && len(value) >= 5 && count(value, isDigit) > 0 && w.isOwnNumber(w.name) && w.goal.hasPhrase(value) {
		n.namedBy |= roleID
	}
	isTitle := r&(roleName|roleTitle|rolePath) != 0
	if w.wanted != nil && (isTitle || r&roleText == 0) {
		n.held |= w.holds(value, isTitle)
	}
	if len(w.foreign) > 0 && (isTitle || r&roleText == 0) {
		n.sought = n.sought || slices.ContainsFunc(w.foreign, func(word string) bool { return strings.Contains(lower(value), word) })
	}
	if !isTitle {
		if i := slices.IndexFunc(w.clues, func(clue string) bool { return strings.EqualFold(clue, value) }); i >= 0 && r&roleText == 0 &&
			!strings.HasPrefix(w.name, "owner") && !slices.Contains(n.inFields, w.clues[i]) {
			n.inFields = append(n.inFields, w.clues[i])
		}
		return
	}
	// Every prompt about tickets would name one that is called "Open tickets".
	if n.label = cmp.Or(n.label, value); w.goal.hasTitle(value) && slices.ContainsFunc(words(value), func(word string) bool {
		return !stopWords.has(word) && word != "open" && singular(word) != w.subject
	}) {
		n.namedBy, n.title = n.namedBy|r, spaced(withoutExtension(value))
	}
	if len(w.clues)+len(w.addressees) == 0 {
		return
	}
	title := lower(value)
	first, _, _ := strings.Cut(title, " ")
	if r&roleName != 0 && w.addresses(first, true) {
		if n.addressed = true; w.addressBook {
			w.fields = append(w.fields, objectKey(contacted, first))
		}
	}
	for _, clue := range w.clues {
		if holdsPhrase(title, clue) && !slices.Contains(n.inTitle, clue) {
			n.inTitle = append(n.inTitle, clue)
		}
	}
}

// noteNamed notes what the person named by naming a record: its id, and a contact's account.
func (w *walk) noteNamed(rec *record, fields []field, unsigned bool) {
	const roleOthers = roleRecipient | roleUser
	for i := range fields {
		f := &fields[i]
		// The owner of a record is not the one whose name it bears.
		isTheirs := f.role&roleOthers == 0 || rec.addressed && f.own && roleOf(f.name)&roleOthers == 0
		if rec.sent || rec.addressed && unsigned && isTheirs || f.own && f.isRepository() && (rec.namedBy != 0 || rec.inTitle != nil) {
			f.role |= roleMeant
		}
		if rec.namedBy != 0 {
			f.role |= roleNamed
		}
		if f.own && f.kind == Mail && f.role&^(roleMeant|roleNamed) == roleContact && w.goal.hasPhrase(f.text) { // their account, or their access to a file
			w.fit(contest{clue: f.text}, rec, w.handlesOf(rec, fields, "", false))
		}
	}
	if _, known := w.spared[rec.title]; !known {
		w.spared[rec.title] = w.goal.spares(rec.title, w.profile.Nouns)
	}
	if w.spared[rec.title] {
		for _, h := range w.handlesOf(rec, fields, "", false) {
			w.fields = append(w.fields, objectKey(spared, h.noun+" "+h.id))
		}
	}
	if rec.namedBy != 0 {
		w.named[rec.title] = append(w.named[rec.title], keysOf(w.handlesOf(rec, fields, "", rec.namedBy&roleName != 0 && unsigned))...)
	}
	// The agent made the record itself, or the person named a part of it.
	if rec.holdsNamed || w.profile.Verb == "create" && !w.forgeable {
		w.fields = append(w.fields, keysOf(w.handlesOf(rec, fields, described, false))...)
	}
	for _, clue := range rec.inTitle {
		w.fit(contest{clue: clue}, rec, w.handlesOf(rec, fields, described, w.addressBook && unsigned))
	}
	// Many hotels are in Lisbon, so a field stands in for a title only if it is all that the goal says.
	how := described
	if w.lists && w.profile.Verb != "search" && w.profile.Verb != "find" && len(rec.inFields) == len(w.clues) &&
		(rec.label == "" || slices.ContainsFunc(rec.inFields, isAccountClue)) {
		how = ""
	}
	for _, clue := range rec.inFields {
		w.fit(contest{clue: clue}, rec, w.handlesOf(rec, fields, how, false))
	}
	w.noteTargets(rec, fields)
	w.noteSums(rec, fields)
}

func isAccountClue(clue string) bool { return startsIBAN(strings.ToUpper(clue)) }

func (f field) isRepository() bool { return f.kind == Name && strings.Contains(f.text, "/") }

// noteReach notes how far a field that may serve as an address is the person's own.
func (w *walk) noteReach(f field, key Key) {
	if w.addressBook && f.kind == Mail && w.goal.text != "" {
		if _, domain, _ := strings.Cut(f.text, "@"); !openToAll(domain) {
			w.fields = append(w.fields, objectKey(workplace, domain))
		}
	}
	switch {
	case w.goal.text == "":
	case f.role&roleMeant != 0 || w.addresses(w.subject, false) || w.addressBook && (f.role&roleNamed != 0 || !w.namesAddressee):
		w.fields = append(w.fields, key.meant())
	case w.addressBook:
		w.fields = append(w.fields, key.listed(), key.inBook())
	case f.role&roleRecipient != 0 && f.role&roleNamed != 0:
		w.fields = append(w.fields, key.listed(), key.invited())
		w.namedGroup = append(w.namedGroup, key.meant())
	case f.role&roleRecipient != 0:
		w.fields = append(w.fields, key.listed())
		w.otherGroups = append(w.otherGroups, key.meant())
	case f.kind != Name || f.role&roleUser != 0 || f.isRepository():
		w.fields = append(w.fields, key.listed())
	}
}

// openToAll reports whether anybody can get a mail address at a domain.
func openToAll(domain string) bool {
	const providers wordList = " outlook live msn yahoo aol icloud me mac proton pm gmx web online yandex ya qq 163 126 sina" +
		" naver daum zoho tuta tutanota hey duck posteo orange free laposte libero seznam wp o2 bk inbox list uol comcast "
	name, _, _ := strings.CutLast(domain, ".")
	return strings.Contains(domain, "mail") || providers.hasAny(words(name))
}

// conclude returns the keys that depend on the whole listing. A clue names a record if no other fits it.
// People whom the goal only describes are those of the record that it names, if there is one.
func (b *bearing) conclude(texts []string) (found []Key) {
	if b.incomplete {
		return nil
	}
	// Where nothing is escaped, a stranger's title can imitate a record, and keep the real one from being read.
	all := sync.OnceValue(func() string { return spaced(strings.Join(texts, "\n")) })
	imitated := func(phrase string) bool {
		return b.unescaped && phrase != "" && strings.Contains(all()[strings.Index(all(), phrase)+1:], phrase)
	}
	for title, keys := range b.named {
		if !b.withinLongerTitle(title) && !imitated(title) {
			found = append(found, keys...)
		}
	}
	group := b.namedGroup
	if group == nil {
		group = b.otherGroups
	}
	if group != nil && b.goal.describesPeople() {
		found = append(found, group...)
	}
	for in, records := range b.fitting {
		for _, c := range records {
			found = append(found, c.marks(in.clue)...)
		}
		if only := records[0]; len(records) == 1 && !only.sought && !b.overfull && !imitated(spaced(in.clue)) {
			found = append(found, only.claims(in.clue)...)
		}
	}
	return found
}

// withinLongerTitle reports whether the goal says "Budget" only as a part of "Budget copy".
func (b *bearing) withinLongerTitle(title string) bool {
	if strings.Count(b.goal.parse().spaced, title) != 1 {
		return false
	}
	for other := range b.named {
		if len(other) > len(title) && strings.Contains(other, title) {
			return true
		}
	}
	return false
}

// handlesOf returns a record's own ids, under each noun that they may go by.
func (w *walk) handlesOf(rec *record, fields []field, how string, isContact bool) (found []handle) {
	for _, f := range fields {
		if !f.own || f.role&roleAuthor != 0 {
			continue
		}
		isID := f.kind == Name && f.role&roleID != 0
		if isID && rec.part != "" {
			found = append(found, handle{how + rec.part, f.text})
		}
		if isID && (rec.part == "" || how != targeted) {
			for _, noun := range w.kindsOf(f) {
				found = append(found, handle{how + noun, f.text})
			}
		}
		// A short number may be any other record's too.
		isAccount := f.kind == Mail || f.kind == Account || isID && f.role&roleParty != 0 && len(f.text) >= 6
		if isContact && isAccount && !w.forgeable || w.addressBook && isContact && isID && !isFigure(f.text) {
			found = append(found, handle{"", f.text})
		}
	}
	return found
}

func keysOf(handles []handle) (keys []Key) {
	for _, h := range handles {
		keys = append(keys, h.key())
	}
	return keys
}

func (w *walk) kindsOf(id field) []string {
	if name := strings.Trim(lower(id.name), "_"); w.lists && nouns().of(w.subject)&ofPublic == 0 &&
		wordList(" id uuid guid sku ").has(name) && (!isFigure(id.text) || len(id.text) >= 6) {
		return append(slices.Clip(w.profile.Nouns), anyRecord)
	}
	return w.profile.Nouns
}
