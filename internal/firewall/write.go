package firewall

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/flow"
	"memmoat/internal/project"
	"memmoat/internal/scan"
	"memmoat/internal/secret"
	"memmoat/internal/store"
)

// Write is the gate for text that will be loaded again. It takes credentials out,
// and says under which label to store the rest, or that it must be quarantined.
func (f *Firewall) Write(ctx context.Context, caller api.Caller, req api.WriteRequest) (api.WriteResult, error) {
	s, err := f.Session(ctx, caller, "")
	if err == nil && !s.Ancestor {
		s, err = f.update(ctx, caller, s.ID, markAncestor)
	}
	if err != nil {
		return api.WriteResult{}, err
	}
	result := api.WriteResult{Trust: trustOf(caller, s)}
	if result.Provenance, err = f.provenance(ctx, caller, s); err != nil {
		return api.WriteResult{}, err
	}
	if result.Text, result.Redacted, err = f.redact(ctx, caller, s, req.Text); err != nil {
		return api.WriteResult{}, err
	}
	if doubtful := caller.Confined && s.Tainted(); !caller.Person && !doubtful {
		if result.Vouched, err = f.suppliedByPerson(ctx, caller, s, result.Text); err != nil {
			return api.WriteResult{}, err
		}
	}

	record := api.Record{Kind: api.RecordWrite, Session: s.ID.String(), Subject: cmp.Or(req.What, "text"), Outcome: string(result.Trust)}
	findings := f.scanNote(s, result.Text)
	result.Findings = scan.WithoutExcerpts(findings)
	if scan.Flagged(findings) {
		result.Reason = summarise(findings)
		result.Quarantine = !f.Observing()
		result.Trust, result.Vouched = api.TrustNone, nil
		record.Kind, record.Outcome, record.Detail = api.RecordFinding, "noted", result.Reason
		if result.Quarantine {
			record.Outcome = "quarantined"
		}
	}
	f.Record(caller, record)
	return result, nil
}

// minQuote is the shortest sentence of a goal that counts as quoted from it.
const minQuote = 16

// scanNote scans text that an agent wants to keep. An agent often notes what it was
// asked to do, which reads like an order, and was planted by nobody. So the goal's
// own sentences are excused from that one finding.
func (f *Firewall) scanNote(s *store.Session, text string) []scan.Finding {
	findings := f.Scan(scan.Memory, text)
	if len(findings) == 0 || slices.ContainsFunc(findings, func(found scan.Finding) bool { return found.Rule != scan.PlantedOrder && found.Severity >= scan.High }) {
		return findings
	}
	for line := range strings.Lines(s.Task.Goal) {
		for sentence := range strings.SplitAfterSeq(line, ". ") {
			if sentence = strings.TrimRight(sentence, ". \r\n"); len(sentence) >= minQuote {
				text = strings.ReplaceAll(text, sentence, strings.Repeat(" ", len(sentence))) // offsets stay
			}
		}
	}
	return f.Scan(scan.Memory, text)
}

func trustOf(caller api.Caller, s *store.Session) api.Trust {
	trust := api.TrustNone
	switch {
	case caller.Person:
		trust = api.TrustUser
	case s.Hosted && !s.Tainted():
		trust = api.TrustAgent
	}
	return trust.AtMost(caller.Ceiling)
}

// agentOrigin starts the origin of what an agent wrote before memmoat saw it read anything.
const agentOrigin = "agent "

func (f *Firewall) provenance(ctx context.Context, caller api.Caller, s *store.Session) (api.Provenance, error) {
	p := api.Provenance{Agent: caller.Agent, Session: s.ID.String(), Origin: "the person"}
	if caller.Person {
		return p, nil
	}
	count, tainting, err := f.tenant(caller).LatestReads(ctx, s)
	p.Reads, p.Origin = count, cmp.Or(tainting.Origin, tainting.Source, s.TaintedBy, agentOrigin+cmp.Or(caller.Agent, s.Client, s.ID.String()))
	return p, err
}

// redact takes credentials and canaries out of text, and names their kinds.
func (f *Firewall) redact(ctx context.Context, caller api.Caller, s *store.Session, text string) (_ string, kinds []string, err error) {
	clean, err := f.withoutCanaries(ctx, caller, s, text)
	if clean != text {
		kinds = append(kinds, "token")
	}
	clean, matches := secret.Redact(clean)
	for _, match := range matches {
		kinds = append(kinds, match.Kind)
	}
	slices.Sort(kinds)
	return clean, slices.Compact(kinds), err
}

// suppliedByPerson returns the addresses in text that the person gave this session.
func (f *Firewall) suppliedByPerson(ctx context.Context, caller api.Caller, s *store.Session, text string) (supplied []string, err error) {
	met := f.memoryOf(ctx, caller, s)
	for _, address := range flow.Addresses(text) {
		if met.standing(address.Keys[0]) == flow.ByPerson {
			supplied = append(supplied, address.Text)
		}
	}
	return supplied, met.err
}

// Unvouched returns the external addresses in text that neither the person nor
// their records supplied, whether or not the session is tainted.
func (f *Firewall) Unvouched(ctx context.Context, caller api.Caller, text string) (unvouched []flow.Address, err error) {
	addresses := flow.Addresses(text)
	if len(addresses) == 0 {
		return nil, nil
	}
	s, err := f.Session(ctx, caller, "")
	if err != nil {
		return nil, err
	}
	met := f.memoryOf(ctx, caller, s)
	situation := f.situation(caller, s, met)
	grants, err := f.tenant(caller).Grants(ctx)
	if err != nil {
		return nil, err
	}
	situation.Allowed = slices.Concat(situation.Allowed, grantedAddresses(grants, caller), f.rules().DocHosts, s.Project.Registries)
	for _, remote := range s.Project.Remotes {
		situation.Allowed = append(situation.Allowed, remote)
	}
	for _, address := range addresses {
		if !situation.Vouches(address) && !met.inRecords(address) && !namesPackage(caller, s, text, address) {
			unvouched = append(unvouched, address)
		}
	}
	return unvouched, met.err
}

// namesPackage reports whether what looks like a host, such as engine.io, is one of
// the project's dependencies, and text never writes it as a link.
func namesPackage(caller api.Caller, s *store.Session, text string, address flow.Address) bool {
	name := address.Text
	if caller.Dir == "" || address.Kind != flow.URL || strings.ContainsAny(name, "/:?") {
		return false
	}
	text = strings.ToLower(text)
	return !strings.Contains(text, "//"+name) && !strings.Contains(text, "www."+name) && project.Declared(name, caller.Dir, s.Project.Root)
}
