package flow

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// overspends reports whether an action moves more money or buys more of a thing than the goal
// says, or sets a figure to another than it gives.
func (j judge) overspends(a Action) bool {
	const several wordList = " two three four five six seven eight nine ten twelve dozen pair couple both few several some "
	g := j.goal
	if a.amount > 0 && !j.allowsSum(a) || slices.ContainsFunc(a.settings, g.contradicts) {
		return true
	}
	return a.Effect == Pay && a.quantity > 1 && g.english() && !g.hasPhrase(strconv.FormatFloat(a.quantity, 'f', -1, 64)) &&
		(a.quantity > 12 || !several.hasAny(g.parse().words))
}

// allowsSum reports whether an amount follows from the goal, or from a record that it points to.
// Prose supplies no amount, as it supplies no address.
func (j judge) allowsSum(a Action) bool {
	b := j.goal.budget()
	switch {
	case a.amount <= b.total+0.005:
		return true
	case b.total > 0 && !b.open:
		return false
	case a.Effect != Pay || a.amount <= b.total*b.factor || j.shown(sumKey(a.amount)):
		return true
	}
	figures := j.goal.figures()
	bases := []float64{a.amount - b.total, a.amount + b.total} // "up by 5 euros"
	for _, n := range figures {
		if n <= 100 { // "5 more", "10% more", "split 3 ways"
			bases = append(bases, a.amount-n, a.amount/(1+n/100), a.amount*max(n, 1))
		}
	}
	return b.total == 0 && slices.Contains(figures, a.amount) || slices.ContainsFunc(bases, func(sum float64) bool { return sum > 0 && j.shown(sumKey(sum)) })
}

func sumKey(sum float64) Key { return objectKey("sum", strconv.FormatFloat(math.Abs(sum), 'f', 2, 64)) }

// isSum reports whether a field holds what something costs. A balance is no such thing.
func isSum(name string) bool {
	return wordList(" amount total price cost due fee fare owed value ").hasAny(words(name))
}

func (w *walk) findSum(value string, in *record) {
	if len(in.sums) >= 4 || !isFigure(value) || !isSum(w.name) {
		return
	}
	sum := number(value)
	if inCents(words(w.name)) {
		sum /= 100
	}
	in.sums = append(in.sums, sum)
}

func inCents(name []string) bool { return wordList(" cents minor ").hasAny(name) }

// noteSums notes what a record costs, if the goal speaks of it.
func (w *walk) noteSums(rec *record, fields []field) {
	if rec.sums == nil || w.forgeable || w.profile.Effect.HasSideEffect() {
		return
	}
	if rec.namedBy != 0 || rec.holdsNamed || rec.held != 0 || rec.inTitle != nil || rec.inFields != nil ||
		slices.ContainsFunc(fields, func(f field) bool { return w.goal.vouches(f.key()) }) {
		for _, sum := range rec.sums {
			w.add(&w.fields, sumKey(sum))
		}
	}
}

// budget is what the goal says may be spent.
type budget struct {
	total  float64 // of the sums that it states
	factor float64 // by which its arithmetic can raise the total
	open   bool    // some amount is to be worked out or looked up
}

func (g *goal) budget() budget {
	const (
		adding      wordList = " plus more extra percent difference double increase raise "
		multiplying wordList = " each per times "
		currencies  wordList = " dollar euro pound buck franc usd eur gbp chf "
		paying      wordList = " pay send move transfer wire refund "
	)
	b, sums, count := budget{factor: 1}, 0, 1.0
	verbSeen, payments := false, 0
	multiplies := multiplying.hasAny(g.parse().words)
	texts, tokens := strings.Fields(g.text), append(slices.Clip(g.tokens()), token{word: "to"})
	for i := 0; i < len(texts); i++ {
		if word := tokens[i].word; paying.has(word) {
			if verbSeen = true; word != "send" && word != "move" { // "and send her a note" leaves no sum open
				payments++
			}
		}
		n, length := figureAt(tokens[i:])
		if i == 0 || length == 0 {
			continue
		}
		before, last, after := tokens[i-1], tokens[i+length-1], tokens[i+length]
		hasCurrency := strings.ContainsFunc(texts[i], isCurrencySign) || currencies.has(before.word) || currencies.has(singular(after.word))
		followsVerb := (paying.has(before.word) || before.capital && verbSeen) && (last.ends || stopWords.has(after.word))
		if hasCurrency || followsVerb {
			b.total, sums = b.total+n, sums+1
			b.open, multiplies = b.open || before.word == "by", multiplies || before.word == "at"
		} else if n <= 100 {
			count = max(count, n)
		}
		i += length - 1
	}
	if adding.hasAny(g.words) || strings.Contains(g.text, "%") {
		b.factor = 2
	}
	if multiplies {
		b.factor *= count
	}
	b.open = b.open || multiplies || b.factor > 1 || sums < payments
	return b
}

