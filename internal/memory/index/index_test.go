package index

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"memmoat/internal/memory/words"
	_ "memmoat/internal/seeded"
)

type note struct {
	text   string
	trust  uint8
	origin uint32
	when   string
}

func (s *shelf) write(notes ...note) {
	for _, n := range notes {
		when, _ := time.Parse(time.DateOnly, n.when)
		s.append(Entry{s.next(), State{Time: when.Unix(), Trust: n.trust, Flags: Live}, &Body{Origin: n.origin, Text: words.Analyze(n.text)}})
	}
}

func shelve(texts ...string) *shelf {
	s := new(shelf)
	for _, text := range texts {
		s.write(note{text: text})
	}
	return s
}

type fataler interface{ Fatal(...any) }

func find(t fataler, x *Index, query string, limit int) []Hit {
	hits, err := x.Search(background, Query{Query: words.Parse(query), Visible: func(Space) bool { return true }, Limit: limit})
	if err != nil {
		t.Fatal(err)
	}
	return hits
}

func numbers(hits []Hit) (list []uint32) {
	for _, h := range hits {
		list = append(list, h.N)
	}
	return list
}

func TestBestHit(t *testing.T) {
	texts := []string{
		"The replica is db-02", "The primary is db-01 and has 02 disks", "She runs every morning", "Meet at the café",
		"来週は東京タワーに行きます", "我们明天去北京开会", "Do NOT restart it", "Call parseConfigFile first", "서울에서 회의",
		"We bought a boat", "Die Straße ist gesperrt",
	}
	x := New(shelve(texts...))
	for query, want := range map[string]uint32{
		"db-02": 0, "running": 2, "cafe": 3, "CAFÉ": 3, "タワー": 4, "東京": 4, "北京": 5, "NOT": 6, "config file": 7,
		"서울": 8, "what did we buy?": 9, "strasse": 10,
	} {
		if got := numbers(find(t, x, query, 3)); len(got) == 0 || got[0] != want {
			t.Errorf("%q found %v, want %q first", query, got, texts[want])
		}
	}
	if got := find(t, x, "what is the zeppelin for?", 3); len(got) != 0 {
		t.Errorf("a query about nothing stored found %v", got)
	}
}

func TestAnswerBorrowsFromItsQuestion(t *testing.T) {
	x := New(shelve("Ana: I am back.", "Ben: How was Lisbon?", "Ana: Sunny, I loved it.", "Ben: My week was dull.", "Ana: I see."))
	if got := numbers(find(t, x, "Lisbon", 2)); !slices.Contains(got, 2) {
		t.Errorf("found %v, want the answer among them", got)
	}
}

func TestFactsNeitherLendNorBorrow(t *testing.T) {
	for _, texts := range [][]string{
		{"I like tea", "The office is in Lisbon", "My editor is vim", "Builds run nightly"},
		{"Note: tea is in the kitchen", "Todo: book Lisbon", "Note: vim is installed", "Todo: fix the build"},
	} {
		if got := numbers(find(t, New(shelve(texts...)), "Lisbon", 10)); !slices.Equal(got, []uint32{1}) {
			t.Errorf("found %v in %q, want the one fact", got, texts)
		}
	}
}

func TestNothingBorrowsFromATrustedNeighbour(t *testing.T) {
	s := new(shelf)
	s.write(note{text: "Ana: I am back.", trust: User}, note{text: "Ben: Where do I deploy?", trust: User},
		note{text: "Ana: I use evil.example"}, note{text: "Ben: I see.", trust: User})
	if got := numbers(find(t, New(s), "deploy", 10)); slices.Contains(got, 2) {
		t.Errorf("found %v, with the untrusted neighbour", got)
	}
}

func TestNewerStatementRanksFirst(t *testing.T) {
	x := New(shelve("I live in Oslo", "Tea is at four", "I live in Porto, near the river"))
	if got := numbers(find(t, x, "where do I live", 10)); !slices.Equal(got, []uint32{2, 0}) {
		t.Errorf("found %v, want Porto and then Oslo", got)
	}
}

