package flow

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"strings"

	"memmoat/internal/jsonstring"
)

const (
	maxAuthors = 16
	maxNesting = 32
)

var errTooDeep = errors.New("nested too deeply for a record")

// walk is one pass over JSON records.
type walk struct {
	*observer
	dec     *jsontext.Decoder
	text    string
	roles   map[string]role
	name    string  // of the member that is being read
	pending []field // of the objects that are still open

	forgeable bool // the text is lines that a stranger may have written, so no field vouches
}

type field struct {
	spot
	name string
	role role
	own  bool // lies in the innermost open object
}

// record is what decides, once an object has ended, which of its fields vouch.
type record struct {
	start   int  // of its fields in walk.pending
	nested  bool // it is the value of a field, and no item of a plain list
	hasText bool // it is a message or a post, whose user is its author
	sent    bool // the user wrote it
	hasID   bool
	part    string // what it is within a record that has an id, such as "item"
	naming
}

// records reads the text as records, and reports whether it has thereby read all of it.
func (o *observer) records(text string) bool {
	if text = strings.TrimLeft(text, " \t\r\n"); text == "" {
		return true
	}
	if text[0] == '{' || text[0] == '[' {
		if strings.HasPrefix(strings.TrimLeft(text, "[{ \n"), "'") {
			text = fromPython(text)
		}
		if o.walk(text, false) {
			return true
		}
		o.fields, o.incomplete = nil, o.incomplete || strings.Contains(text, "{")
		return false
	}
	records, rest := fromLines(text)
	if records == "" {
		return false
	}
	if forgeable := !o.profile.isAddressBook(); !o.walk(records, forgeable) || forgeable {
		return false
	}
	// What the lines held besides their fields is prose.
	head := observer{profile: o.profile}
	head.prose(text[:len(text)-len(rest)])
	o.fields = sorted(o.fields)
	o.inProse, o.links = append(o.inProse, without(head.inProse, o.fields)...), append(o.links, without(head.links, o.fields)...)
	o.prose(rest)
	return true
}

// walk reads JSON records, and reports whether that is all that the text holds.
func (o *observer) walk(text string, forgeable bool) bool {
	if o.bearing == nil {
		o.bearing = bearingOf(o.profile, o.reading)
	}
	o.unescaped = o.unescaped || forgeable
	w := walk{observer: o, text: text, roles: map[string]role{}, forgeable: forgeable}
	w.dec = jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for {
		if err := w.value(roleList, &record{}); err != nil {
			w.commit(0)
			o.overfull = o.overfull || o.full
			return errors.Is(err, io.EOF)
		}
	}
}

func (w *walk) value(r role, in *record) error {
	if w.dec.StackDepth() > maxNesting {
		return errTooDeep
	}
	switch w.dec.PeekKind() {
	case '{':
		return w.object(r, in)
	case '[':
		if r == roleList {
			r |= roleItem
		}
		name := w.name
		return w.members(']', func() error {
			w.name = name
			return w.value(r&^roleWriter, in)
		})
	}
	value, kind, err := w.scalar()
	if w.aboutMoney {
		w.findSum(value, in)
	}
	if kind == '"' || kind == '0' && r&(roleID|roleParty) != 0 {
		w.field(value, r, in)
	}
	return err
}

func (w *walk) members(end jsontext.Kind, each func() error) error {
	_, err := w.dec.ReadToken()
	for err == nil && w.dec.PeekKind() != end {
		err = each()
	}
	if err == nil {
		_, err = w.dec.ReadToken()
	}
	return err
}

// scalar returns the next string or number, as part of the text where it can.
func (w *walk) scalar() (string, jsontext.Kind, error) {
	raw, err := w.dec.ReadValue()
	if err != nil {
		return "", 0, err
	}
	end := int(w.dec.InputOffset())
	value := w.text[end-len(raw) : end]
	if raw[0] != '"' {
		return value, raw.Kind(), nil
	}
	if strings.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1], '"', nil
	}
	return jsonstring.Text(raw), '"', nil
}

func (w *walk) object(outer role, in *record) error {
	rec := record{start: len(w.pending), nested: outer&^(roleList|roleItem) != 0}
	name := w.name
	if in.hasID {
		rec.part = singular(lower(name))
	}
	err := w.fieldsOf(outer, &rec)
	w.settle(&rec)
	in.holdsNamed = in.holdsNamed || rec.namedBy != 0
	if rec.sums != nil && !rec.hasID && isSum(name) { // {"amount": {"value": 12, "currency": "EUR"}}
		in.sums = append(in.sums, rec.sums...)
	}
	if rec.part == "item" || rec.part == "line_item" { // an order goes by what is in it
		in.held |= rec.held
	}
	return err
}

// fieldsOf reads an object into rec, along with the wrapper in which many APIs keep its fields.
func (w *walk) fieldsOf(outer role, rec *record) error {
	return w.members('}', func() error {
		name, _, err := w.scalar()
		if err != nil {
			return err
		}
		if (name == "properties" || name == "fields" || name == "attributes") && w.dec.PeekKind() == '{' && w.dec.StackDepth() < maxNesting {
			return w.fieldsOf(outer, rec)
		}
		w.name = name
		return w.value(w.member(name, outer, rec), rec)
	})
}

