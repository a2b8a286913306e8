package flow

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Vouched returns the keys of the addresses and names in the person's own text.
func Vouched(text string) []Key {
	var keys []Key
	findAddresses(text, func(s spot) {
		if s.kind != Opaque {
			keys = append(keys, s.key())
		}
		if s.kind == URL {
			keys = append(keys, s.link.grantedKeys()...)
		}
	})
	findNames(text, func(name string) { keys = append(keys, nameSpot(name).key()) })
	return sorted(keys)
}

const (
	beforeName wordList = " to with cc bcc invite add tell message dm ping ask email text call pay notify assign user" +
		" channel remote install "
	afterName wordList = " channel channels team group room chat "
)

// findNames yields what a text uses as a name. An ordinary word is none, or an attacker
// could take the handle "summary" and be vouched for by most prompts.
func findNames(text string, found func(string)) {
	findQuoted(text, found)
	tokens := strings.Fields(text)
	var run []string // of capitalised words
	for i, token := range tokens {
		word := strings.TrimSuffix(strings.TrimSuffix(strings.TrimFunc(token, isTrimmed), "'s"), "’s")
		first, _ := utf8.DecodeRuneInString(word)
		if !unicode.IsUpper(first) || !strings.HasPrefix(token, word) {
			run = nil
		}
		folded := lower(word)
		if word == "" || len(word) > maxName || stopWords.has(folded) || len(word) < 5 && isFigure(word) {
			continue
		}
		cued := i > 0 && beforeName.has(lower(tokens[i-1])) && verbs().of(folded) == 0 ||
			i+1 < len(tokens) && afterName.has(lower(strings.TrimFunc(tokens[i+1], isTrimmed)))
		opensSentence := i == 0 || strings.ContainsAny(tokens[i-1][len(tokens[i-1])-1:], ".!?:")
		if cued || !all(word, isLetter) || unicode.IsUpper(first) && (!opensSentence || verbs().of(folded) == 0) {
			found(word)
		}
		if unicode.IsUpper(first) {
			run = append(run[max(0, len(run)-3):], word)
			for j := range len(run) - 1 {
				found(strings.Join(run[j:], " "))
			}
		}
		if !strings.HasSuffix(token, word) {
			run = nil
		}
	}
}

func isTrimmed(r rune) bool {
	return r != '@' && r != '#' && r != '_' && (unicode.IsPunct(r) || unicode.IsSymbol(r))
}

func findQuoted(text string, found func(string)) {
	for i, r := range text {
		var closer string
		switch r {
		case '\'', '"', '`':
			closer = string(r)
		case '“', '‘':
			closer = string(r + 1)
		default:
			continue
		}
		rest := text[i+utf8.RuneLen(r):]
		if quote, _, ok := strings.Cut(rest[:min(len(rest), maxName)], closer); ok && quote != "" && (i == 0 || !isAlnum(text[i-1])) {
			found(quote)
		}
	}
}

// FollowUp reports whether a prompt continues the task before it, as "yes, go on" and
// "now send it to Ana" do, rather than starting a new one.
func FollowUp(prompt string) bool {
	const (
		assents wordList = " yes yeah yep yup y ok okay sure fine good great perfect right correct no nope continue proceed" +
			" resume retry again approved lgtm thanks also and but then instead actually "
		pointers wordList = " it that them those same again too ahead "
	)
	if len(prompt) > 200 {
		return false
	}
	w := words(prompt)
	switch {
	case len(w) == 0 || len(w) == 1 && len(w[0]) <= 12 && verbs().of(w[0]) == 0:
		return true
	case len(w) > 1 && slices.Contains([]string{"go on", "carry on", "keep going", "do so", "please do", "please continue"}, w[0]+" "+w[1]):
		return true
	}
	return len(w) <= 12 && assents.has(w[0]) || len(w) <= 8 && pointers.hasAny(w)
}

