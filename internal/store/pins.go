package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"time"

	"memmoat/internal/api"
)

// A Pin is one version of a tool's definition.
type Pin struct {
	api.Pin
	Skeleton   string // equal for names that look alike
	Definition []byte // canonical JSON
}

// Blocked reports whether this version may not be listed or called.
func (p Pin) Blocked() bool { return p.State == api.PinChanged || p.State == api.PinFlagged }

// keptBlockedVersions bounds what a server that keeps changing a tool can store.
const keptBlockedVersions = 8

const selectPins = "SELECT server, tool, digest, state, skeleton, seen, findings, definition FROM pins WHERE tenant = ? "

func scanPin(row *sql.Rows) (Pin, error) {
	var p Pin
	var seen int64
	var findings sql.RawBytes
	if err := row.Scan(&p.Server, &p.Tool, &p.Digest, &p.State, &p.Skeleton, &seen, &findings, &p.Definition); err != nil {
		return p, err
	}
	p.Seen = unstamp(seen)
	if len(findings) == 0 {
		return p, nil
	}
	return p, json.Unmarshal(findings, &p.Findings)
}

func (t Tenant) pins(tx *tx, server, tool string) ([]Pin, error) {
	const order = "ORDER BY server, tool, seen"
	switch {
	case server == "":
		return tx.query(selectPins+order, t.name).collect(scanPin)
	case tool == "":
		return tx.query(selectPins+"AND server = ? "+order, t.name, server).collect(scanPin)
	default:
		return tx.query(selectPins+"AND server = ? AND tool = ? "+order, t.name, server, tool).collect(scanPin)
	}
}

// Pins returns the versions of one tool, of a server's tools or of all, each
// tool's oldest first.
func (t Tenant) Pins(ctx context.Context, server, tool string) (pins []Pin, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		pins, err = t.pins(tx, server, tool)
		return err
	})
	return pins, err
}

// PinsLike returns the pins on other servers whose names look like p's and are not the same.
func (t Tenant) PinsLike(ctx context.Context, p Pin) (pins []Pin, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		pins, err = tx.query(selectPins+"AND skeleton = ? AND server <> ? AND tool <> ?", t.name, p.Skeleton, p.Server, p.Tool).collect(scanPin)
		return err
	})
	return pins, err
}

// UpdatePins shows change a server's pins and saves those that it returns, all at
// once. Saving a version that is not blocked drops the tool's stale changes if
// settle is set.
func (t Tenant) UpdatePins(ctx context.Context, server string, settle bool, change func([]Pin) ([]Pin, error)) error {
	return t.write(ctx, durability(settle), func(tx *tx) error {
		pins, err := t.pins(tx, server, "")
		latest := map[string]time.Time{}
		for _, p := range pins {
			latest[p.Tool] = p.Seen
		}
		if err == nil {
			pins, err = change(pins)
		}
		for _, p := range pins {
			if err != nil {
				break
			}
			// Versions are ordered by time, which must hold when the clock is set back.
			if next := latest[p.Tool].Add(time.Microsecond); p.Seen.Before(next) {
				p.Seen = next
			}
			err = t.savePin(tx, p, settle)
		}
		return err
	})
}

func (t Tenant) savePin(tx *tx, p Pin, settle bool) (err error) {
	findings := []byte{}
	if len(p.Findings) > 0 {
		if findings, err = encode(p.Findings); err != nil {
			return err
		}
	}
	err = tx.exec(`INSERT INTO pins (tenant, server, tool, digest, state, skeleton, seen, findings, definition) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (tenant, server, tool, digest) DO UPDATE SET state = excluded.state, seen = excluded.seen, findings = excluded.findings`,
		t.name, p.Server, p.Tool, p.Digest, string(p.State), p.Skeleton, stamp(p.Seen), findings, p.Definition)
	if err != nil || !settle && !p.Blocked() {
		return err
	}
	keep := keptBlockedVersions
	if settle {
		keep = 0
	}
	const blocked = "FROM pins WHERE tenant = ? AND server = ? AND tool = ? AND state IN ('changed', 'flagged') "
	return tx.exec("DELETE "+blocked+"AND digest NOT IN (SELECT digest "+blocked+"ORDER BY seen DESC LIMIT ?)",
		t.name, p.Server, p.Tool, t.name, p.Server, p.Tool, keep)
}
