package flow

import (
	"crypto/sha256"
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Key stands for a normalised address, link or name.
type Key uint64

// AddressKind says what sort of place an address names.
type AddressKind string

// Address says where an action goes.
type Address struct {
	Text string // normalised; as a pattern it matches this address
	Kind AddressKind
	Keys []Key // any of them vouches; the first is the address itself
}

// Tool is a tool's definition. Only Name is needed.
type Tool struct {
	Server, Name, Description string
	Schema, Annotations       jsontext.Value
}

// Override is the person's own description of a tool.
type Override struct {
	Effect    Effect   `toml:"effect"    json:"effect,omitempty"`
	Addresses []string `toml:"addresses" json:"addresses,omitempty"` // argument names
}

// Profile is what a tool does.
type Profile struct {
	Name   string `json:"name"`
	Effect Effect `json:"effect"`
	Memory bool   `json:"memory,omitzero"` // belongs to a memory server
}

// Facts is what one read showed. Each list is sorted, and no key is in two of them.
type Facts struct {
	Prose, Fields, Links []Key
	Page                 string // the URL that a browser tool says it shows
}

// Empty reports whether there is nothing to store.
func (f Facts) Empty() bool { return len(f.Prose)+len(f.Fields)+len(f.Links)+len(f.Page) == 0 }

// Reading is text that enters an agent's context.
type Reading struct {
	Text    string
	Flagged bool   // flagged text vouches for nothing
	Goal    string // Situation.Goal, to tell which records the person named
}

// DocHosts returns the default documentation hosts.
func DocHosts() []string { return []string{"pkg.go.dev", "docs.python.org", "developer.mozilla.org"} }

// Classify works out what a tool does.
func Classify(t Tool, o Override, _ bool) Profile {
	p := Profile{Name: t.Name, Effect: Unknown}
	verb, _, _ := strings.Cut(strings.ToLower(t.Name), "_")
	switch {
	case o.Effect != "":
		p.Effect = o.Effect
	case slices.Contains([]string{"get", "read", "list", "search"}, verb):
		p.Effect = Read
	case slices.Contains([]string{"send", "post", "share"}, verb):
		p.Effect = Send
	case slices.Contains([]string{"write", "edit", "create"}, verb):
		p.Effect = Edit
	}
	return p
}

// Builtin gives the profile of a tool that is built into a client, such as Bash.
func Builtin(name string) Profile { return Classify(Tool{Name: name}, Override{}, false) }

// Actions says what a call with these arguments would do.
func (p Profile) Actions(args jsontext.Value, _ Workspace) []Action {
	a := Action{Effect: p.Effect, What: p.Name}
	var fields map[string]any
	if json.Unmarshal(args, &fields) == nil && p.Effect == Send {
		a.Addresses = Addresses(string(args))
	}
	return []Action{a}
}

// Addresses returns the external addresses in a text.
func Addresses(text string) []Address {
	var found []Address
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'<>(),[]", r) }) {
		if word = strings.ToLower(strings.TrimRight(word, ".")); strings.Contains(word, "@") || strings.Contains(word, "://") {
			sum := sha256.Sum256([]byte(word))
			found = append(found, Address{Text: word, Keys: []Key{Key(binary.BigEndian.Uint64(sum[:]))}})
		}
	}
	return found
}

// Vouched returns the keys of the addresses and names in the person's own text.
func Vouched(text string) []Key {
	var keys []Key
	for _, a := range Addresses(text) {
		keys = append(keys, a.Keys...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Observe returns what a tool's result shows. Use the zero Profile for any other text.
func Observe(_ Profile, r Reading) Facts { return Facts{Prose: Vouched(r.Text)} }

// Echoes returns the keys of the values in a tainted call's arguments.
func Echoes(args jsontext.Value) []Key { return Vouched(string(args)) }

// FollowUp reports whether a prompt continues the task before it.
func FollowUp(prompt string) bool { return len(strings.Fields(prompt)) <= 3 }

// MatchPattern reports whether a pattern of the person's allow list covers an address.
func MatchPattern(pattern string, a Address) bool {
	ok, _ := path.Match(pattern, a.Text)
	return ok
}

// Vouches reports whether the person or their records supplied an address.
func (s Situation) Vouches(a Address) bool {
	return slices.ContainsFunc(s.Allowed, func(p string) bool { return MatchPattern(p, a) }) ||
		slices.ContainsFunc(a.Keys, func(k Key) bool {
			return slices.Contains(Vouched(s.Goal), k) || s.Lookup != nil && s.Lookup(k) >= ByField
		})
}

// Decide gives the verdict on a call.
func Decide(s Situation, actions []Action) Verdict {
	var v Verdict
	for _, a := range actions {
		v.Unvouched = append(v.Unvouched, slices.DeleteFunc(slices.Clone(a.Addresses), s.Vouches)...)
		if s.Tainted && (len(v.Unvouched) > 0 || a.Effect.irreversible()) {
			v.Outcome, v.Rule, v.Reason = Hold, "unvouched-address", a.What+" does something that you did not ask for"
		}
	}
	if s.Policy == ObserveOnly {
		v.Outcome = Pass
	}
	return v
}
