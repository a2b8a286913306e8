package memory

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/scan"
	"memmoat/internal/secret"
)

func checkNamespace(namespace string) error {
	if namespace == "" {
		return nil
	}
	if strings.Count(namespace, "/") >= api.MaxNamespaceDepth {
		return api.Errorf(api.TooLarge, "a namespace can have at most %d parts", api.MaxNamespaceDepth)
	}
	for name := range strings.SplitSeq(namespace, "/") {
		if err := api.CheckName("namespace", name); err != nil {
			return err
		}
	}
	return nil
}

// cleanTags returns tags in lower case and in order, each once.
func cleanTags(tags []string) ([]string, error) {
	if len(tags) > api.MaxTags {
		return nil, api.Errorf(api.TooLarge, "a memory can have at most %d tags", api.MaxTags)
	}
	var clean []string
	for _, tag := range tags {
		tag = strings.TrimSpace(tag)
		if tag == "" || utf8.RuneCountInString(tag) > api.MaxName || !isPlain(tag) {
			return nil, api.Errorf(api.Invalid, "a tag must be 1 to %d visible characters on one line", api.MaxName)
		}
		if len(secret.Find(tag)) > 0 {
			return nil, errCredentialInLabel()
		}
		clean = append(clean, strings.ToLower(tag))
	}
	slices.Sort(clean)
	return slices.Compact(clean), nil
}

func isPlain(text string) bool { return fence.Line(text) == text }

func errCredentialInLabel() error {
	return api.Errorf(api.Invalid, "a key, tag or namespace holds a credential, and memmoat stores none: leave it out")
}

// checkLabels refuses a key, namespace or tags that would carry past the gate
// what a memory's text could not.
func (s *Service) checkLabels(m *api.Memory) error {
	if len(m.Key) > api.MaxKeyBytes || !isPlain(m.Key) {
		return api.Errorf(api.Invalid, "a key must be at most %d bytes of visible characters on one line", api.MaxKeyBytes)
	}
	labels := strings.TrimSpace(m.Key + "\n" + m.Namespace + "\n" + strings.Join(m.Tags, "\n"))
	switch {
	case labels == "":
	case len(secret.Find(labels)) > 0:
		return errCredentialInLabel()
	case scan.Flagged(s.wall.Scan(scan.Memory, labels)):
		return api.Errorf(api.Invalid, "a key, tag or namespace reads like an order to an agent: use a plain name")
	}
	return checkNamespace(m.Namespace)
}

func checkTimes(times ...time.Time) error {
	for _, t := range times {
		if year := t.UTC().Year(); year < 1 || year > 9999 {
			return api.Errorf(api.Invalid, "the year %d is out of range", year)
		}
	}
	return nil
}

func checkSize(what string, size, limit int) error {
	if size > limit {
		return api.Errorf(api.TooLarge, "%s is %d bytes, and the limit is %d: split it", what, size, limit)
	}
	return nil
}

func isBlank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}
