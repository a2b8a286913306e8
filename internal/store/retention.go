package store

import (
	"context"
	"strconv"
	"time"
)

const (
	prunedSetting = "pruned" // the day of the last pruning
	forgotSetting = "forgot" // when the last session that was pruned had been active
	keptGates     = 7 * 24 * time.Hour
	// keptSessions outlive retention, so that a clock that jumps cannot make a
	// live session forget what it read.
	keptSessions = 1000
)

// Prune removes what is older than retention, at most once a day.
func (t Tenant) Prune(ctx context.Context, now time.Time, retention time.Duration) error {
	today := now.UTC().Format(time.DateOnly)
	if last, err := t.Setting(ctx, prunedSetting); err != nil || string(last) == today {
		return err
	}
	return t.write(ctx, committed, func(tx *tx) error {
		for _, table := range []string{"gates", "grants"} {
			if err := tx.exec("DELETE FROM "+table+" WHERE tenant = ? AND expires < ?", t.name, stamp(now.Add(-keptGates))); err != nil {
				return err
			}
		}
		if err := t.pruneAudit(tx, now.Add(-retention)); err != nil {
			return err
		}
		if err := t.pruneSessions(tx, now.Add(-retention)); err != nil {
			return err
		}
		return t.setSetting(tx, prunedSetting, []byte(today))
	})
}

// pruneSessions keeps each session's own row, and so its taint, and the reads of
// any that something descends from.
func (t Tenant) pruneSessions(tx *tx, cutoff time.Time) error {
	forgot, err := t.setting(tx, forgotSetting)
	if err != nil {
		return err
	}
	since, _ := strconv.ParseInt(string(forgot), 10, 64) // 0 the first time
	old, err := tx.query(selectSessions+`AND active >= ? AND active < ?
		AND id < (SELECT id FROM sessions WHERE tenant = ? ORDER BY id DESC LIMIT 1 OFFSET ?) ORDER BY active`,
		t.name, since, stamp(cutoff), t.name, keptSessions).collect(scanSession)
	if err != nil || len(old) == 0 {
		return err
	}
	for _, s := range old {
		if err := tx.exec("DELETE FROM sightings WHERE session = ? AND tenant = ?", int64(s.ID), t.name); err != nil {
			return err
		}
		if s.Ancestor {
			continue
		}
		if err := tx.exec("DELETE FROM reads WHERE tenant = ? AND id BETWEEN ? AND ?", t.name, readID(s.ID, 0), lastReadID(s.ID)); err != nil {
			return err
		}
	}
	return t.setSetting(tx, forgotSetting, strconv.AppendInt(nil, stamp(old[len(old)-1].Active), 10))
}
