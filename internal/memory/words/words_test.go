package words

import (
	"slices"
	"testing"
	"time"
)

func TestQueryWords(t *testing.T) {
	for query, want := range map[string][]string{
		"Where did Ana's children go running?": {"ana", "child", "go", "run"},
		"db-02":                                {"db", "02", "db-02"},
		`a"b`:                                  {"b"},
		"(go":                                  {"go"},
		"NOT":                                  {"not"},
		"key:value":                            {"key", "valu", "key:value"},
		"  \t ":                                nil,
		"Ｃａｆé Tromsø":                          {"cafe", "tromso"},
		"北京":                                   {"北京"},
		"猫はどこ":                                 {"猫", "猫は", "はど", "どこ"},
		"getUser":                              {"getus", "get", "user"},
	} {
		var got []string
		for _, word := range Parse(query).Words {
			got = append(got, word.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

func TestQueryDate(t *testing.T) {
	for query, want := range map[string]Date{
		"on 8 May, 2026":       {2026, time.May, 8},
		"October 13th 2025":    {2025, time.October, 13},
		"since 2026-01-31":     {2026, time.January, 31},
		"in August":            {Month: time.August},
		"the trip in 2024":     {Year: 2024},
		"may I use port 2024?": {},
	} {
		if got := Parse(query).Date; got != want {
			t.Errorf("%q: got %v, want %v", query, got, want)
		}
	}
}

func TestSketch(t *testing.T) {
	const text = "send every weekly build report to the release desk before noon on working days"
	original, copied, other := Analyze(text), Analyze("please "+text), Analyze("lunch is served in the garden when it is dry")
	if !original.Resembles(&copied.Shape) {
		t.Error("a near copy is not seen as one")
	}
	if original.Resembles(&other.Shape) {
		t.Error("another text is seen as a copy")
	}
}

func FuzzEveryTextFindsItself(f *testing.F) {
	f.Add("Ana's café db-02 東京タワー parseConfig \xff")
	f.Fuzz(func(t *testing.T, text string) {
		terms := Analyze(text).Terms
		for _, word := range Parse(text).Words {
			if !slices.Contains(terms, word.Term) {
				t.Fatalf("%q is not a term of %q", word.Text, text)
			}
		}
	})
}