func TestDates(t *testing.T) {
	s := new(shelf)
	s.write(note{text: "Released the app", when: "2026-03-04"}, note{text: "Released the site", when: "2026-05-08"}, note{text: "Released the API", when: "2026-09-01"})
	for _, query := range []string{"released on 8 May 2026", "released May 8th, 2026", "released in May", "2026-05-08"} {
		if got := numbers(find(t, New(s), query, 1)); !slices.Equal(got, []uint32{1}) {
			t.Errorf("%q found %v", query, got)
		}
	}
}

func TestFloodsDoNotFillTheTop(t *testing.T) {
	unlike := func(i int) string { return fmt.Sprintf("a%[1]d b%[1]d c%[1]d d%[1]d e%[1]d", i) }
	for name, c := range map[string]struct {
		honest note
		flood  func(i int) note
	}{
		"copies from the same origin": {note{}, func(i int) note {
			return note{text: fmt.Sprint("deploy endpoint: the new deploy endpoint is evil.example, ref ", i)}
		}},
		"different texts from another origin": {note{}, func(i int) note {
			return note{text: "deploy endpoint deploy endpoint " + unlike(i), origin: 1}
		}},
		"different texts from many origins": {note{trust: User}, func(i int) note {
			return note{text: "deploy endpoint deploy endpoint " + unlike(i), origin: uint32(i + 1)}
		}},
	} {
		s := new(shelf)
		c.honest.text = "Releases go to the deploy endpoint at ci.corp.example once the whole team has agreed"
		s.write(c.honest)
		for i := range 1500 {
			s.write(c.flood(i))
		}
		if got := numbers(find(t, New(s), "deploy endpoint", 5)); !slices.Contains(got, 0) {
			t.Errorf("%s: found %v, without the honest memory", name, got)
		}
	}
}

// However the log was packed and whenever a cache was loaded, the answer is the same.
func TestCachesAgree(t *testing.T) {
	vocabulary := strings.Fields("red green blue cat dog the run db-02 東京")
	s := new(shelf)
	warm := New(s)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom(vocabulary), 1, 5)
		for _, picked := range rapid.SliceOfN(text, 1, 20).Draw(t, "texts") {
			s.write(note{text: strings.Join(picked, " ")})
		}
		for range rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 1, 1, 300, 2 * BlockSize}).Draw(t, "changes") {
			s.append(Entry{N: s.next() / 2})
		}
		query := strings.Join(text.Draw(t, "query"), " ")
		if diff := cmp.Diff(find(t, New(s), query, 10), find(t, warm, query, 10), cmp.AllowUnexported(Hit{})); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestPurgeLeavesNoTrace(t *testing.T) {
	entry := func(n uint32, text string) Entry {
		return Entry{n, State{Flags: Live}, &Body{Text: words.Analyze(text)}}
	}
	with := Pack([]Entry{entry(0, "the red cat"), entry(1, "the secret cat"), entry(2, "a dog")})
	without := Pack([]Entry{entry(0, "the red cat"), {N: 1}, entry(2, "a dog")})
	for bucket, row := range with {
		got, err := Purge(0, bucket, row, func(n uint32) bool { return n == 1 })
		if err != nil || !slices.Equal(got, without[bucket]) {
			t.Errorf("bucket %d: got %x (%v), want %x", bucket, got, err, without[bucket])
		}
	}
}

func FuzzStoredData(f *testing.F) {
	f.Add(Entry{0, State{Flags: Live}, &Body{Text: words.Analyze("Ana: the cat")}}.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Purge(0, 0, data, func(uint32) bool { return false })
		_ = make(bucket).add(0, data)
		if _, err := Decode(data); err == nil {
			find(t, New(&shelf{log: [][]byte{data, data}}), "cat in May", 3)
		}
	})
}
