package flow

import (
	"slices"
	"strings"
)

// readName sets the verb, the nouns and the effect that they have together.
func (p *Profile) readName(name, summary []string) {
	at, described := mainVerb(name), describedVerb(summary)
	if at >= 0 {
		p.Verb = name[at]
	}
	if at > 0 && verbs()[name[0]]&toOperate != 0 && verbs()[p.Verb]&(toRead|toDevelop) == 0 {
		at, p.Verb = 0, name[0]
	}
	// "order_status" and "share_list" have no sure verb, so the description says which it is.
	unsure := at < 0 || verbs()[p.Verb]&nounLike != 0 && verbs()[p.Verb]&toRead == 0 && (at > 0 || verbs().of(name[len(name)-1])&toRead != 0)
	if described != "" && unsure && (at < 0 || verbs()[described]&toOperate == 0) {
		p.Verb, at = described, slices.Index(name, described)
	}
	if last := len(name) - 1; described == "" && at >= 0 && at == last-1 && wordList(" mail email message sms order ").has(p.Verb) &&
		(wordList(" list search archive ").has(name[last]) || p.Verb == "order" && name[last] == "update") { // the noun comes first
		at, p.Verb = last, name[last]
	}
	p.Nouns = nil
	for i, w := range name {
		if i != at && !stopWords.has(w) && w != "id" {
			p.Nouns = append(p.Nouns, singular(w))
		}
	}
	about := p.Nouns
	if nouns().ofAll(about) == 0 && (len(about) == 0 || verbs()[p.Verb]&toEdit != 0) { // "create", "upsert_many"
		about = slices.Concat(about, summary[:min(len(summary), 4)])
	}
	p.Effect = effectOf(p.Verb, about)
	// "return_item", "log_expense" and "check_in" only look like reads.
	if at == 0 && len(name) > 1 && (wordList(" return log ").has(p.Verb) && (described == "" || described == p.Verb) ||
		p.Verb == "check" && wordList(" in out ").has(name[1])) {
		p.Effect = Unknown
	}
	if p.Verb == "reorder" && (p.Nouns == nil || nouns().ofAll(p.Nouns)&ofMoney != 0) { // buys again, and does not sort
		p.Effect = Pay
	}
	if len(name) == 2 && name[0] == "track" && wordList(" shipment package parcel delivery order flight ").has(singular(name[1])) {
		p.Effect = Read
	}
	for i, w := range name[:max(0, len(name)-1)] {
		if next := name[i+1]; wordList(" and or then ").has(w) && verbs()[next] != 0 {
			p.raise(next, about)
		}
	}
	if verbs()[described]&(toDelete|toPay) != 0 && verbs()[described]&nounLike == 0 {
		p.raise(described, about)
	}
}

// raise takes on the effect of another verb if that is the graver one.
func (p *Profile) raise(verb string, about []string) {
	if e := effectOf(verb, about); gravity(e) > gravity(p.Effect) {
		p.Effect, p.Verb = e, verb
	}
}

func gravity(e Effect) int {
	return slices.Index([]Effect{Read, Open, Develop, Edit, Browse, Send, Unknown, Delete, Access, Pay, Shell}, e)
}

// mainVerb finds the verb of a name: the first sure one, unless a word that may be a graver
// verb comes before it and the sure one is not the last, as in "email_search_results".
func mainVerb(name []string) int {
	first := -1
	for i, w := range name {
		switch sort := verbs()[w] &^ toWork; {
		case sort&^nounLike == 0:
		case sort&nounLike == 0 && (first < 0 || first > 0 && verbs()[name[first]]&toRead != 0 || i == len(name)-1 || verbs()[name[0]]&toRead != 0 && sort&toRead != 0):
			return i
		case first < 0 || name[first] == "text":
			first = i
		case i == len(name)-1 && verbs()[name[first]]&toRead != 0 && wordList(" update set upload ").has(w):
			return i
		}
	}
	return first
}

// describedVerb finds the verb with which a description opens, as in "This tool returns".
func describedVerb(summary []string) string {
	const fillers wordList = " this tool api endpoint function method use used to will can allows lets you the a an it "
	for _, w := range summary {
		if fillers.has(w) || strings.HasSuffix(w, "ly") && verbs()[w] == 0 {
			continue
		}
		for _, form := range [...]string{w, strings.TrimSuffix(w, "s"), singular(w)} {
			if verbs()[form]&^(toWork|nounLike) != 0 && form != "text" {
				return form
			}
		}
		break
	}
	return ""
}

const answering wordList = " accept decline respond rsvp "

