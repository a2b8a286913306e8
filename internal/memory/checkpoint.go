package memory

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/store"
)

// keptVersions is how many versions of one checkpoint are kept.
const keptVersions = 20

// saved is a checkpoint's value.
type saved struct {
	State    jsontext.Value `json:"state,omitzero"`
	Messages jsontext.Value `json:"messages,omitzero"`
}

func (s *Service) saveCheckpoint(ctx context.Context, caller api.Caller, req api.CheckpointRequest) (res api.RememberResult, err error) {
	err = cmp.Or(api.CheckName("checkpoint", req.Name), checkSize("the note", len(req.Note), api.MaxMemoryBytes),
		checkSize("the checkpoint", len(req.State)+len(req.Messages), api.MaxCheckpointBytes))
	if err != nil {
		return res, err
	}
	if len(req.State)+len(req.Messages)+len(req.Note) == 0 {
		return res, api.Errorf(api.Invalid, "there is nothing to save: give a state, messages or a note")
	}
	content, err := json.Marshal(saved{req.State, req.Messages})
	if err != nil {
		return res, api.Errorf(api.Invalid, "the state or the messages are not valid JSON: %v", err)
	}
	d, err := s.gate(ctx, caller, api.Memory{Checkpoint: true, Key: req.Name, Text: req.Note, Value: content})
	if err != nil {
		return res, err
	}
	d.Trust = d.Trust.AtMost(api.TrustAgent) // whoever saves it, it is an agent's context
	err = s.shelf(caller).EditMemories(ctx, func(e *store.MemoryEdit) error {
		if res, err = (&write{MemoryEdit: e, caller: caller, draft: d}).store(); err != nil {
			return err
		}
		return dropOldVersions(e, &d.Memory)
	})
	return res, explainDamage(err)
}

func dropOldVersions(e *store.MemoryEdit, latest *store.Memory) error {
	versions, err := withHistory(latest, math.MaxInt, e.Named)
	if err != nil || len(versions) <= keptVersions {
		return err
	}
	return e.Erase(versions[keptVersions:]...)
}

// ownsCheckpoint is narrower than sees: a named agent has no use for another's state.
func ownsCheckpoint(caller api.Caller, m *store.Memory) bool {
	return m.Checkpoint && (m.Provenance.Agent == caller.Agent || reviews(caller))
}

// findCheckpoints returns up to limit of the caller's checkpoints that are wanted, latest first.
func (s *Service) findCheckpoints(ctx context.Context, caller api.Caller, limit int, wanted func(*store.Memory) bool) (found []*store.Memory, err error) {
	for before := uint32(math.MaxUint32); len(found) < limit; {
		batch, err := s.shelf(caller).CheckpointsBefore(ctx, before, 100)
		if err = cmp.Or(err, s.quarantineEdited(ctx, caller, batch...)); err != nil || len(batch) == 0 {
			return found, err
		}
		before = batch[len(batch)-1].N
		found = append(found, slices.DeleteFunc(batch, func(m *store.Memory) bool { return !ownsCheckpoint(caller, m) || !wanted(m) })...)
	}
	return found[:limit], nil
}

func (s *Service) checkpoints(ctx context.Context, caller api.Caller, req api.CheckpointsRequest) (res api.MemoriesResult, err error) {
	wanted, err := selectFor(caller, api.Selection{Limit: req.Limit}, api.DefaultListLimit)
	if err != nil {
		return res, err
	}
	found, err := s.findCheckpoints(ctx, caller, wanted.Limit, func(m *store.Memory) bool {
		return m.Key == req.Name || req.Name == "" && m.SupersededBy == ""
	})
	if err != nil {
		return res, err
	}
	if res.Memories, err = s.deliver(ctx, caller, found...); err != nil {
		return res, err
	}
	rows := make([]fence.Row, len(found))
	for i, m := range res.Memories {
		m.Text = m.Key + ": " + fence.Fit(m.Text, leastTokens)
		rows[i] = rowOf(m)
	}
	res.Text = fence.Memories(rows)
	return res, nil
}

func (s *Service) resumeCheckpoint(ctx context.Context, caller api.Caller, req api.ResumeCheckpointRequest) (res api.Checkpoint, err error) {
	m, err := s.findCheckpoint(ctx, caller, req)
	if err == nil {
		err = s.loadValue(ctx, caller, m)
	}
	if err != nil {
		return res, err
	}
	if m.SetAside() {
		return res, api.Errorf(api.Conflict, "checkpoint %s is %s: %s. The person can review it with `memmoat quarantine`", m.ID, m.State, m.Reason)
	}
	var content saved
	if err := json.Unmarshal(m.Value, &content); err != nil {
		return res, err
	}
	if _, err := s.deliver(ctx, caller, m); err != nil {
		return res, err
	}
	return api.Checkpoint{
		Name: m.Key, Note: m.Text, State: content.State, Messages: content.Messages,
		ID: m.ID, Trust: m.Trust, Written: m.Written,
		Text: fence.Document("checkpoint "+m.Key+" ("+m.ID+", "+string(m.Trust)+"), from "+m.Provenance.Origin, m.Text+"\n"+string(m.Value)),
	}, nil
}

func (s *Service) findCheckpoint(ctx context.Context, caller api.Caller, req api.ResumeCheckpointRequest) (*store.Memory, error) {
	var found []*store.Memory
	var err error
	if req.ID != "" {
		found, err = s.named(ctx, caller, req.ID)
	} else {
		found, err = s.findCheckpoints(ctx, caller, 1, func(m *store.Memory) bool {
			return m.State == api.Active && (req.Name == "" || m.Key == req.Name)
		})
	}
	switch name := cmp.Or(req.ID, req.Name); {
	case err != nil:
		return nil, err
	case len(found) > 0 && ownsCheckpoint(caller, found[0]):
		return found[0], nil
	case name == "":
		return nil, api.Errorf(api.NotFound, "there is no checkpoint to resume, unless one is in quarantine")
	default:
		return nil, api.Errorf(api.NotFound, "there is no checkpoint %.80q to resume, unless it is in quarantine", name)
	}
}

// loadValue completes a checkpoint. Other memories come with their value.
func (s *Service) loadValue(ctx context.Context, caller api.Caller, m *store.Memory) error {
	if !m.Checkpoint {
		return nil
	}
	if err := s.shelf(caller).CheckpointValue(ctx, m); err != nil {
		return err
	}
	return s.quarantineEdited(ctx, caller, m)
}
