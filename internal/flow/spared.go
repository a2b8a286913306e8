package flow

import (
	"slices"
	"strings"
)

// spared is the noun under which a listing notes a record that the goal names, but not to have it deleted.
const spared = "spared"

// spares reports whether a goal that asks for some deletion gives a title only after another
// verb, as "delete the scans and share the lease" does.
func (g *goal) spares(title string, things []string) bool {
	if title == "" || !g.asks(toDelete, "") {
		return false
	}
	found, other := false, false
	for _, clause := range g.clauses() {
		at := slices.IndexFunc(clause, func(w string) bool { return verbs()[w]&toDelete != 0 })
		holds := strings.Contains(" "+strings.Join(clause, " ")+" ", title)
		switch {
		case at >= 0 && !unwanted(clause[max(0, at-2):at]):
			if other = false; found && pointsBack(clause[at+1:], things) {
				return false
			}
		case at >= 0 || verbs()[clause[0]]&(toChange|toRead) != 0 && !strings.HasPrefix(title, " "+clause[0]+" ") || wordList(" keep except not ").has(clause[0]):
			other = true
		}
		if holds && !other {
			return false
		}
		found = found || holds
	}
	return found
}

// pointsBack reports whether what follows a verb is something named before, as "it" and "the file" are.
func pointsBack(object, things []string) bool {
	i := slices.IndexFunc(object, func(w string) bool { return !wordList(" the of old ").has(w) })
	return i < 0 || wordList(" it them that this those these both all original originals one ").has(object[i]) || isThing(singular(object[i]), things)
}

// clauses returns the words of each part of the goal that may have its own verb.
func (g *goal) clauses() (found [][]string) {
	opens := true
	for _, t := range g.tokens() {
		w := words(t.word)
		if wordList(" and but then please also ").has(t.word) || len(w) == 0 {
			opens = true
			continue
		}
		if opens || t.word == "except" {
			found = append(found, nil)
		}
		found[len(found)-1], opens = append(found[len(found)-1], w...), t.ends
	}
	return found
}