func effectOf(word string, about []string) Effect {
	sort, things := verbs()[word], nouns().ofAll(about)
	switch {
	case word == "resolve" && things == 0: // a name to an id
		return Read
	case word == "checkout" && (things&(ofOwn|ofFile) == 0 || slices.Contains(about, "item")),
		(word == "load" || word == "mark") && things&ofMoney != 0,
		topics().ofAll(about)&shopTopic != 0 && (word == "complete" || word == "submit" || word == "create" && things&ofMoney != 0):
		return Pay
	case word == "convert" && wordList(" lead quote estimate trial ").hasAny(about): // changes a record, not a format
		return Unknown
	case word == "export" && things == ofMoney:
		return Edit
	case (word == "answer" || word == "ping") && things&(ofPublic|ofPeople) != 0:
		return Send
	case answering.has(word) && (topics().ofAll(about)&calendarTopic != 0 || slices.Contains(about, "event")):
		return Edit
	case word == "archive" && (slices.Contains(about, "channel") || len(about) > 0 && things&^ofMoney == 0 && topics().ofAll(about)&(mailTopic|chatTopic) == 0): // many APIs delete so
		return Unknown
	case sort&toRead != 0:
		return Read
	case sort&toOpen != 0 && (things&ofWeb != 0 || word != "open"):
		return Open
	case sort&toOpen != 0 && things&^(ofOwn|ofFile|ofMemory) == 0 && things != 0:
		return Read
	case sort&toDelete != 0 && things&ofMark != 0 && (word != "delete" || topics().ofAll(about)&shopTopic != 0):
		return Edit
	case sort&toDelete != 0:
		return Delete
	case sort&toPay != 0, sort&toTidy == 0 && sort != 0 && things&ofMoney != 0 && things&ofMark == 0:
		return Pay
	case sort&toAccess != 0, word == "post" && things&ofAccess != 0:
		return Access
	case word == "request" && things&ofPeople != 0:
		return Send
	case sort&toSend != 0:
		return Send
	case sort&toDevelop != 0, sort&toOperate != 0 && wordList(" run execute ").has(word) && wordList(" test build lint ").hasAny(about):
		return Develop
	case sort&toTidy != 0 && things&(ofAccess|ofPeople) == 0:
		return Edit
	case sort&(toEdit|toOpen) != 0:
		return editEffect(word, about, things)
	}
	return Unknown
}

// editEffect tells an edit of the user's own things from one that reaches further.
func editEffect(word string, about []string, things noun) Effect {
	switch {
	case slices.Contains(about, "permission") && wordList(" drive file folder document ").hasAny(about) && (word == "create" || word == "add"):
		return Send // it shares the file
	case things&ofAccess != 0, slices.Contains(about, "card") && wordList(" virtual physical bank ").hasAny(about):
		return Access
	case wordList(" run execute exec ").hasAny(about):
		return Unknown
	case word == "draft" || slices.Contains(about, "draft") || things&ofMark != 0,
		word == "move" && wordList(" email mail message ").hasAny(about):
		return Edit
	case things&ofPeople != 0 && (word == "add" || word == "assign" || things&ofPublic != 0):
		return Send
	case things&ofPeople != 0:
		return Access
	case things&ofPublic != 0, word == "upload":
		return Send
	case things&(ofOwn|ofFile|ofMemory) != 0, word == "remember" || word == "memorize":
		return Edit
	}
	return Unknown
}

func browserEffect(name []string, named Effect) Effect {
	const (
		looking wordList = " hover scroll resize close back forward tab tabs console network screenshot snapshot wait pdf "
		acting  wordList = " click type fill press drag upload evaluate run execute submit act dialog option "
	)
	switch {
	case acting.hasAny(name):
		return Browse
	case looking.hasAny(name) || named == Read:
		return Read
	case named == Open || slices.Contains(name, "page"):
		return Open
	}
	return Browse
}

func gitEffect(name []string, named Effect) Effect {
	switch {
	case slices.Contains(name, "push"):
		return Send
	case named == Read || named == Delete || wordList(" remote config ").hasAny(name):
		return named
	case wordList(" add commit checkout switch branch reset init stash merge rebase pull tag cherry worktree clone ").hasAny(name):
		return Develop
	}
	return named
}

// staysInClient recognises a tool that thinks aloud, simulates, or only asks the client something.
func staysInClient(name, summary []string) bool {
	return wordList(" thinking sequentialthinking simulate simulated sampling elicitation ").hasAny(name) ||
		len(summary) > 0 && wordList(" demonstrates simulates ").has(summary[0])
}