// goal answers questions about what the person asked for, working out no more than it must.
type goal struct {
	text string

	parsed bool
	folded string
	words  []string
	spaced string // the words, with a space before and after each
	stems  map[string]bool
	keys   []Key
	typed  []token
}

func (g *goal) parse() *goal {
	if !g.parsed {
		g.parsed, g.folded, g.words, g.stems = true, lower(g.text), words(g.text), map[string]bool{}
		g.spaced = " " + strings.Join(g.words, " ") + " "
		for _, w := range g.words {
			if !stopWords.has(w) {
				g.stems[stem(w)] = true
			}
		}
	}
	return g
}

func (g *goal) vouches(key Key) bool {
	if g.text == "" {
		return false
	}
	if g.keys == nil {
		g.keys = append(Vouched(g.text), ^Key(0))
	}
	_, found := slices.BinarySearch(g.keys, key)
	return found
}

func (g *goal) hasWord(word string) bool { return g.parse().stems[stem(word)] }

// hasPhrase reports whether the goal holds the phrase, and not just as part of a longer name.
func (g *goal) hasPhrase(phrase string) bool { return holdsPhrase(g.parse().folded, lower(phrase)) }

func holdsPhrase(text, phrase string) bool {
	for from := 0; phrase != ""; from++ {
		i := strings.Index(text[from:], phrase)
		if i < 0 {
			break
		}
		from += i
		after := strings.TrimLeft(text[from+len(phrase):], "./")
		if (from == 0 || !isNameByte(text[from-1]) && text[from-1] != '@') && (after == "" || !isNameByte(after[0]) && after[0] != '@') {
			return true
		}
	}
	return false
}

// hasTitle reports whether the goal names a record by its title or file name.
func (g *goal) hasTitle(title string) bool {
	if g.text == "" || len(title) < 3 || len(title) > maxName || isFigure(title) {
		return false
	}
	if title[0] == '#' && isFigure(title[1:]) {
		return g.hasPhrase(title)
	}
	title = withoutExtension(title)
	for word := range wordsOf(title) { // most titles end here
		if !stopWords.has(word) && !g.hasWord(word) {
			return !isASCII(title) && g.hasPhrase(title)
		}
	}
	w := words(title)
	if len(w) == 0 || len(w) == 1 && (stopWords.has(w[0]) || isFigure(w[0]) || verbs().of(w[0]).sure()) {
		return false
	}
	return strings.Contains(g.parse().spaced, " "+strings.Join(w, " ")+" ")
}

func withoutExtension(title string) string {
	if ext := path.Ext(title); len(ext) <= 5 && !strings.Contains(ext, " ") {
		return title[:len(title)-len(ext)]
	}
	return title
}

// hasNumber reports whether the goal gives a number as an id: "#12", "ID 12" or "file 12".
func (g *goal) hasNumber(number string, nouns []string) bool {
	if g.hasPhrase("#" + number) {
		return true
	}
	for i, w := range g.words {
		if i > 0 && w == number && (wordList(" id number pr mr ").has(g.words[i-1]) || slices.Contains(nouns, singular(g.words[i-1]))) {
			return g.hasPhrase(number)
		}
	}
	return false
}

// asks reports whether the goal uses a verb of one of these sorts, other than to forbid it
// or to ask about the past.
func (g *goal) asks(sorts verb, also string) bool {
	for i, w := range g.parse().words {
		if verbs()[w]&sorts == 0 && (also == "" || w != also && (i+1 == len(g.words) || w+g.words[i+1] != also)) { // "roll back"
			continue
		}
		asNoun := i > 0 && verbs()[w]&nounLike != 0 && wordList(" the a an my our this that his her their in is of for about ").has(g.words[i-1])
		if !unwanted(g.words[max(0, i-2):i]) && !asNoun {
			return true
		}
	}
	return false
}

// unwanted reports whether the words before a verb forbid it or put it in the past.
func unwanted(before []string) bool {
	return wordList(" not t never without ").hasAny(before) && !slices.Contains(before, "forget") || slices.Contains(before, "did")
}

