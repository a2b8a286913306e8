package firewall

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/store"
)

// grantLife is how long each reach of approval lasts.
var grantLife = map[api.Reach]time.Duration{
	api.ReachTask:    24 * time.Hour,
	api.ReachProject: 30 * 24 * time.Hour,
	api.ReachAddress: 365 * 24 * time.Hour,
}

func taskName(session string, task int64) string {
	return fmt.Sprintf("session %s, task %d", session, task)
}

// grantsFor returns the standing approvals that go with approving gate at reach.
func grantsFor(gate *store.Gate, reach api.Reach) (grants []store.Grant, err error) {
	if reach == api.ReachOnce {
		return nil, nil
	}
	life, ok := grantLife[reach]
	if !ok {
		return nil, api.Errorf(api.Invalid, "there is no reach %.20q: use once, task, project or address", reach)
	}
	within := map[api.Reach]string{api.ReachTask: taskName(gate.Session, gate.Task), api.ReachProject: gate.Project}[reach]
	now := time.Now()
	for _, grant := range gate.Covers {
		isAddress := grant.Reach == api.ReachAddress
		// An address is matched as a pattern, so one that the agent spelt with a * would allow others.
		if isAddress != (reach == api.ReachAddress) || isAddress && strings.Contains(grant.Subject, "*") || !isAddress && within == "" {
			continue
		}
		grant.ID, grant.Reach, grant.Within, grant.Agent = newID("a"), reach, within, gate.Agent
		grant.Created, grant.Expires = now, now.Add(life)
		grants = append(grants, grant)
	}
	if len(grants) == 0 {
		return nil, api.Errorf(api.Invalid, "an approval for the %s does not fit call %s (%s): approve it once", reach, gate.ID, gate.Rule)
	}
	return grants, nil
}

// covered reports whether every one of needed is among grants, and in force for this call.
func (c *call) covered(needed, grants []store.Grant) bool {
	within := map[api.Reach]string{api.ReachTask: taskName(c.session.ID.String(), c.session.Task.Number), api.ReachProject: c.session.Project.Root}
	return len(needed) > 0 && !slices.ContainsFunc(needed, func(need store.Grant) bool {
		return !slices.ContainsFunc(grants, func(g store.Grant) bool {
			return g.Agent == c.caller.Agent && g.Within == within[g.Reach] &&
				g.Subject == need.Subject && g.Effect == need.Effect && g.Credential == need.Credential
		})
	})
}

func grantedAddresses(grants []store.Grant, caller api.Caller) (patterns []string) {
	for _, g := range grants {
		if g.Reach == api.ReachAddress && g.Credential == "" && g.Agent == caller.Agent {
			patterns = append(patterns, g.Subject)
		}
	}
	return patterns
}

func (f *Firewall) grants(ctx context.Context, caller api.Caller, _ api.Empty) (result api.GrantsResult, err error) {
	grants, err := f.tenant(caller).Grants(ctx)
	for _, g := range grants {
		if g.Credential != "" {
			g.Within = "credential " + g.Credential
		}
		result.Grants = append(result.Grants, g.Grant)
	}
	return result, err
}

func (f *Firewall) revoke(ctx context.Context, caller api.Caller, req api.GrantID) (api.Empty, error) {
	if err := f.tenant(caller).RevokeGrant(ctx, req.ID); err != nil {
		return api.Empty{}, err
	}
	return api.Empty{}, f.RecordNow(caller, api.Record{Kind: api.RecordDecision, Subject: req.ID, Outcome: "revoked"})
}
