package firewall

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/flow"
	"memmoat/internal/safefile"
	"memmoat/internal/scan"
	"memmoat/internal/secret"
	"memmoat/internal/store"
)

// maxCopiedFile is the largest file that is scanned before it is copied over a memory file.
const maxCopiedFile = 16 << 20

func (c *call) memoryFileWrites(yield func(flow.FileWrite) bool) {
	for _, a := range c.actions {
		for _, write := range a.Writes {
			if c.workspace.Kind(write.Path) == flow.MemoryFile && !yield(write) {
				return
			}
		}
	}
}

// checkMemoryWrites is the write gate for memory that memmoat does not keep itself.
func (f *Firewall) checkMemoryWrites(_ context.Context, c *call) (objections []objection, _ error) {
	check := func(place, text string) {
		if findings := f.scanNote(c.session, text); scan.Flagged(findings) {
			objections = append(objections, objection{rule: "memory-write", reason: "it would write flagged text to " + place + ": " + summarise(findings)})
		}
	}
	for _, a := range c.actions {
		if a.Remembers != "" {
			check("a memory server", a.Remembers)
		}
	}
	for write := range c.memoryFileWrites {
		text, whole := c.textOf(write)
		check("the memory file "+write.Path, text)
		if !whole && c.session.Tainted() {
			objections = append(objections, objection{rule: "memory-write", reason: "it would write text that memmoat cannot see to the memory file " + write.Path})
		}
	}
	return objections, nil
}

// textOf returns what a write would put in its file, and whether that is all of it.
func (c *call) textOf(write flow.FileWrite) (text string, whole bool) {
	if write.Source == "" {
		return write.Text, !write.Opaque
	}
	if c.caller.Dir == "" || c.workspace.Kind(write.Source) == flow.StateFile {
		return "", false
	}
	if info, err := os.Stat(write.Source); err != nil || !info.Mode().IsRegular() || info.Size() > maxCopiedFile {
		return "", false
	}
	text, err := safefile.ReadText(write.Source)
	// An earlier action of the same call may replace the source before it is copied.
	return text, err == nil && len(c.actions) == 1
}

// destinations names the places outside the person's own files that a call's arguments reach.
func (c *call) destinations() (places []string) {
	for _, a := range c.actions {
		for _, address := range a.Addresses {
			places = append(places, address.Text)
		}
		builtIn := c.Server == "" && len(c.Definition) == 0
		onThisMachine := builtIn || c.profile.Effect == flow.Shell || len(a.Reads)+len(a.Writes) > 0
		harmless := a.Effect == flow.Read || a.Effect == flow.Edit || a.Effect == flow.Develop
		if len(a.Addresses) == 0 && (!onThisMachine || !harmless) {
			places = append(places, c.name())
		}
	}
	for write := range c.memoryFileWrites {
		places = append(places, write.Path)
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// checkCredentials holds a credential on its way to anywhere that the person has not allowed for it.
func (f *Firewall) checkCredentials(ctx context.Context, c *call) ([]objection, error) {
	places := c.destinations()
	if len(places) == 0 {
		return nil, nil
	}
	leaks := secret.Leaks(c.values)
	if len(leaks) == 0 {
		return nil, nil
	}
	o := objection{rule: "credential", reason: fmt.Sprintf("it carries a credential (%s) to %s", leaks[0].Kind, auditable(strings.Join(places, ", ")))}
	if len(leaks) > maxShownAddresses || len(places) > maxShownAddresses {
		return []objection{o}, nil // too many pairs for a standing approval
	}
	for _, leak := range leaks {
		for _, place := range places {
			o.covers = append(o.covers, store.Grant{Reach: api.ReachAddress, Subject: auditable(place), Credential: leak.Fingerprint})
		}
	}
	grants, err := f.tenant(c.caller).Grants(ctx)
	o.granted = c.covered(o.covers, grants)
	return []objection{o}, err
}

// checkFlow applies the flow rules. Only when they object does it look further:
// to the person's records, their standing approvals and the agent's policy.
func (f *Firewall) checkFlow(ctx context.Context, c *call) (objections []objection, _ error) {
	if slices.ContainsFunc(c.actions, func(a flow.Action) bool { return a.Effect.HasSideEffect() }) && !c.session.Hosted {
		c.situation.Strays = f.strays // too slow for hooks, and too noisy on reads
	}
	verdict := flow.Decide(c.situation, c.actions)
	if c.drift = verdict.Drift; c.drift {
		f.Record(c.caller, c.record(api.RecordFinding, "drift", "the call strays from the goal"))
	}
	switch verdict.Outcome {
	case flow.Pass:
		return nil, nil
	case flow.Block:
		return []objection{{rule: verdict.Rule, reason: verdict.Reason, block: true}}, nil
	}
	for _, address := range verdict.Unvouched {
		c.met.inRecords(address)
	}
	grants, err := f.tenant(c.caller).Grants(ctx)
	if err != nil {
		return nil, err
	}
	granted := c.situation
	granted.Allowed = slices.Concat(granted.Allowed, grantedAddresses(grants, c.caller))
	if verdict = flow.Decide(c.situation, c.actions); verdict.Outcome == flow.Pass {
		return nil, nil
	}
	o := objection{rule: verdict.Rule, reason: verdict.Reason, unvouched: verdict.Unvouched}
	after := flow.Decide(granted, c.actions)
	if after.Outcome != flow.Pass {
		o = objection{rule: after.Rule, reason: after.Reason, unvouched: after.Unvouched}
	}
	tools := c.heldTools(granted)
	o.granted = after.Outcome == flow.Pass || c.covered(tools, grants) || len(after.Unvouched) == 0 && f.rules().grantsTool(c, tools)
	o.covers = tools
	for _, address := range o.unvouched {
		o.covers = append(o.covers, store.Grant{Reach: api.ReachAddress, Subject: auditable(address.Text)})
	}
	return []objection{o}, nil
}

// heldTools names what an approval of "this tool" would cover. For a shell that
// is each program that is held, never the shell.
func (c *call) heldTools(situation flow.Situation) (tools []store.Grant) {
	held := slices.DeleteFunc(slices.Clone(c.actions), func(a flow.Action) bool {
		return flow.Decide(situation, []flow.Action{a}).Outcome == flow.Pass
	})
	if len(held) == 0 {
		held = c.actions // they are held for what they do together
	}
	for _, a := range held {
		subject := c.Label()
		if c.profile.Effect == flow.Shell {
			subject += " " + a.What
		}
		tools = append(tools, store.Grant{Subject: auditable(subject), Effect: string(a.Effect)})
	}
	return slices.Compact(tools)
}

func (r *rules) agentPolicy(caller api.Caller) config.AgentPolicy {
	if policy, ok := r.Agents[caller.Tenant+"/"+caller.Agent]; ok {
		return policy
	}
	return r.Agents[caller.Agent]
}

// grantsTool reports whether the agent's policy names every one of tools. No
// pattern covers a change to a client's config.
func (r *rules) grantsTool(c *call, tools []store.Grant) bool {
	patterns := r.agentPolicy(c.caller).Tools
	return !slices.ContainsFunc(tools, func(tool store.Grant) bool {
		return tool.Effect == string(flow.Configure) || !slices.ContainsFunc(patterns, func(pattern string) bool {
			full, _ := path.Match(pattern, tool.Subject)
			bare, _ := path.Match(pattern, strings.TrimPrefix(tool.Subject, c.Server+"/"))
			return full || bare
		})
	})
}
