package store

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"memmoat/internal/api"
)

// A Gate is a held call, with what a wider approval of it would cover.
type Gate struct {
	api.Gate
	Digest string  `json:"digest"` // the same for retries of the call
	Task   int64   `json:"task"`
	Covers []Grant `json:"covers,omitzero"` // without reach, except for addresses
}

// A Grant is a standing approval.
type Grant struct {
	api.Grant
	Agent      string `json:"agent,omitzero"`
	Effect     string `json:"effect,omitzero"`     // of a tool: only calls with this effect
	Credential string `json:"credential,omitzero"` // of an address: this credential may go there, and nothing else is allowed
}

const (
	// maxHoldsADay bounds what runaway agents can queue.
	maxHoldsADay = 10_000
	holdsSetting = "holds" // a day, and how many calls were queued on it
)

// lapsed reports whether an approval is out of force. One that seems to have been
// given over a day from now dates from a wrong clock, and would outlast its term.
func lapsed(created, expires, now time.Time) bool {
	return !now.Before(expires) || created.Sub(now) > 24*time.Hour
}

// sealedRows decodes rows of (id, body, seal). One that fails its seal approves
// nothing, so it is left out.
func (t Tenant) sealedRows[T any](table string, q query) (all []T, err error) {
	err = q.each(func(row *sql.Rows) error {
		var id string
		var body, seal []byte
		var item T
		if err := row.Scan(&id, &body, &seal); err != nil || !t.sealed(seal, table, id, body) {
			return err
		}
		err := json.Unmarshal(body, &item)
		all = append(all, item)
		return err
	})
	return all, err
}

func (t Tenant) gates(tx *tx, now time.Time, where string, args ...any) ([]Gate, error) {
	gates, err := t.sealedRows[Gate]("gates", tx.query("SELECT id, body, seal FROM gates WHERE tenant = ? "+where, append([]any{t.name}, args...)...))
	for i, g := range gates {
		if (g.State == api.GatePending || g.State == api.GateApproved) && lapsed(g.Created, g.Expires, now) {
			gates[i].State = api.GateExpired
		}
	}
	slices.SortFunc(gates, func(a, b Gate) int { return b.Created.Compare(a.Created) })
	return gates, err
}

func (t Tenant) gate(tx *tx, id string, now time.Time) (Gate, error) {
	gates, err := t.gates(tx, now, "AND id = ?", id)
	if err != nil {
		return Gate{}, err
	}
	if len(gates) == 0 {
		return Gate{}, api.Errorf(api.NotFound, "there is no held call %.40q: `memmoat gate` lists them", id)
	}
	return gates[0], nil
}

func (t Tenant) saveGate(tx *tx, g Gate) error {
	body, err := encode(g)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO gates (tenant, id, digest, expires, body, seal) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (tenant, id) DO UPDATE SET expires = excluded.expires, body = excluded.body, seal = excluded.seal`,
		t.name, g.ID, g.Digest, stamp(g.Expires), body, t.seal("gates", g.ID, body))
}

// Gate returns one gate.
func (t Tenant) Gate(ctx context.Context, id string) (g Gate, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		g, err = t.gate(tx, id, time.Now())
		return err
	})
	return g, err
}

// Gates returns the gates that expire after a time, latest first.
func (t Tenant) Gates(ctx context.Context, after time.Time) (gates []Gate, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		gates, err = t.gates(tx, time.Now(), "AND expires > ?", stamp(after))
		return err
	})
	return gates, err
}

// GatesOf returns the unexpired gates of one call, latest first.
func (t Tenant) GatesOf(ctx context.Context, digest string) (gates []Gate, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		gates, err = t.gatesOf(tx, digest, time.Now())
		return err
	})
	return gates, err
}

func (t Tenant) gatesOf(tx *tx, digest string, now time.Time) ([]Gate, error) {
	return t.gates(tx, now, "AND digest = ? AND expires > ?", digest, stamp(now))
}

// PassGate shows choose the unexpired gates of one call, latest first, and
// durably saves the gate that it returns, if any. Of callers that race, each sees
// what the one before it saved, so an approval is used once.
func (t Tenant) PassGate(ctx context.Context, digest string, choose func([]Gate) *Gate) error {
	return t.write(ctx, synced, func(tx *tx) error {
		now := time.Now()
		gates, err := t.gatesOf(tx, digest, now)
		if err != nil {
			return err
		}
		g := choose(gates)
		if g == nil {
			return nil
		}
		if g.State == api.GatePending {
			if err := t.countHold(tx, now); err != nil {
				return err
			}
		}
		return t.saveGate(tx, *g)
	})
}

// countHold keeps a tally, since counting the gates would read every one of them.
func (t Tenant) countHold(tx *tx, now time.Time) error {
	tally, err := t.setting(tx, holdsSetting)
	if err != nil {
		return err
	}
	today, holds := now.UTC().Format(time.DateOnly)+" ", 0
	if count, ok := strings.CutPrefix(string(tally), today); ok {
		holds, _ = strconv.Atoi(count) // it is sealed
	}
	if holds >= maxHoldsADay {
		return api.Errorf(api.TooLarge, "%d calls were held today, so this one is refused: see `memmoat gate`", holds)
	}
	return t.setSetting(tx, holdsSetting, []byte(today+strconv.Itoa(holds+1)))
}

// DecideGate applies decide to a gate and durably saves it, with the grants that
// decide returns.
func (t Tenant) DecideGate(ctx context.Context, id string, decide func(*Gate) ([]Grant, error)) (g Gate, err error) {
	err = t.write(ctx, synced, func(tx *tx) error {
		if g, err = t.gate(tx, id, time.Now()); err != nil {
			return err
		}
		grants, err := decide(&g)
		if err != nil {
			return err
		}
		for _, grant := range grants {
			body, err := encode(grant)
			if err == nil {
				err = tx.exec("INSERT INTO grants (tenant, id, expires, body, seal) VALUES (?, ?, ?, ?, ?)",
					t.name, grant.ID, stamp(grant.Expires), body, t.seal("grants", grant.ID, body))
			}
			if err != nil {
				return err
			}
		}
		return t.saveGate(tx, g)
	})
	return g, err
}

// Grants returns the standing approvals that are in force, latest first.
func (t Tenant) Grants(ctx context.Context) (grants []Grant, err error) {
	now := time.Now()
	err = t.peek(ctx, func(tx *tx) error {
		grants, err = t.sealedRows[Grant]("grants", tx.query("SELECT id, body, seal FROM grants WHERE tenant = ? AND expires > ?", t.name, stamp(now)))
		return err
	})
	slices.SortFunc(grants, func(a, b Grant) int { return b.Created.Compare(a.Created) })
	return slices.DeleteFunc(grants, func(g Grant) bool { return lapsed(g.Created, g.Expires, now) }), err
}

// RevokeGrant durably removes a standing approval.
func (t Tenant) RevokeGrant(ctx context.Context, id string) error {
	return t.write(ctx, synced, func(tx *tx) error {
		n, err := tx.change("DELETE FROM grants WHERE tenant = ? AND id = ?", t.name, id)
		if err == nil && n == 0 {
			return api.Errorf(api.NotFound, "there is no standing approval %.40q: `memmoat gate grants` lists them", id)
		}
		return err
	})
}
