package firewall

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"memmoat/internal/api"
	"memmoat/internal/store"
)

// ownServer is the name under which `memmoat serve` joins a session.
const ownServer = "memmoat"

// leftToProxy reports whether a hook is watching a call that a proxy of this
// session judges, so that no call is judged twice.
func (f *Firewall) leftToProxy(ctx context.Context, caller api.Caller, s *store.Session, tool api.ToolRef, where api.Whereabouts) (bool, error) {
	if !where.Bystander || tool.Server == "" {
		return false, nil
	}
	if tool.Server != api.UnnamedServer { // a merged server that is called by its own name is called directly
		return slices.ContainsFunc(s.Servers, func(server string) bool { return asClientsSpell(server) == asClientsSpell(tool.Server) }), nil
	}
	for _, server := range s.Fronted() {
		pins, err := f.tenant(caller).Pins(ctx, server, tool.Tool)
		if err != nil || len(pins) > 0 || server == ownServer && strings.HasPrefix(tool.Tool, ownServer+"_") {
			return err == nil, err
		}
	}
	return false, nil
}

// asClientsSpell undoes what clients do to a server's name to fit it in a tool's.
func asClientsSpell(server string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return '_'
		}
		return r
	}, server)
}

// closeAskedGate settles a held call that has run all the same: the client asked
// the person in its own prompt. Left open, it could be approved a second time.
func (f *Firewall) closeAskedGate(ctx context.Context, c *call) error {
	gates, err := f.tenant(c.caller).GatesOf(ctx, f.callDigest(c))
	i := slices.IndexFunc(gates, func(g store.Gate) bool {
		return g.Session == c.session.ID.String() && (g.State == api.GatePending || g.State == api.GateApproved)
	})
	if i < 0 {
		return err
	}
	_, err = f.tenant(c.caller).DecideGate(ctx, gates[i].ID, func(g *store.Gate) ([]store.Grant, error) {
		g.State = api.GateUsed
		return nil, nil
	})
	if err != nil {
		return err
	}
	f.Record(c.caller, c.record(api.RecordDecision, "approved", gates[i].ID+", in the client's own prompt"))
	return f.noteEffects(ctx, c)
}
