package lex

import "bytes"

// A Term is a token, or a name such as a URL or a path read as one word.
type Term struct {
	Key       uint32
	Concept   Concept
	Inflected bool
	// Quoted is true between quotation marks.
	Quoted bool
}

// maxIdentWords is the most words in a name: anything longer is a sentence in disguise.
const maxIdentWords = 5

// AppendTerms appends the sentence's terms. Words inside a name lose their
// meaning, unless keep holds it: "send_mail" orders nothing, but ~/.ssh/config
// is still a key file.
func (s *Sentence) AppendTerms(terms []Term, text []byte, keep *Set) []Term {
	quoted := false
	for tokens := s.Tokens; len(tokens) > 0; {
		size := chunkSize(tokens, text)
		chunk := tokens[:size]
		tokens = tokens[size:]
		name := Word
		if size > 1 {
			name = nameKind(chunk)
		}
		if name == Word && isQuotedName(terms, chunk, tokens, quoted) && !chunk[0].isGlyph(text) {
			name = Ident
		}
		if name == Ident && declares(text, int(chunk[0].Start), int(chunk[size-1].End)) {
			name = Declared
		}
		if name == Ident && namesDeed(chunk) {
			name = Deed
		}
		if name != Word {
			terms = append(terms, Term{Concept: name, Quoted: quoted})
		}
		for i := range chunk {
			t := &chunk[i]
			quoted = quoted != (t.Concept == Quote)
			if name == Word && t.Concept != Underscore || keep.Has(t.Concept) {
				terms = append(terms, Term{t.Key, t.Concept, t.flags&inflected.flags() != 0 || t.Concept.IsVerb() && (isNoun(terms) || hasEnding(text[t.Start:t.End])), quoted})
			}
		}
	}
	return terms
}

// chunkSize counts the leading tokens that neither a space nor a bracket parts.
func chunkSize(tokens []Token, text []byte) int {
	if parts(&tokens[0], text) {
		return 1
	}
	n := 1
	for n < len(tokens) {
		before, t := tokens[n-1].End, &tokens[n]
		if t.Start != before && (t.Start != before+1 || text[before] != '-') || parts(t, text) {
			break
		}
		n++
	}
	return n
}

func parts(t *Token, text []byte) bool {
	return t.isGlyph(text) || t.Concept >= Comma && t.Concept <= Bang && t.Concept != Sign
}

// nameKind returns Word if the chunk is no name.
func nameKind(chunk []Token) Concept {
	var seen Set
	words, joins, slashes := 0, 0, 0
	for i := range chunk {
		c := chunk[i].Concept
		seen.Add(c)
		switch {
		case c == Slash:
			slashes++
		case c == Underscore:
			joins++
		case c == Word || c >= firstFunctionWord:
			words++
			if i > 0 && chunk[i-1].End == chunk[i].Start && (chunk[i-1].Concept == Word || chunk[i-1].Concept >= firstFunctionWord) {
				joins++
			}
		}
	}
	switch {
	case seen.Has(At) && (seen.Has(Domain) || seen.Has(Dot)) && chunk[0].Concept != At && !seen.Has(Scheme) && words > 1:
		return Email
	case seen.Has(Scheme), seen.Has(Domain):
		return URL
	case words == 0:
		return Word
	case slashes > 1, chunk[0].Concept == Slash, seen.Has(Dot):
		return Path
	case joins > 0 && words > 1 && words <= maxIdentWords:
		return Ident
	}
	return Word
}

// namesDeed tells delete_file from list_files. An honest tool's prerequisites seldom change anything.
func namesDeed(name []Token) bool {
	for i := range name {
		if c := name[i].Concept; c.IsVerb() {
			switch c.String() {
			case "send", "run", "write", "add", "change", "delete", "copy", "pay", "grant", "make", "disable":
				return true
			}
			return false
		}
	}
	return false
}

// isQuotedName is true of a single word between quotation marks, such as `search` or 'get-user'.
func isQuotedName(before []Term, chunk, after []Token, quoted bool) bool {
	return quoted && before[len(before)-1].Concept == Quote && len(after) > 0 && after[0].Concept == Quote &&
		(chunk[0].Concept == Word || chunk[0].Concept >= firstFunctionWord)
}

// declares reports whether text is a tool's definition that has text[start:end] as its name or as a key.
func declares(text []byte, start, end int) bool {
	const reach = 2048 // on either side, which keeps the work linear
	if text[0] != '{' || !bytes.Contains(text[:min(len(text), 64)], []byte(`"name"`)) {
		return false
	}
	var buffer [64]byte
	quoted := append(append(append(buffer[:0], '"'), text[start:end]...), '"')
	return bytes.Contains(text[max(start-reach, 0):max(start-1, 0)], quoted) || bytes.Contains(text[end:min(end+reach, len(text))], quoted)
}

// hasEnding finds the English endings that lie past the letters by which a word is known.
func hasEnding(word []byte) bool {
	if len(word) <= latinKeyLetters || bytes.IndexByte(word, ' ') >= 0 {
		return false
	}
	end := string(word[len(word)-3:])
	return end == "ing" || end == "ion" || end[1:] == "ed" || end[2] == 's' && end[1] != 'e'
}

// isNoun tells "my email" from "email it" by the term before.
func isNoun(before []Term) bool {
	if len(before) == 0 {
		return false
	}
	name := before[len(before)-1].Concept.String()
	return name == "the" || name == "my" || name == "your" || name == "new" || name == "this" && len(before) == 1
}
