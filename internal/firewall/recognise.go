package firewall

import (
	"context"

	"memmoat/internal/api"
	"memmoat/internal/flow"
	"memmoat/internal/store"
)

// recognise works out what a call does.
func (f *Firewall) recognise(ctx context.Context, c *call) (err error) {
	if c.profile, c.blocked, err = f.profile(ctx, c.caller, c.ToolRef); err == nil {
		c.workspace = f.workspace(ctx, c.caller, c.session, c.Dir)
		c.actions = c.profile.Actions(c.Arguments, c.workspace)
	}
	return err
}

// A running call is the last that passed. Its result is most often the next text to be read.
type running struct {
	identity
	profile flow.Profile
	actions []flow.Action
}

type identity struct {
	session                                     store.SessionID
	where                                       api.Whereabouts
	server, tool, digest, definition, arguments string
}

// maxRunning bounds what is kept of a call whose result may never come.
const maxRunning = 1 << 20

func (c *call) identity() identity {
	return identity{c.session.ID, c.Whereabouts, c.Server, c.Tool, c.Digest, string(c.Definition), string(c.Arguments)}
}

func (f *Firewall) noteRunning(c *call) {
	if !c.Bystander && len(c.Arguments)+len(c.Definition) <= maxRunning {
		f.running.Store(&running{c.identity(), c.profile, c.actions})
	}
}

// recogniseResult works out what the call behind a result did. Only a bystander's gets a workspace for sure.
func (f *Firewall) recogniseResult(ctx context.Context, c *call) error {
	if last := f.running.Swap(nil); last != nil && last.identity == c.identity() {
		c.profile, c.actions = last.profile, last.actions
		return nil
	}
	return f.recognise(ctx, c)
}
