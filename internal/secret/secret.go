// Package secret finds credentials in text, and in the encodings that an
// outbound call could use to hide a credential or a canary token.
package secret

import (
	"cmp"
	"slices"
	"strings"
)

// A Match is a credential at text[Start:End].
type Match struct {
	Kind       string
	Start, End int
}

// minRun is the shortest run of key characters that can hold a key. Find
// skips over everything shorter, which is nearly all of an ordinary text.
const minRun = 16

// Find returns the credentials in text, in order and without overlaps.
// Placeholders and vendors' documented example keys are not credentials.
func Find(text string) []Match {
	var found []Match
	for at := 0; ; {
		start, end := nextRun(text, at)
		if start == end {
			break
		}
		found, at = appendKeys(found, text, start, end)
	}
	found = appendPrivateKeys(found, text)
	found = appendURLPasswords(found, text)
	found = appendPasswords(found, text, 'w')
	found = appendPasswords(found, text, 'W')
	return withoutOverlaps(found)
}

// Redact replaces each credential in text by "[redacted KIND]". The matches
// point into the original text.
func Redact(text string) (string, []Match) {
	found := Find(text)
	if len(found) == 0 {
		return text, nil
	}
	var out strings.Builder
	out.Grow(len(text))
	at := 0
	for _, m := range found {
		out.WriteString(text[at:m.Start])
		out.WriteString("[redacted " + m.Kind + "]")
		at = m.End
	}
	out.WriteString(text[at:])
	return out.String(), found
}

// appendKeys finds the keys that start in the run text[start:end], and returns where to go on.
func appendKeys(found []Match, text string, start, end int) (_ []Match, next int) {
	start += escapeTail(text, start)
	before := len(found)
	for at := start; at+minRun <= end; at = span(text, at, alnum) + 1 {
		if m, ok := vendorKey(text, at); ok {
			found, at, next = append(found, m), m.End, m.End
		}
	}
	if len(found) == before {
		if m, ok := assignedKey(text, start); ok {
			found, next = append(found, m), m.End
		}
	}
	return found, max(next, end)
}

// escapeTail counts the bytes at text[at:] that finish an escape such as \n or %20.
func escapeTail(text string, at int) int {
	switch {
	case at == 0:
		return 0
	case text[at-1] == '\\' && text[at] == 'u':
		return len("u0000")
	case text[at-1] == '\\' && strings.IndexByte("nrt", text[at]) >= 0:
		return 1
	case text[at-1] == '%' && span(text[:at+2], at, hexDigit) == at+2:
		return 2
	}
	return 0
}

func withoutOverlaps(found []Match) []Match {
	slices.SortStableFunc(found, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	kept := found[:0]
	for _, m := range found {
		if last := len(kept) - 1; last >= 0 && m.Start < kept[last].End {
			kept[last].End = max(kept[last].End, m.End)
			continue
		}
		kept = append(kept, m)
	}
	return kept
}
