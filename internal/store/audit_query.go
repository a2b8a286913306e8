package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json/v2"
	"fmt"
	"math"
	"slices"
	"strings"

	"memmoat/internal/api"
)

// Records are in the order of their numbers, and not of their times: clocks jump.
// So each full block of the trail has a summary among the settings, by which a query
// passes over it. A block without one is read.
const (
	blockSize    = 2048
	blockSetting = "audit block "
)

// An auditBlock sums up the records from Last-blockSize+1 to Last.
type auditBlock struct {
	Last     int64    `json:"last"`
	Latest   int64    `json:"latest"` // the greatest of their times
	Sessions []string `json:"sessions"`
}

func blockName(last int64) string { return fmt.Sprintf("%s%019d", blockSetting, last) }

func (t Tenant) summariseBlock(tx *tx, last int64) error {
	block := auditBlock{Last: last}
	err := tx.query("SELECT session, max(at) FROM audit WHERE tenant = ? AND seq > ? AND seq <= ? GROUP BY session", t.name, last-blockSize, last).
		each(func(row *sql.Rows) error {
			var session string
			var latest int64
			err := row.Scan(&session, &latest)
			block.Latest, block.Sessions = max(block.Latest, latest), append(block.Sessions, session)
			return err
		})
	if err != nil {
		return err
	}
	summary, err := encode(block)
	if err != nil {
		return err
	}
	return t.setSetting(tx, blockName(last), summary)
}

// dropBlocks removes the summaries of blocks that end at or before seq.
func (t Tenant) dropBlocks(tx *tx, seq int64) error {
	return tx.exec("DELETE FROM settings WHERE tenant = ? AND name BETWEEN ? AND ?", t.name, blockName(0), blockName(seq))
}

// A span is the records after one number, up to another.
type span struct{ after, last int64 }

// spans returns, in order, the parts of the trail in which req can find records.
func (t Tenant) spans(tx *tx, req api.AuditRequest) ([]span, error) {
	var spans []span
	rest := span{0, math.MaxInt64}
	if req.After != nil {
		rest.after = max(*req.After, 0)
	}
	if req.Since.IsZero() && req.Session == "" {
		return []span{rest}, nil
	}
	err := tx.query("SELECT name, value, seal FROM settings WHERE tenant = ? AND name > ? AND name <= ? ORDER BY name",
		t.name, blockName(rest.after), blockName(rest.last)).each(func(row *sql.Rows) error {
		var name string
		var value, seal []byte
		var block auditBlock
		if err := row.Scan(&name, &value, &seal); err != nil || !t.sealed(seal, "settings", name, value) {
			return err
		}
		if err := json.Unmarshal(value, &block); err != nil || block.mayHold(req) {
			return err
		}
		if before := block.Last - blockSize; before > rest.after {
			spans = append(spans, span{rest.after, before})
		}
		rest.after = block.Last
		return nil
	})
	return append(spans, rest), err
}

func (b auditBlock) mayHold(req api.AuditRequest) bool {
	return b.Latest >= stamp(req.Since) && (req.Session == "" || slices.Contains(b.Sessions, req.Session))
}

// Audit returns the records that req selects, oldest first.
func (t Tenant) Audit(ctx context.Context, req api.AuditRequest) (records []api.Record, err error) {
	err = t.read(ctx, func(tx *tx) error {
		spans, err := t.spans(tx, req)
		if req.After == nil {
			slices.Reverse(spans)
		}
		for i := 0; err == nil && i < len(spans) && len(records) < req.Limit; i++ {
			err = t.auditQuery(tx, req, spans[i], req.Limit-len(records)).each(func(row *sql.Rows) error {
				r, _, err := scanRecord(row)
				records = append(records, r)
				return err
			})
		}
		return err
	})
	slices.SortFunc(records, func(a, b api.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return records, err
}

// isNotable is a subquery so that SQLite takes its index, and does not walk the whole span.
const isNotable = `seq IN (SELECT seq FROM audit WHERE tenant = ? AND seq > ? AND seq <= ?
	AND (kind IN ('finding', 'alert') OR kind = 'call' AND outcome <> 'pass'))`

func (t Tenant) auditQuery(tx *tx, req api.AuditRequest, within span, limit int) query {
	text, args := selectAudit, []any{t.name}
	where := func(wanted bool, condition string, values ...any) {
		if wanted {
			text, args = text+"AND "+condition+" ", append(args, values...)
		}
	}
	var kinds strings.Builder
	for _, kind := range req.Kinds {
		kinds.WriteString(" " + string(kind))
	}
	where(req.Notable, isNotable, t.name, within.after, within.last)
	where(!req.Notable, "seq > ? AND seq <= ?", within.after, within.last)
	where(!req.Since.IsZero(), "at >= ?", stamp(req.Since))
	where(len(req.Kinds) > 0, "CAST(? AS TEXT) LIKE '% ' || kind || '%'", kinds.String())
	where(req.Session != "", "session = ?", req.Session)
	where(req.Outcome != "", "outcome = ?", req.Outcome)
	where(req.Subject != "", "replace(subject, ?, '') <> subject", req.Subject)
	order := "ORDER BY seq DESC LIMIT ?"
	if req.After != nil {
		order = "ORDER BY seq LIMIT ?"
	}
	return tx.query(text+order, append(args, limit)...)
}
