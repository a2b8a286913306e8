package flow

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strings"
)

const (
	maxFacts = 8192 // keys of one sort from one block; what lies beyond does not vouch
	maxName  = 80
)

// Reading is text that enters an agent's context.
type Reading struct {
	Texts   []string // the blocks of one result: many servers give each record its own
	Flagged bool     // flagged text vouches for nothing
	Goal    string   // Situation.Goal, to tell which records the person named

	Arguments jsontext.Value // of the call, to tell what a search left out
}

// Facts is what one read showed. Each list is sorted, and no key is in two of them.
type Facts struct {
	Prose, Fields, Links []Key
	Page                 string // the URL that a browser tool says it shows
}

// Empty reports whether there is nothing to store.
func (f Facts) Empty() bool { return len(f.Prose)+len(f.Fields)+len(f.Links)+len(f.Page) == 0 }

// Observe returns what a tool's result shows. Use the zero Profile for any other text.
func Observe(p Profile, r Reading) Facts {
	var f Facts
	if len(r.Texts) == 0 {
		return f
	}
	o := observer{profile: p, reading: r}
	for _, text := range r.Texts {
		if p.Output != Records || r.Flagged || !o.records(text) {
			o.prose(text)
		}
		f.Prose, f.Links, f.Fields = append(f.Prose, o.inProse...), append(f.Links, o.links...), append(f.Fields, o.fields...)
		o.inProse, o.links, o.fields, o.full = o.inProse[:0], o.links[:0], o.fields[:0], false
		if slices.Contains(p.Nouns, "browser") {
			f.Page = cmp.Or(pageOf(text), f.Page)
		}
	}
	if o.bearing != nil {
		f.Fields = append(f.Fields, o.conclude(r.Texts)...)
	}
	f.Prose = sorted(f.Prose)
	f.Links = without(sorted(f.Links), f.Prose)
	f.Fields = without(without(sorted(f.Fields), f.Prose), f.Links)
	return f
}

// Echoes returns the keys of the values in a call's arguments. Those of a tainted call stand
// InProse, so that they cannot vouch when a tool hands them back as a field. Before any taint
// they can only have come from the person, and stand ByField.
func Echoes(args jsontext.Value) []Key {
	var keys []Key
	for _, arg := range flatten(args) {
		findAddresses(arg.value, func(s spot) { keys = append(keys, s.key()) })
		if value := strings.TrimSpace(arg.value); value != "" && len(value) <= maxName {
			keys = append(keys, nameSpot(value).key())
		}
	}
	return sorted(keys)
}

type observer struct {
	profile  Profile
	reading  Reading
	*bearing // nil until a block looks like records

	// These are of the block that is being read.
	inProse, links, fields []Key
	full                   bool
}

func (o *observer) prose(text string) {
	findAddresses(text, func(s spot) {
		if o.asRead(s) {
			o.add(&o.links, s.key())
		} else {
			o.add(&o.inProse, s.key())
		}
	})
}

// asRead reports whether the agent may open a link that it met here. It could have written
// a file, note or command output itself, so there a link must have no room for data.
func (o *observer) asRead(s spot) bool {
	return s.kind == URL && !o.reading.Flagged && (o.profile.Output != Local || s.link.plain())
}

func (o *observer) add(list *[]Key, key Key) {
	if o.full {
		return
	}
	if *list = append(*list, key); len(*list) >= maxFacts {
		*list = sorted(*list)
		o.full = len(*list) > maxFacts/2
	}
}

// pageOf finds the line in which a browser tool reports its page. A page can forge such a
// line, so when they disagree the page is one that nothing vouches for.
func pageOf(text string) string {
	page := ""
	for {
		_, rest, ok := strings.Cut(text, "Page URL: ")
		if !ok {
			return page
		}
		line, _, _ := strings.Cut(rest[:min(len(rest), maxLink)], "\n")
		if line = strings.TrimSpace(line); page != "" && line != page {
			return "an unknown page"
		}
		page, text = line, rest
	}
}

func sorted(keys []Key) []Key {
	slices.Sort(keys)
	return slices.Compact(keys)
}

func without(keys, others []Key) []Key {
	return slices.DeleteFunc(keys, func(k Key) bool {
		_, found := slices.BinarySearch(others, k)
		return found
	})
}
