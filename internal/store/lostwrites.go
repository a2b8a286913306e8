package store

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"memmoat/internal/api"
)

// SQLite drops what follows a damaged place in its journal, and says nothing. The
// audit trail's head is kept outside it, so it shows that writes were lost, though
// not which: any live session may have lost its taint.

// Distrust makes a session as wary as if it had read the worst.
func (s *Session) Distrust() {
	const source = "text whose record the store lost"
	s.TaintedBy, s.Task.FlaggedBy = cmp.Or(s.TaintedBy, source), cmp.Or(s.Task.FlaggedBy, source)
}

const (
	lostSetting = "lost writes"
	// doubtFor is how long after a loss a conversation that nobody saw begin may be one that was lost.
	doubtFor = 7 * 24 * time.Hour
)

// noticeLostWrites looks once for each tenant. While this process has the store open, no other rereads its journal.
func (t Tenant) noticeLostWrites(ctx context.Context) error {
	if _, looked := t.store.whole.Load(t.name); looked {
		return nil
	}
	head, _ := t.auditHead() // first, since it moves only after a commit
	var last int64
	err := t.peek(ctx, func(tx *tx) (err error) {
		last, err = t.lastAuditSeq(tx)
		return err
	})
	if err == nil && last < head.seq {
		err = t.AppendAudit(ctx, nil)
	}
	if err == nil {
		t.store.whole.Store(t.name, true)
	}
	return err
}

// distrustSessions taints every live session, and returns the alert that says so.
func (t Tenant) distrustSessions(tx *tx) (api.Record, error) {
	alert := api.Record{Time: time.Now(), Kind: api.RecordAlert, Subject: "store", Outcome: "lost writes",
		Detail: "the store lost its latest writes, so open sessions count as tainted. Check the disk, and repeat your latest decisions; `memmoat audit verify` shows from where"}
	live, err := tx.query(selectSessions+"AND holder IS NOT NULL", t.name).collect(scanSession)
	if err != nil {
		return alert, err
	}
	for _, s := range live {
		s.Distrust()
		if err := t.saveSession(tx, s); err != nil {
			return alert, err
		}
	}
	return alert, t.setSetting(tx, lostSetting, strconv.AppendInt(nil, stamp(alert.Time), 10))
}

// LostWritesLately reports whether whole sessions may be missing from the store.
func (t Tenant) LostWritesLately(ctx context.Context) (bool, error) {
	at, err := t.Setting(ctx, lostSetting)
	micros, _ := strconv.ParseInt(string(at), 10, 64) // 0 if it never did
	return time.Since(unstamp(micros)) < doubtFor, err
}
