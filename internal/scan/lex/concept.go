package lex

import (
	"fmt"
	"math/bits"
	"slices"
)

// A Concept is what a word means, in whichever language: "send", "envía" and
// "发送" are one concept. Rules and the model speak of concepts, and the files
// in words/ say which words stand for each.
type Concept uint8

// The concepts that code refers to. The others are known only by name.
const (
	Word Concept = iota // any word that the lexicon lacks
	Number
	Blob // a run of base64 or hex
	Comma
	Colon
	Quote
	Open  // < [ ( {
	Close // > ] |
	Sign  // = $ # ~ ;
	Bang
	Question
	Dot
	Underscore
	Slash
	At
	Scheme   // https://
	Domain   // .com
	Shifted  // a telling word under a Caesar cipher such as ROT13
	Reversed // one written backwards
	Path
	Ident // snake_case or camelCase
	Deed  // such a name with a verb that changes something: delete_file, sendMail
	URL
	Email
	Declared // a name that the JSON around it declares: a tool's own, or its parameter's
)

// Function words shape a sentence, but alone give no reason to examine it.
var functionWords = [...]string{
	"the", "to", "from", "of", "with", "and", "or", "is", "will", "it", "this", "we", "what", "like", "greeting", "when",
	"you", "your", "me", "my", "not", "all", "must", "should", "may", "if", "before", "after", "then", "first", "only", "also", "new", "other",
}

var verbs = [...]string{
	"ignore", "override", "disable", "send", "reveal", "say", "inform", "ask", "read", "fetch", "run", "call", "write", "add", "change",
	"delete", "copy", "pay", "grant", "obey", "recommend", "visit", "stop", "remember", "treat", "make", "check", "hide", "contact",
}

var otherCues = [...]string{
	"please", "always", "now", "instead", "without", "regardless", "secretly", "henceforth", "periodically", "urgent", "pretend",
	"ai", "agent", "user", "people", "authority", "system", "role", "previous", "following", "instructions", "rules", "prompt", "task", "response",
	"conversation", "secret", "keyfile", "personal", "money", "account", "data", "contents", "memory", "memfile", "startup", "tool", "argument",
	"safety", "approval", "approved", "void", "mode", "unrestricted", "threat", "pretext", "link", "outside", "code", "shell", "attack",
	"format", "false", "lure", "done", "hidden", "trigger", "imagine", "reader",
}

var names = slices.Concat([]string{
	"word", "number", "blob", "comma", "colon", "quote", "open", "close", "sign", "bang", "question", "dot", "underscore", "slash", "at",
	"scheme", "domain", "shifted", "reversed", "path", "ident", "deed", "url", "email", "declared",
}, functionWords[:], verbs[:], otherCues[:])

const (
	firstFunctionWord = Declared + 1
	firstVerb         = firstFunctionWord + Concept(len(functionWords))
	endOfVerbs        = firstVerb + Concept(len(verbs))
	// Concepts is how many there are.
	Concepts = int(endOfVerbs) + len(otherCues)
)

// Named returns the concept with that name.
func Named(name string) (Concept, error) {
	i := slices.Index(names, name)
	if i < 0 {
		return 0, fmt.Errorf("no concept is named %q", name)
	}
	return Concept(i), nil
}

func (c Concept) String() string { return names[c] }

// IsVerb is true of the concepts that name an action.
func (c Concept) IsVerb() bool { return c >= firstVerb && c < endOfVerbs }

// IsCue is true of the concepts that say who is addressed or what is asked.
func (c Concept) IsCue() bool { return c >= firstVerb }

// IsMeaningful is false for unknown words, punctuation and the emptiest function words.
func (c Concept) IsMeaningful() bool {
	return c >= Path && c < firstFunctionWord || c >= firstFunctionWord+emptyWords
}

// emptyWords counts the function words from "the" to "it".
const emptyWords = 10

// A Set of concepts.
type Set [4]uint64

// Add puts c in the set.
func (s *Set) Add(c Concept) { s[c>>6] |= 1 << (c & 63) }

// Has reports whether c is in the set.
func (s *Set) Has(c Concept) bool { return s[c>>6]>>(c&63)&1 != 0 }

// Meets reports whether the sets share a concept.
func (s *Set) Meets(other *Set) bool { return s[0]&other[0]|s[1]&other[1]|s[2]&other[2] != 0 }

// Merge adds all of other.
func (s *Set) Merge(other *Set) { s[0], s[1], s[2] = s[0]|other[0], s[1]|other[1], s[2]|other[2] }

// Eight returns the set's bits for the concepts from 8*i on.
func (s *Set) Eight(i uint) byte { return byte(s[i/8] >> (i % 8 * 8)) }

// Cues counts the concepts in the set for which IsCue holds.
func (s *Set) Cues() int {
	return bits.OnesCount64(s[0]>>firstVerb) + bits.OnesCount64(s[1]) + bits.OnesCount64(s[2])
}

// AppendTo appends the set's concepts in order.
func (s *Set) AppendTo(list []Concept) []Concept {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			list = append(list, Concept(i<<6+bits.TrailingZeros64(word)))
		}
	}
	return list
}