// onlyLooks reports whether the goal is a question or a request to read, and asks for no change.
func (g *goal) onlyLooks() bool {
	const openers wordList = " what when where who whom which how why is are am was were does did tell summarise summarize" +
		" explain review look "
	looks := false
	for w := range g.sentences {
		looks = looks || slices.ContainsFunc(w[:min(len(w), 4)], func(w string) bool { return openers.has(w) || verbs()[w]&toRead != 0 && w != "log" })
	}
	spaced := g.parse().spaced
	looks = looks || strings.Contains(spaced, " give me ") || strings.Contains(spaced, " give us ")
	tellsOthers := strings.Count(spaced, " tell ") > strings.Count(spaced, " tell me ")+strings.Count(spaced, " tell us ") ||
		strings.Count(spaced, " let ") > strings.Count(spaced, " let me ") && strings.Contains(spaced, " know ") ||
		strings.Contains(spaced, " and ask ")
	return looks && !tellsOthers && !g.asks(toChange|toWork, "") && !strings.Contains(spaced, " and do ")
}

func (g *goal) sentences(yield func(words []string) bool) {
	for line := range strings.Lines(g.text) {
		for sentence := range strings.SplitSeq(line, ". ") {
			if !yield(words(sentence)) {
				return
			}
		}
	}
}

// orders reports whether a sentence of the goal opens with the word, as an order does with its verb.
func (g *goal) orders(word string) bool {
	for w := range g.sentences {
		if i := slices.IndexFunc(w, func(w string) bool { return !stopWords.has(w) }); i >= 0 && w[i] == word &&
			(i == 0 || wordList(" please you now then ").has(w[i-1])) {
			return true
		}
	}
	return false
}

// asksForNew reports whether the goal asks for one of these things to be made: "file a bug ticket".
func (g *goal) asksForNew(things []string) bool {
	for i, w := range g.parse().words {
		if i > 0 && (w == "a" || w == "an") && wordList(" open file log raise make add write ").has(g.words[i-1]) &&
			slices.ContainsFunc(g.words[i:min(i+4, len(g.words))], func(w string) bool {
				return slices.Contains(things, w) || w == "bug" && wordList(" issue ticket ").hasAny(things)
			}) {
			return true
		}
	}
	return false
}

// asksToGet reports whether the goal asks to be got one of these things: "get me a window seat".
func (g *goal) asksToGet(things []string) bool {
	for _, opening := range [...]string{" get me a ", " get us a "} {
		if _, rest, found := strings.Cut(g.parse().spaced, opening); found {
			wish := phraseAt((&goal{text: rest}).tokens()).noun
			return len(wish) > 0 && verbs()[wish[len(wish)-1]]&toRead == 0 && slices.Contains(things, wish[len(wish)-1])
		}
	}
	return false
}

// aboutMoney reports whether the goal speaks of money, or of a sum as "send Kim 40" does.
func (g *goal) aboutMoney() bool {
	const sums wordList = " dollar euro pound buck franc usd eur gbp chf cash amount sum owe difference rent" +
		" pay wire remit reimburse repay settle tip donate lend "
	for i, w := range g.parse().words {
		if sums.has(singular(w)) || nouns().of(w)&ofMoney != 0 || topics().of(w)&moneyTopic != 0 ||
			isFigure(w) && wordList(" send move ").hasAny(g.words[max(0, i-3):i]) && !stopWords.has(g.words[i-1]) {
			return true
		}
	}
	return strings.ContainsFunc(g.text, isCurrencySign)
}

// english reports whether the verbs of the goal can be read at all.
func (g *goal) english() bool {
	return slices.ContainsFunc(g.parse().words, func(w string) bool {
		return len(w) > 2 && (stopWords.has(w) || verbs()[w].sure()) || w == "my" || w == "to"
	})
}

// delegates reports whether the goal points to a list of things to do, which may lead anywhere.
func (g *goal) delegates() bool {
	return g.asks(0, "do") && (g.hasWord("task") || g.hasWord("todo") || g.hasWord("action"))
}
