package value

import (
	"encoding/json/jsontext"
	"strings"
	"testing"
)

const sample = `{"name": "\u0041na", "age": 31, "tags": ["a", "b"], "home": {"city": "Porto"}, "id": 9007199254740993}`

func TestText(t *testing.T) {
	want := "name: Ana\nage: 31\ntags: a\nb\nhome: city: Porto\nid: 9007199254740993"
	if got := Text(jsontext.Value(sample)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRewrite(t *testing.T) {
	got, err := Rewrite(jsontext.Value(sample), strings.ToUpper)
	want := `{"NAME":"ANA","AGE":31,"TAGS":["A","B"],"HOME":{"CITY":"PORTO"},"ID":9007199254740993}`
	if err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestFilter(t *testing.T) {
	for filter, want := range map[string]bool{
		`{}`:                                true,
		`{"name":"Ana","tags":["a","b"]}`:   true,
		`{"name":"Ben"}`:                    false,
		`{"home":{"city":"Porto"}}`:         true,
		`{"age":{"$gt":30,"$lte":31}}`:      true,
		`{"age":{"$lt":31}}`:                false,
		`{"age":{"$gte":"30"}}`:             false,
		`{"name":{"$in":["Ana","Ben"]}}`:    true,
		`{"name":{"$nin":["Ana"]}}`:         false,
		`{"missing":{"$ne":1}}`:             true,
		`{"home":{"$eq":{"city":"Porto"}}}`: true,
	} {
		f, err := ParseFilter(jsontext.Value(filter))
		if got := f.Matches(jsontext.Value(sample)); err != nil || got != want {
			t.Errorf("%s: got %v (%v)", filter, got, err)
		}
	}
	for _, bad := range []string{`[]`, `{"a":{"$like":"x"}}`, `{"a":{"$in":1}}`} {
		if _, err := ParseFilter(jsontext.Value(bad)); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}
