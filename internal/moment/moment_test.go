package moment

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for text, want := range map[string]time.Time{
			"":                       {},
			"Never":                  {},
			"90m":                    time.Now().Add(90 * time.Minute),
			" 30D":                   time.Now().AddDate(0, 0, 30),
			"2026-05-08":             time.Date(2026, 5, 8, 0, 0, 0, 0, time.Local),
			"2026-05-08 14:30":       time.Date(2026, 5, 8, 14, 30, 0, 0, time.Local),
			"2026-05-08t14:30:00.5z": time.Date(2026, 5, 8, 14, 30, 0, 5e8, time.UTC),
		} {
			if got, err := Ahead(text); err != nil || !got.Equal(want) {
				t.Errorf("%q: got %v (%v), want %v", text, got, err, want)
			}
		}
		for _, bad := range []string{"soon", "-5m", "2026-13-01", "7"} {
			if _, err := Ahead(bad); err == nil {
				t.Errorf("%q was accepted", bad)
			}
		}
	})
}