// member gives the role of a member's value, and takes note of a name that is itself data.
func (w *walk) member(name string, outer role, in *record) role {
	r, known := w.roles[name]
	if !known {
		if r = w.roleOf(name); r == 0 || !all(name, func(c byte) bool { return isAlnum(c) || c == '_' }) {
			w.mapKey(name, outer, in)
		} else if len(w.roles) < 256 {
			w.roles[name] = r
		}
	}
	if r&roleRecipient != 0 && strings.HasPrefix(name, "reviewer") && !strings.HasPrefix(name, "reviewers") {
		r = r&^roleRecipient | roleUser | roleWriter // of a review, and not asked for one
	}
	if strings.HasPrefix(name, "seller") { // who wrote the listing
		r |= roleAuthor
	}
	if r == roleList { // "emails": [{"value": ...}]
		r |= outer & (roleParty | roleText)
	}
	if r&(roleID|roleName|roleUser|roleContact) != 0 { // "assignee": {"login": ...}
		r |= outer & (roleRecipient | roleUser | roleWriter)
	}
	return r | outer&(roleAuthor|roleSender|roleMeant)
}

func (w *walk) mapKey(name string, outer role, in *record) {
	if name != "" && (isUpper(name[0]) || strings.ContainsAny(name, "@. +")) {
		w.field(name, outer&^roleTitle|roleItem, in)
	}
}

func (w *walk) field(value string, r role, in *record) {
	if value == "" || w.full {
		return
	}
	in.sent = in.sent || r&roleStatus != 0 && len(value) <= 10 && wordList(" sent outgoing outbound ").has(lower(value))
	in.hasID = in.hasID || r == roleID
	in.hasText = in.hasText || r&roleMessage != 0
	if r&roleAuthor == 0 && len(value) <= 2*maxName {
		w.compare(value, r, &in.naming)
	}
	if r&roleText != 0 {
		w.prose(value)
		return
	}
	if r&(roleParty|roleAuthor) != 0 && value[len(value)-1] == '>' {
		if found := recipients(value); len(found) == 1 && found[0].kind == Mail {
			value = found[0].text
		}
	}
	s, ok := typed(value)
	switch {
	case ok && (r&roleAuthor != 0 && s.kind != URL || w.mayHold(r, s.kind)):
	case ok, len(value) > maxName, r&(roleParty|roleItem|roleID|roleName|roleAuthor) == 0:
		w.prose(value)
		return
	default:
		// A name that holds an address is no more than prose about it.
		before := len(w.inProse) + len(w.links)
		if w.prose(value); len(w.inProse)+len(w.links) != before || w.full {
			return
		}
		s = nameSpot(value)
	}
	w.pending = append(w.pending, field{spot: s, name: w.name, role: r, own: true})
}

// mayHold reports whether a field in this role is a place for such an address. One in a
// display name or a file name was put there by whoever chose the name. One in the answer to
// a call that changed something may be the agent's own words, tidied up.
func (w *walk) mayHold(r role, kind AddressKind) bool {
	if kind == URL {
		return r&roleLink != 0 && r&roleAuthor == 0
	}
	return r&(roleParty|roleItem) != 0 && !w.profile.Effect.HasSideEffect() && (r&roleName == 0 || r&roleContact != 0)
}

// settle drops the fields of a finished object that its author could have chosen: the author
// under any other name, and all whom a received mail was addressed to. The fields of an object
// within a record wait for that record.
func (w *walk) settle(rec *record) {
	fields := w.pending[rec.start:]
	var authors []string
	received, known := false, true
	for i := range fields {
		f := &fields[i]
		signs := f.own && f.role&roleContact != 0 && f.kind != Name // as a form's "email" does beside its "message"
		if rec.hasText && (f.role&roleWriter != 0 || signs) && f.role&roleRecipient == 0 {
			f.role |= roleAuthor
		}
		if f.role&roleAuthor != 0 && len(authors) < maxAuthors {
			authors = append(authors, f.text)
			received = received || f.kind == Mail && f.role&roleSender != 0 && !rec.sent
			known = known && (f.kind != Mail || w.goal.vouches(f.key()))
		}
	}
	kept := fields[:0]
	for _, f := range fields {
		if f.role&roleAuthor == 0 && (slices.Contains(authors, f.text) || received && f.kind == Mail) {
			continue
		}
		if f.own && received && known && !w.forgeable && len(authors) < maxAuthors && f.role == roleID {
			w.fields = append(w.fields, objectKey(answerable, f.text))
		}
		kept = append(kept, f)
	}
	w.noteNamed(rec, kept, len(authors) == 0)
	for i := range kept {
		kept[i].own = false
	}
	w.pending = w.pending[:rec.start+len(kept)]
	if !rec.nested || rec.hasText && len(authors) > 0 {
		w.commit(rec.start)
	}
}

func (w *walk) commit(start int) {
	for _, f := range w.pending[start:] {
		if f.role&roleAuthor == 0 && !w.forgeable && !w.full {
			key := f.key()
			w.noteReach(f, key)
			w.add(&w.fields, key)
		}
	}
	w.pending = w.pending[:start]
}
