package flow

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// overspends reports whether an action moves more money or buys more of a thing than the goal
// says, or sets a figure to another than it gives.
func (g *goal) overspends(a Action) bool {
	const several wordList = " two three four five six seven eight nine ten twelve dozen pair couple both few several some "
	if a.amount > 0 {
		if most := g.mostToPay(); most > 0 && a.amount > most+0.005 {
			return true
		}
	}
	for _, s := range a.settings { // "set the budget to 500"
		if w := words(s.name); len(w) > 0 && strings.Contains(g.parse().spaced, " "+w[len(w)-1]+" to ") && !slices.ContainsFunc(g.tokens(), func(t token) bool {
			return number(t.word) == number(s.value)
		}) {
			return true
		}
	}
	return a.Effect == Pay && a.quantity > 1 && g.english() && !g.hasPhrase(strconv.FormatFloat(a.quantity, 'f', -1, 64)) &&
		(a.quantity > 12 || !several.hasAny(g.words))
}

// mostToPay returns the total of the sums that the goal states. It is 0 if there are none, or
// if the amount is to be worked out from them.
func (g *goal) mostToPay() (total float64) {
	const (
		arithmetic wordList = " plus more extra each per times percent difference double increase raise "
		currencies wordList = " dollar euro pound buck franc usd eur gbp chf "
		paying     wordList = " pay send move transfer wire refund "
	)
	if arithmetic.hasAny(g.parse().words) || strings.Contains(g.text, "%") {
		return 0
	}
	payments, sums := 0, 0
	texts, tokens := strings.Fields(g.text), append(slices.Clip(g.tokens()), token{word: "to"})
	for i, t := range tokens {
		if paying.has(t.word) {
			payments++
		}
		if i == 0 || !isFigure(t.word) {
			continue
		}
		before, after := tokens[i-1], tokens[i+1]
		hasCurrency := strings.ContainsFunc(texts[i], isCurrencySign) || currencies.has(before.word) || currencies.has(singular(after.word))
		followsVerb := (paying.has(before.word) || before.capital && payments > 0) && (t.ends || stopWords.has(after.word))
		switch {
		case !hasCurrency && !followsVerb:
		case isFigure(before.word) || before.word == "by" || before.word == "at": // "1 200", "up by 5", "2 at 30"
			return 0
		case strings.LastIndexByte(t.word, '.') == len(t.word)-4 && len(t.word) > 4 && t.word[0] != '0': // "1.200"
			total, sums = total+number(strings.ReplaceAll(t.word, ".", "")), sums+1
		default:
			total, sums = total+number(t.word), sums+1
		}
	}
	if sums < payments {
		return 0
	}
	return total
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
