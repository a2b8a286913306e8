// Package moment reads times as people and models write them.
package moment

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Parse reads a date or a time, which is local unless it names a zone. Empty
// text is the zero time.
func Parse(text string) (time.Time, error) {
	clean := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	if clean == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, clean, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 2026-05-08, \"2026-05-08 14:30\" or 2026-05-08T14:30:00Z", text)
}

// Ahead is like [Parse], but also reads a length of time from now, such as 90m
// or 30d, and "never" as the zero time.
func Ahead(text string) (time.Time, error) {
	if strings.EqualFold(strings.TrimSpace(text), "never") {
		return time.Time{}, nil
	}
	return relative(text, +1)
}

// Ago is like [Parse], but also reads a length of time before now.
func Ago(text string) (time.Time, error) { return relative(text, -1) }

func relative(text string, sign int) (time.Time, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	if number, ok := strings.CutSuffix(clean, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Now().AddDate(0, 0, sign*int(days)), nil
		}
	}
	if length, err := time.ParseDuration(clean); err == nil && length > 0 {
		return time.Now().Add(time.Duration(sign) * length), nil
	}
	t, err := Parse(text)
	if err != nil {
		err = fmt.Errorf("%w, nor a length of time such as 90m or 30d", err)
	}
	return t, err
}
