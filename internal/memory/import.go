package memory

import (
	"cmp"
	"context"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/firewall"
	"memmoat/internal/store"
)

// importBatch treats a file as any other untrusted source: whoever could edit it chose its labels.
func (s *Service) importBatch(ctx context.Context, caller api.Caller, req api.ImportRequest) (res api.ImportResult, err error) {
	if len(req.Memories) > api.MaxPage {
		return res, api.Errorf(api.TooLarge, "import at most %d memories at a time", api.MaxPage)
	}
	source := "import " + fence.Clip(cmp.Or(req.Source, "(unnamed)"), 200)
	importer := caller
	importer.Person, importer.Scopes, importer.Ceiling = false, api.AgentScopes, api.TrustNone
	if reviews(caller) { // a session of its own, so that it can be traced and tainted
		importer.Session, importer.Client = source, "import"
	}
	if err := s.wall.Recall(ctx, importer, []firewall.Stored{{Source: source, Trust: api.TrustNone}}); err != nil {
		return res, err
	}
	current := slices.DeleteFunc(slices.Clone(req.Memories), func(m api.Memory) bool {
		return m.State == api.Superseded || m.State == api.RolledBack || m.Checkpoint
	})
	drafts := make([]*draft, len(current))
	for i, m := range current {
		if drafts[i], err = s.gateImport(ctx, importer, m, reviews(caller)); err != nil {
			return res, api.Errorf(api.CodeOf(err), "memory %d of the batch: %v", i+1, err)
		}
	}
	res.Skipped = len(req.Memories) - len(current)
	err = s.shelf(caller).EditMemories(ctx, func(e *store.MemoryEdit) error {
		for _, d := range drafts {
			if err := importDraft(write{MemoryEdit: e, caller: importer, draft: d, echo: true}, &res); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return api.ImportResult{}, explainDamage(err)
	}
	s.embedSoon(caller)
	return res, nil
}

func (s *Service) gateImport(ctx context.Context, importer api.Caller, m api.Memory, byPerson bool) (*draft, error) {
	if err := checkSize("the memory", max(len(m.Text), len(m.Value)), api.MaxMemoryBytes); err != nil {
		return nil, err
	}
	d, err := s.gate(ctx, importer, m)
	if err != nil {
		return nil, err
	}
	d.Vouched = nil
	if m.State == api.Quarantined {
		d.Flag = cmp.Or(d.Flag, "it was quarantined where it came from")
	}
	if d.Shared = d.Shared || byPerson; byPerson && !m.Shared && m.Provenance.Agent != "" {
		d.Shared, d.Provenance.Agent = false, m.Provenance.Agent
		return d, api.CheckName("agent", m.Provenance.Agent)
	}
	return d, nil
}

func importDraft(w write, total *api.ImportResult) error {
	w.caller.Agent = w.draft.Provenance.Agent
	res, err := w.store()
	if api.CodeOf(err) == api.Denied { // its key is taken, which is no reason to lose it
		w.draft.Key = ""
		res, err = w.store()
	}
	switch {
	case res.Duplicate:
		total.Duplicates++
	case res.State == api.Quarantined:
		total.Quarantined++
	default:
		total.Stored++
	}
	if len(res.Redacted) > 0 {
		total.Redacted++
	}
	return err
}
