package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/jsontext"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"memmoat/internal/api"
	"memmoat/internal/memory/index"
	"memmoat/internal/memory/value"
	"memmoat/internal/memory/words"
	"memmoat/internal/secret"
	"memmoat/internal/store"
)

// A draft is a memory or checkpoint that has passed the gate and is not stored yet.
type draft struct {
	store.Memory
	redacted []string
	text     words.Text
}

// gate is the one way in. Of m it takes what a writer may choose; the firewall
// gives the rest.
func (s *Service) gate(ctx context.Context, caller api.Caller, m api.Memory) (*draft, error) {
	now := time.Now().UTC()
	d := &draft{Memory: store.Memory{Memory: api.Memory{
		Namespace: m.Namespace, Key: m.Key, Checkpoint: m.Checkpoint, Pinned: m.Pinned,
		Shared: m.Shared || caller.Person || caller.Agent == "",
		Time:   cmp.Or(m.Time, now), Expires: m.Expires, Created: now, Written: now,
	}}}
	var err error
	if d.Tags, err = cleanTags(m.Tags); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkLabels(&d.Memory.Memory), checkTimes(m.Time, m.Expires)); err != nil {
		return nil, err
	}
	if len(m.Value) > 0 {
		if err := s.gateValue(ctx, caller, d, m.Value); err != nil {
			return nil, err
		}
	}
	text := strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(m.Text, "\uFFFD"), "\r\n", "\n"))
	if isBlank(text) && !m.Checkpoint {
		if len(m.Value) == 0 {
			return nil, api.Errorf(api.Invalid, "there is nothing to remember: the text is empty")
		}
		text = cmp.Or(value.Text(d.Value), string(d.Value))
	}
	if text != "" {
		if d.Text, err = s.pass(ctx, caller, d, text); err != nil {
			return nil, err
		}
	}
	if !m.Checkpoint {
		d.Fingerprint, d.text = fingerprint(d.Text, d.Value), words.Analyze(d.Text)
	}
	return d, nil
}

// gateValue has the firewall judge a value twice: as the text that a reader
// sees, which no escape can hide, and as JSON, to take credentials out of it.
func (s *Service) gateValue(ctx context.Context, caller api.Caller, d *draft, v jsontext.Value) error {
	if value.TooDeep(v) {
		return api.Errorf(api.TooLarge, "the value nests more than %d levels deep: flatten it", value.MaxDepth)
	}
	if !v.IsValid() {
		return api.Errorf(api.Invalid, "the value is not valid JSON")
	}
	v, err := value.Rewrite(v, func(text string) string {
		text, matches := secret.Redact(text)
		for _, match := range matches {
			d.redacted = append(d.redacted, match.Kind)
		}
		return text
	})
	var clean string
	if err == nil {
		if clean, err = s.pass(ctx, caller, d, string(v)); err != nil {
			return err
		}
	}
	if d.Value = jsontext.Value(clean); !d.Value.IsValid() {
		return api.Errorf(api.Invalid, "the value holds a credential that cannot be taken out of it: leave that out")
	}
	if d.Flag == "" && strings.Contains(clean, `\`) {
		_, err = s.pass(ctx, caller, d, value.Text(d.Value))
	}
	return err
}

// pass takes one text of d through the firewall, and gives d the lowest label so far.
func (s *Service) pass(ctx context.Context, caller api.Caller, d *draft, text string) (string, error) {
	w, err := s.wall.Write(ctx, caller, api.WriteRequest{Text: text, What: kindOf(&d.Memory)})
	d.Trust, d.Provenance = w.Trust.AtMost(d.Trust), w.Provenance
	d.Vouched, d.redacted = union(d.Vouched, w.Vouched), union(d.redacted, w.Redacted)
	if w.Quarantine {
		d.Flag = cmp.Or(d.Flag, w.Reason, "flagged")
	}
	return w.Text, err
}

func kindOf(m *store.Memory) string {
	if m.Checkpoint {
		return "checkpoint"
	}
	return "memory"
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// wholeText is all that a reader of m learns.
func wholeText(m *store.Memory) string {
	if len(m.Value) == 0 {
		return m.Text
	}
	return m.Text + "\n" + value.Text(m.Value)
}

// fingerprint is the same for a text and for what the fence shows of it.
func fingerprint(text string, v jsontext.Value) string {
	plain := strings.Map(func(r rune) rune {
		switch r {
		case '↵':
			return ' '
		case '‹':
			return '<'
		case '⟦':
			return '['
		}
		return r
	}, text)
	sum := sha256.Sum256(append([]byte(strings.Join(strings.Fields(plain), " ")+"\x00"), v...))
	return base64.RawStdEncoding.EncodeToString(sum[:18])
}

// describe returns what the index keeps of m, whose words are given.
func describe(m *store.Memory, text words.Text) *index.Body {
	if m.Checkpoint {
		return nil
	}
	return &index.Body{
		Space:  index.Space{Owner: m.Owner(), Namespace: m.Namespace},
		Origin: uint32(xxhash.Sum64String(site(m.Provenance.Origin))),
		Thread: uint32(xxhash.Sum64String(m.Provenance.Session)),
		Text:   text,
	}
}

// site makes all the pages of one host one origin.
func site(origin string) string {
	if u, err := url.Parse(origin[strings.LastIndexByte(origin, ' ')+1:]); err == nil && u.Host != "" {
		return u.Hostname()
	}
	return origin
}
