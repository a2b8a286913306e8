package handoff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/files"
)

// RolledBack says what a rollback did.
type RolledBack struct {
	To      api.Handoff    `json:"to"`
	Saved   api.HandoffRef `json:"saved"`   // the state before; rolling back to it undoes this
	Changed int            `json:"changed"` // files of the work tree
	Notes   []string       `json:"notes,omitzero"`
}

// Rollback takes the handoff and the work tree back to an entry of the log, or
// with id 0 to the last that passed the gate. It first saves the present state
// as an entry. The person's branch and index stay as they are.
func (d Desk) Rollback(ctx context.Context, id int64) (r RolledBack, err error) {
	if r.To, err = d.entry(ctx, id); err != nil {
		return r, err
	}
	if err := d.checkLink(); err != nil && d.root != "" {
		return r, err
	}
	if d.inGit && r.To.Commit != "" {
		err = d.repository().withIndex(ctx, func(repo repository) error { return d.rollTree(ctx, repo, &r) })
	} else {
		r.Notes = append(r.Notes, "That entry has no checkpoint here, so only the handoff went back.")
		r.Saved, err = d.copyEntry(ctx, api.HandoffSaved, api.HandoffRef{})
	}
	if err != nil {
		return r, err
	}
	if d.root != "" {
		if err := d.rollFile(ctx, &r); err != nil {
			return r, err
		}
	}
	_, err = d.copyEntry(ctx, api.HandoffRollback, r.To.HandoffRef)
	return r, err
}

func (d Desk) entry(ctx context.Context, id int64) (api.Handoff, error) {
	req := api.HandoffsRequest{Project: d.project, ID: id, Limit: 1}
	for {
		log, err := api.Handoffs.Do(ctx, d.conn, req)
		if err != nil || len(log.Handoffs) == 0 {
			return api.Handoff{}, cmp.Or(err, errNone)
		}
		h := log.Handoffs[0]
		if id != 0 || h.Kind != api.HandoffSaved { // which is last after a rollback that failed
			return h, nil
		}
		req.ID = h.ID - 1
	}
}

func (d Desk) copyEntry(ctx context.Context, kind api.HandoffKind, ref api.HandoffRef) (api.HandoffRef, error) {
	return api.CheckpointHandoff.Do(ctx, d.conn, api.CheckpointHandoffRequest{Project: d.project, HandoffRef: ref, Kind: kind})
}

func (d Desk) rollTree(ctx context.Context, repo repository, r *RolledBack) error {
	if _, err := repo.git(ctx, "", "cat-file", "-e", "--", r.To.Commit); err != nil || !isObjectName(r.To.Commit) {
		return fmt.Errorf("this repository does not have the checkpoint of handoff %d: choose another from `memmoat handoff log`", r.To.ID)
	}
	if _, err := repo.stage(ctx); err != nil {
		return err
	}
	if err := repo.stageObstacles(ctx, r.To.Commit); err != nil {
		return err
	}
	present, err := repo.commit(ctx, fmt.Sprintf("Checkpoint before a rollback to handoff %d", r.To.ID))
	if err != nil {
		return err
	}
	if r.Saved, err = d.copyEntry(ctx, api.HandoffSaved, api.HandoffRef{Commit: present}); err != nil {
		return err
	}
	changed, left, err := repo.checkOut(ctx, r.To.Commit, present)
	if err != nil {
		return fmt.Errorf("%w; the state before is handoff %d", err, r.Saved.ID)
	}
	if r.Changed = changed; len(left) > 0 {
		slices.Sort(left)
		r.Notes = append(r.Notes, "Clients' settings were left as they are: "+strings.Join(left, ", ")+".")
	}
	return nil
}

func (d Desk) rollFile(ctx context.Context, r *RolledBack) error {
	before, err := d.entry(ctx, r.Saved.ID)
	if err != nil {
		return err
	}
	kept, err := d.replaceFile(ctx, r.To.Text, files.Sum([]byte(before.Text)))
	if kept != "" {
		r.Notes = append(r.Notes, editsKept(kept))
	}
	return err
}
