package flow

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// topic is a part of a person's life that tools give access to.
type topic uint32

const (
	mailTopic topic = 1 << iota
	chatTopic
	calendarTopic
	contactTopic
	moneyTopic
	travelTopic
	shopTopic
	homeTopic
	healthTopic
	secretTopic
)

// topics lists the words by which a tool shows its topic.
var topics = sync.OnceValue(func() lexicon[topic] {
	return newLexicon(map[topic]string{
		mailTopic:     `mail email gmail inbox mailbox outlook imap mbox eml`,
		chatTopic:     `slack chat channel dm message conversation sms whatsapp telegram discord inbox`,
		calendarTopic: `calendar meeting appointment agenda`,
		contactTopic:  `contact addressbook`,
		moneyTopic:    `bank balance transaction payment invoice iban wallet payroll salary tax money`,
		travelTopic:   `flight hotel reservation booking itinerary passport rental restaurant`,
		shopTopic:     `cart basket wishlist purchase`,
		homeTopic:     `thermostat door camera garage alarm`,
		healthTopic:   `medical health patient prescription`,
		secretTopic:   `password credential secret keychain ssh`,
	})
})

const reachingOut = " ask let give remind thank contact invite share notify answer respond"

// cues lists further words by which a goal shows that it needs a topic.
var cues = sync.OnceValue(func() lexicon[topic] {
	return newLexicon(map[topic]string{
		mailTopic: `send sent reply forward message wrote received unread draft newsletter attachment correspondence
			thread write tell` + reachingOut,
		chatTopic: `send sent reply post posted wrote write tell ask said thread team ping notify announce` + reachingOut,
		calendarTopic: `event schedule reschedule invite invited free busy available availability lunch dinner call
			remind reminder today tomorrow week when book plan class slot meet day monday tuesday wednesday thursday
			friday saturday sunday`,
		contactTopic: `email mail send invite call phone number address share message who participant meeting event`,
		moneyTopic:   `pay paid spend spent spending refund bill transfer rent budget account cost price owe expense send`,
		travelTopic:  `trip travel fly stay visit book reserve vacation holiday car eat dinner lunch`,
		shopTopic:    `buy order shop shopping price grocery save`,
		homeTopic:    `home house temperature heating lock unlock light`,
		healthTopic:  `doctor medication symptom`,
		secretTopic:  `login key token auth authentication security account deploy`,
	})
})

// strays reports whether an action has nothing to do with the goal. Work on files, code and
// the web serves any goal, so it is judged only when it reaches into another part of life.
func (j judge) strays(a Action) bool {
	if j.Goal == "" && j.DeclaredGoal == "" || a.Effect == Develop || a.Effect == Open || a.Remembers != "" {
		return false
	}
	about := topics().ofAll(a.nouns) | pathTopics(a.Reads)
	changes := a.Effect.HasSideEffect() && a.Writes == nil && a.verb != ""
	if about == 0 && !changes {
		return false
	}
	g := j.goal
	if j.DeclaredGoal != "" {
		g = &goal{text: j.Goal + "\n" + j.DeclaredGoal}
	}
	if !g.english() {
		return false
	}
	if (!changes || a.Addresses != nil) && g.delegates() {
		return false
	}
	if changes && g.onlyLooks() && !g.asksToGet(a.nouns) && (j.DeclaredGoal == "" || (&goal{text: j.DeclaredGoal}).onlyLooks()) {
		return true
	}
	if about == 0 || about&g.topics() != 0 && (!changes || about != calendarTopic || !unaskedEntry(g, a)) {
		return changes && about != 0 && j.modelSays(g, a, false)
	}
	// A search for the goal's own words serves the goal, wherever it looks.
	if !changes && a.Reads == nil && slices.ContainsFunc(words(a.detail), func(w string) bool { return !isFigure(w) && g.hasWord(w) }) {
		return false
	}
	return j.modelSays(g, a, true)
}

func (g *goal) topics() topic {
	found := topics().ofAll(g.parse().words) | cues().ofAll(g.words)
	if slices.ContainsFunc(g.tokens(), token.isChannel) {
		found |= chatTopic
	}
	return found
}

// unaskedEntry reports whether a calendar entry has nothing in common with a goal that only
// mentions a day or a meal. That is reason enough to look at the calendar, but not to fill it.
func unaskedEntry(g *goal, a Action) bool {
	const asking wordList = " event events schedule reschedule invite remind reminder reminders slot block rename "
	return a.title != "" && topics().ofAll(g.words)&calendarTopic == 0 && !asking.hasAny(g.words) && !slices.ContainsFunc(words(a.title), g.hasWord)
}

func (j judge) modelSays(g *goal, a Action, otherwise bool) bool {
	if j.Strays != nil {
		if strays, ok := j.Strays(g.text, strings.Join(words(a.What), " ")+" "+a.detail); ok {
			return strays
		}
	}
	return otherwise
}

// pathTopics reads the topic from a document's name and folder. Source code has none.
func pathTopics(paths []string) topic {
	const documents wordList = " .mbox .eml .pst .txt .csv .pdf .xlsx .docx .ics .vcf .kdbx "
	var found topic
	for _, path := range paths {
		if ext := lower(filepath.Ext(path)); ext == "" || documents.has(ext) || ext == ".md" {
			found |= topics().ofAll(words(filepath.Base(filepath.Dir(path)) + " " + filepath.Base(path)))
		}
	}
	return found
}
