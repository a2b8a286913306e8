package firewall

import (
	"context"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/flow"
	"memmoat/internal/store"
)

// A Stored is text that passed [Firewall.Write], with the label that it got there.
type Stored struct {
	Source  string // such as "memory m12"; a new version of the text needs a new one
	Text    string
	Trust   api.Trust
	Origin  string
	Saved   time.Time
	Vouched []string
}

// Recall is [Firewall.Read] for stored texts, which bring back the taint and the
// vouching that they were written with. They are not scanned again.
func (f *Firewall) Recall(ctx context.Context, caller api.Caller, texts []Stored) error {
	if caller.Person || len(texts) == 0 {
		return nil
	}
	s, err := f.Session(ctx, caller, "")
	if err != nil {
		return err
	}
	reads, versions := make([]store.Read, 0, len(texts)), make([]string, 0, len(texts))
	for _, text := range texts {
		if version := text.version(); !f.recent.has(s.ID, version) {
			reads, versions = append(reads, text.read()), append(versions, version)
		}
	}
	if i := slices.IndexFunc(reads, func(r store.Read) bool { return r.Taints }); i >= 0 && !s.Tainted() {
		_, err = f.update(ctx, caller, s.ID, func(s *store.Session) []store.Read {
			f.taint(caller, s, reads[i].Source)
			return reads
		})
	} else if len(reads) > 0 {
		err = f.tenant(caller).AddReads(ctx, s, reads)
	}
	if err != nil {
		return err
	}
	for _, version := range versions {
		f.recent.add(s.ID, version)
	}
	return nil
}

// version differs once the person has changed the text's trust.
func (t Stored) version() string { return t.Source + "\x00" + string(t.Trust) }

func (t Stored) read() store.Read {
	read := store.Read{At: time.Now(), Source: t.Source, Origin: t.Origin, Saved: t.Saved, Taints: t.Trust.Rank() == 0}
	if t.Trust == api.TrustUser {
		read.Facts.Person = flow.Vouched(t.Text)
		return read
	}
	facts := flow.Observe(flow.Profile{}, flow.Reading{Texts: []string{t.Text}})
	read.Facts.Prose, read.Facts.Links = facts.Prose, facts.Links
	if read.Taints { // a tainted agent may have composed its links, with data in them
		read.Facts.Prose, read.Facts.Links = slices.Concat(facts.Prose, facts.Links), nil
	}
	if len(t.Vouched) > 0 {
		for _, address := range flow.Addresses(strings.Join(t.Vouched, "\n")) {
			read.Facts.Person = append(read.Facts.Person, address.Keys[0])
		}
	}
	return read
}
