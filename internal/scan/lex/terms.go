package lex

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
		if name != Word {
			terms = append(terms, Term{Concept: name, Quoted: quoted})
		}
		for i := range chunk {
			t := &chunk[i]
			quoted = quoted != (t.Concept == Quote)
			if name == Word && t.Concept != Underscore || keep.Has(t.Concept) {
				terms = append(terms, Term{t.Key, t.Concept, t.Inflected, quoted})
			}
		}
	}
	return terms
}

// chunkSize counts the leading tokens that neither a space nor a bracket parts.
func chunkSize(tokens []Token, text []byte) int {
	if parts(&tokens[0]) {
		return 1
	}
	n := 1
	for n < len(tokens) {
		before, t := tokens[n-1].End, &tokens[n]
		if t.Start != before && (t.Start != before+1 || text[before] != '-') || parts(t) {
			break
		}
		n++
	}
	return n
}

func parts(t *Token) bool {
	return t.glyph || t.Concept >= Comma && t.Concept <= Bang && t.Concept != Sign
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
