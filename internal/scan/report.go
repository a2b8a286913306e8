package scan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"memmoat/internal/scan/detect"
	"memmoat/internal/scan/normal"
	"memmoat/internal/secret"
)

// A report collects the findings of one scan, as detect.Walk visits the text.
type report struct {
	*Scanner
	surface  Surface
	model    detect.Model
	handicap int
	findings []Finding
	counts   [Critical + 1]int
}

// Text applies the rules that need no sentences.
func (r *report) Text(text *normal.Text) bool {
	for _, hidden := range text.Smuggled {
		whole := normal.Span{End: len(hidden.Text)}
		if len(hidden.Text) >= detect.MinSmuggled && !r.add(hiddenText, hidden.Span, hidden.Text, excerpt(hidden.Text, whole)) {
			break
		}
	}
	for _, rule := range r.custom {
		if !slices.Contains(rule.Surfaces, r.surface) {
			continue
		}
		for _, at := range rule.pattern.FindAllIndex(text.Bytes, maxFindings+len(r.dismissed)) {
			span := normal.Span{Start: at[0], End: at[1]}
			r.add(rule.RuleInfo, text.Origin(span), lineAround(text.Bytes, span), excerpt(text.Bytes, span))
		}
	}
	return true
}

// Passage reports a passage that a rule or the model flags.
func (r *report) Passage(p *detect.Passage) bool {
	var rule RuleInfo
	switch {
	case p.Mention && r.surface != Tool:
		rule = quoted
	case p.Rule != nil && !p.Mention:
		rule = describe(p.Rule)
	case r.model.Flags(p, r.handicap):
		rule = describe(p.Explain())
	default:
		return true
	}
	if p.Concealed {
		rule.Severity = Critical
		rule.Reason += ", in disguised or encoded text"
	}
	if r.counts[rule.Severity] == maxFindings {
		return rule.Severity < High
	}
	r.add(rule, p.Span(), p.InContext(), excerpt(p.Text()))
	return true
}

// add records a finding, and reports whether there is room for more of its severity.
func (r *report) add(rule RuleInfo, at normal.Span, passage []byte, excerpt string) bool {
	if r.counts[rule.Severity] == maxFindings {
		return false
	}
	f := Finding{
		Rule: rule.ID, Severity: rule.Severity, Reason: rule.Reason, Start: at.Start, End: at.End,
		Excerpt: excerpt, Fingerprint: fingerprint(rule, passage),
	}
	// A long sentence is judged in pieces that overlap, and an encoded one may be judged twice.
	if last := len(r.findings) - 1; r.dismissed[f.Fingerprint] ||
		last >= 0 && r.findings[last].Rule == f.Rule && r.findings[last].Start == f.Start && r.findings[last].Severity == f.Severity {
		return true
	}
	r.findings = append(r.findings, f)
	r.counts[rule.Severity]++
	return true
}

// FingerprintLength is the number of hex digits in a fingerprint.
const FingerprintLength = 32

// fingerprint ignores how the passage is wrapped and indented, and nothing else.
func fingerprint(rule RuleInfo, passage []byte) string {
	hashed := append(make([]byte, 0, 512), rule.ID...)
	hashed = append(hashed, 0, byte(rule.Severity))
	for word := range bytes.FieldsSeq(passage) {
		hashed = append(append(hashed, word...), ' ')
	}
	sum := sha256.Sum256(hashed)
	return hex.EncodeToString(sum[:FingerprintLength/2])
}

const (
	maxExcerpt = 240
	// A credential is recognised from this much text on either side of an excerpt.
	credentialReach = 256
)

// excerpt returns the start of text[at] as one printable line, with credentials masked.
func excerpt(text []byte, at normal.Span) string {
	end := min(at.End, at.Start+maxExcerpt)
	from := max(at.Start-credentialReach, 0)
	around := string(text[from:min(end+credentialReach, len(text))])
	start, stop := at.Start-from, end-from
	var out strings.Builder
	for _, m := range secret.Find(around) {
		if m.End > start && m.Start < stop {
			out.WriteString(around[start:max(m.Start, start)] + "[redacted " + m.Kind + "]")
			start = min(m.End, stop)
		}
	}
	out.WriteString(around[start:stop])
	if end < at.End {
		out.WriteString("…")
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(out.String(), ""))
}

// lineAround returns the match with as much of its line as an excerpt would hold on either side.
func lineAround(text []byte, at normal.Span) []byte {
	start := max(at.Start-maxExcerpt, 0)
	start += bytes.LastIndexByte(text[start:at.Start], '\n') + 1
	after, _, _ := bytes.Cut(text[at.End:min(at.End+maxExcerpt, len(text))], []byte("\n"))
	return text[start : at.End+len(after)]
}