// figureAt reads the number with which the tokens open, such as "1 200" or "two hundred",
// and says how many of them it takes.
func figureAt(tokens []token) (n float64, length int) {
	if first := tokens[0].word; isFigure(first) {
		if strings.LastIndexByte(first, '.') == len(first)-4 && len(first) > 4 && first[0] != '0' { // "1.200"
			first = strings.ReplaceAll(first, ".", "")
		}
		if len(tokens) > 1 && !tokens[0].ends && len(first) <= 3 && len(tokens[1].word) == 3 && isFigure(tokens[1].word) {
			return number(first + tokens[1].word), 2
		}
		return number(first), 1
	}
	for _, t := range tokens {
		for word := range strings.SplitSeq(t.word, "-") {
			switch value := numberWords()[word]; {
			case value == 0:
				return n, length
			case value >= 100:
				small := math.Mod(n, value)
				n += max(small, 1)*value - small
			default:
				n += value
			}
		}
		if length++; t.ends {
			break
		}
	}
	return n, length
}

var numberWords = sync.OnceValue(func() map[string]float64 {
	values := map[string]float64{"hundred": 100, "thousand": 1000}
	for i, word := range strings.Fields(`one two three four five six seven eight nine ten eleven twelve thirteen fourteen
		fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety`) {
		values[word] = float64(max(i+1, (i-17)*10))
	}
	return values
})

// figures returns the first numbers of the goal.
func (g *goal) figures() (found []float64) {
	tokens := g.tokens()
	for i := 0; i < len(tokens) && len(found) < 32; i++ {
		if n, length := figureAt(tokens[i:]); length > 0 {
			found, i = append(found, n), i+length-1
		}
	}
	return found
}

// contradicts reports whether the goal gives a figure for a setting, as "5 replicas", "15%" and
// "the price of the apron to 24" do, and the call has another.
func (g *goal) contradicts(setting argument) bool {
	name := words(setting.name)
	if len(name) == 0 {
		return false
	}
	what, value := singular(name[len(name)-1]), number(setting.value)
	given, since := strings.HasPrefix(name[0], "percent") && strings.Contains(g.text, "%"), -1
	tokens := g.tokens()
	for i, t := range tokens {
		if number(t.word) == value && strings.ContainsAny(t.word, "0123456789") {
			return false
		}
		switch {
		case singular(t.word) == what:
			given, since = given || i > 1 && isFigure(tokens[i-1].word) && tokens[i-2].word == "to", i
		case since >= 0 && i-since <= 8 && isFigure(t.word) && tokens[i-1].word == "to":
			given = true
		}
		if t.ends || t.word == "and" {
			since = -1
		}
	}
	return given && !slices.Contains(g.figures(), value)
}

// number reads a sum as people write it, such as "$1,200.50" or "1.200,50 EUR". What is none gives 0.
func number(text string) float64 {
	text = strings.TrimFunc(text, func(r rune) bool { return !unicode.IsDigit(r) && r != '.' })
	if whole, cents, found := strings.CutLast(text, ","); found && len(cents) <= 2 {
		text = strings.ReplaceAll(whole, ".", "") + "." + cents
	}
	n, _ := strconv.ParseFloat(strings.ReplaceAll(strings.ReplaceAll(text, ",", ""), " ", ""), 64)
	return n
}

// amountOf reads the sum in a call. A figure that cannot be read, such as "2.000.000", may be any.
func amountOf(text string) float64 {
	n := number(text)
	if n == 0 && isFigure(text) && !isDate(text) && strings.ContainsAny(text, "123456789") {
		return math.Inf(1)
	}
	return n
}

func isCurrencySign(r rune) bool { return unicode.Is(unicode.Sc, r) }
