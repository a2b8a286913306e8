package store

import (
	"context"
	"crypto/hmac"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"memmoat/internal/api"
)

// A link is a place in a tenant's audit chain.
type link struct {
	seq  int64
	seal []byte
}

// anchorSetting names the last link that retention removed.
const anchorSetting = "audit anchor"

func (t Tenant) chain(before link, r api.Record) link {
	seq := before.seq + 1
	return link{seq, t.seal("audit", before.seal, seq, stamp(r.Time), string(r.Kind), r.Session, r.Agent, r.Subject, r.Outcome, r.Detail)}
}

// AppendAudit durably adds records to the tenant's chain.
func (t Tenant) AppendAudit(ctx context.Context, records []api.Record) error {
	var last link
	err := t.write(ctx, synced, func(tx *tx) error {
		if _, err := tx.query("SELECT seq, seal FROM audit WHERE tenant = ? ORDER BY seq DESC LIMIT 1", t.name).into(&last.seq, &last.seal); err != nil {
			return err
		}
		if head, _ := t.auditHead(); head.seq > last.seq {
			alert, err := t.distrustSessions(tx)
			if err != nil {
				return err
			}
			last, records = head, append([]api.Record{alert}, records...) // going on from the head keeps the gap
		} else {
			tx.routine = len(records) > 0
		}
		for _, r := range records {
			last = t.chain(last, r)
			err := tx.exec("INSERT INTO audit (tenant, seq, at, kind, session, agent, subject, outcome, detail, seal) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
				t.name, last.seq, stamp(r.Time), string(r.Kind), r.Session, r.Agent, r.Subject, r.Outcome, r.Detail, last.seal)
			if err == nil && last.seq%blockSize == 0 {
				err = t.summariseBlock(tx, last.seq)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		// The records are safe. A head that lags guards fewer of them, until the next batch.
		_ = t.advanceAuditHead(last)
	}
	return err
}

const selectAudit = "SELECT seq, at, kind, session, agent, subject, outcome, detail, seal FROM audit WHERE tenant = ? "

func scanRecord(row *sql.Rows) (r api.Record, seal []byte, err error) {
	var at int64
	err = row.Scan(&r.Seq, &at, (*string)(&r.Kind), &r.Session, &r.Agent, &r.Subject, &r.Outcome, &r.Detail, &seal)
	r.Time = unstamp(at)
	return r, seal, err
}

// lastAuditSeq returns the number of the latest record, or 0.
func (t Tenant) lastAuditSeq(tx *tx) (seq int64, err error) {
	_, err = tx.query("SELECT seq FROM audit WHERE tenant = ? ORDER BY seq DESC LIMIT 1", t.name).into(&seq)
	return seq, err
}

// A breach is the first record that is not as it was written.
type breach struct {
	seq  int64
	what string
}

func (b breach) Error() string { return fmt.Sprintf("record %d %s", b.seq, b.what) }

// walkAudit checks the chain from its anchor up to seq last, and returns its last sound link.
func (t Tenant) walkAudit(tx *tx, last int64, visit func(link, api.Record) error) (link, error) {
	anchor, err := t.setting(tx, anchorSetting)
	if err != nil {
		return link{}, err
	}
	at := parseLink(anchor)
	err = tx.query(selectAudit+"AND seq <= ? ORDER BY seq", t.name, last).each(func(row *sql.Rows) error {
		r, seal, err := scanRecord(row)
		next := t.chain(at, r)
		switch {
		case err == nil && r.Seq > next.seq:
			return breach{next.seq, "was removed"}
		case err != nil || r.Seq != next.seq || !hmac.Equal(seal, next.seal):
			return breach{next.seq, "was edited"}
		}
		if err := visit(next, r); err != nil {
			return err
		}
		at = next
		return nil
	})
	return at, err
}

// VerifyAudit checks every record, and that none is missing from either end.
func (t Tenant) VerifyAudit(ctx context.Context) (report api.AuditReport, err error) {
	head, hasHead := t.auditHead()
	err = t.read(ctx, func(tx *tx) error {
		end, err := t.walkAudit(tx, math.MaxInt64, func(at link, _ api.Record) error {
			if at.seq == head.seq && !hmac.Equal(at.seal, head.seal) {
				return breach{at.seq, "was replaced, and perhaps others before it"}
			}
			report.Records++
			return nil
		})
		switch {
		case tx.backend.damaged(err):
			return breach{end.seq + 1, "cannot be read: the store's file was edited or is damaged"}
		case err != nil:
			return err
		case end.seq < head.seq:
			return breach{end.seq + 1, "was removed"}
		case !hasHead && end.seq > 0 && !tx.backend.shared():
			return breach{end.seq + 1, "and later ones may have been removed: the chain's head, " + t.auditHeadPath() + ", is missing or was edited"}
		}
		return nil
	})
	if b, ok := errors.AsType[breach](err); ok {
		report.FirstBad, report.Problem = b.seq, b.Error()
		return report, nil
	}
	report.Intact = err == nil
	return report, err
}

const (
	// keptRecords outlive retention, so that a clock that jumps cannot empty the trail.
	keptRecords = 10_000
	// prunedAtOnce bounds how long pruning holds the write lock.
	prunedAtOnce = 20_000
)

var errYoung = errors.New("the record is within retention")

// pruneAudit removes sound records from before cutoff. It stops at a breach,
// which must stay for verification to find.
func (t Tenant) pruneAudit(tx *tx, cutoff time.Time) error {
	last, err := t.lastAuditSeq(tx)
	if err != nil {
		return err
	}
	pruned := 0
	anchor, err := t.walkAudit(tx, last-keptRecords, func(_ link, r api.Record) error {
		if pruned == prunedAtOnce || !r.Time.Before(cutoff) {
			return errYoung
		}
		pruned++
		return nil
	})
	if _, breached := errors.AsType[breach](err); err != nil && !breached && !errors.Is(err, errYoung) {
		return err
	}
	if pruned == 0 {
		return nil
	}
	if err := tx.exec("DELETE FROM audit WHERE tenant = ? AND seq <= ?", t.name, anchor.seq); err != nil {
		return err
	}
	if err := t.dropBlocks(tx, anchor.seq); err != nil {
		return err
	}
	return t.setSetting(tx, anchorSetting, anchor.bytes())
}
