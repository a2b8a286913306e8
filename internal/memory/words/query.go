package words

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// MaxQueryWords is how many different words of a query count.
const MaxQueryWords = 64

// A Query is a question, ready for ranking.
type Query struct {
	Words    []Word
	Date     Date // the day, month or year that the question names
	AsksTime bool // it asks when, or for how long
}

// A Word is one term of a query.
type Word struct {
	Text   string
	Term   Term
	Weight float32
}

// Parse reads a query. Filler words count only when there are no others.
func Parse(text string) Query {
	tokens := tokenize(text)
	q := Query{Date: findDate(unaccent(text)), AsksTime: asksTime(tokens)}
	if slices.ContainsFunc(tokens, func(t token) bool { return t.role != filler }) {
		tokens = slices.DeleteFunc(tokens, func(t token) bool { return t.role == filler })
	}
	if len(tokens) == 3 && tokens[1].text == tokens[0].text+tokens[2].text {
		tokens = tokens[1:2] // two ideographs alone are one word
	}
	for _, t := range tokens {
		q.add(Word{Text: t.text, Term: t.term(), Weight: weigh(t)})
	}
	return q
}

// Widen adds the words of a rephrased query, which count for less than those asked for.
func (q *Query) Widen(text string) {
	for _, t := range tokenize(text) {
		if t.role == content {
			q.add(Word{Text: t.text, Term: t.term(), Weight: weigh(t) * 0.4})
		}
	}
}

func (q *Query) add(word Word) {
	if len(q.Words) < MaxQueryWords && !slices.ContainsFunc(q.Words, func(w Word) bool { return w.Term == word.Term }) {
		q.Words = append(q.Words, word)
	}
}

func weigh(t token) float32 {
	switch {
	case t.role == variant && utf8.RuneCountInString(t.text) == 1:
		return 0.3
	case isVague(t.text):
		return 0.4
	}
	return 1
}

func asksTime(tokens []token) bool {
	if len(tokens) < 2 {
		return false
	}
	first, second := tokens[0].text, tokens[1].text
	return first == "when" || first == "how" && second == "long" ||
		slices.ContainsFunc(tokens[1:min(3, len(tokens))], func(t token) bool {
			return t.text == "year" || t.text == "month" || t.text == "week" || t.text == "date"
		})
}

// A Date is a day, a month or a year. The parts that were not named are zero.
type Date struct {
	Year  int
	Month time.Month
	Day   int
}

// Span returns when the date starts and ends, taking it to be in year if it names none.
func (d Date) Span(year int) (from, to time.Time) {
	if d.Year != 0 {
		year = d.Year
	}
	from = time.Date(year, max(d.Month, time.January), max(d.Day, 1), 0, 0, 0, 0, time.UTC)
	switch {
	case d.Day != 0:
		return from, from.AddDate(0, 0, 1)
	case d.Month != 0:
		return from, from.AddDate(0, 1, 0)
	}
	return from, from.AddDate(1, 0, 0)
}

// findDate returns the first date in text: 2026-05-08, 8 May 2026, May 8th, in May, in 2026.
func findDate(text string) Date {
	fields := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !isWordRune(r) && r != '-' })
	at := func(i int) string {
		if i < 0 || i >= len(fields) {
			return ""
		}
		return fields[i]
	}
	for i, field := range fields {
		if len(field) == len(time.DateOnly) && field[4] == '-' {
			if t, err := time.Parse(time.DateOnly, field); err == nil {
				return Date{t.Year(), t.Month(), t.Day()}
			}
		}
		if month := monthOf(field); month != 0 {
			d := Date{Month: month, Day: max(dayOf(at(i-1)), dayOf(at(i+1))), Year: max(yearOf(at(i+1)), yearOf(at(i+2)))}
			if d.Day != 0 || d.Year != 0 || leadsDate(at(i-1)) {
				return d
			}
		}
		if year := yearOf(field); year != 0 && leadsDate(at(i-1)) {
			return Date{Year: year}
		}
	}
	return Date{}
}

func leadsDate(word string) bool {
	return word == "in" || word == "of" || word == "during" || word == "last" || word == "from"
}

func monthOf(word string) time.Month {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return month
		}
	}
	return 0
}

func dayOf(word string) int { return numberIn(strings.TrimRight(word, "stndrh"), 1, 31) }

func yearOf(word string) int { return numberIn(word, 1970, 2100) }

func numberIn(word string, least, most int) int {
	if word == "" || word[0] > '9' {
		return 0
	}
	n, err := strconv.Atoi(word)
	if err != nil || n < least || n > most {
		return 0
	}
	return n
}
