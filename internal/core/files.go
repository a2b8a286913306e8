package core

import (
	"memmoat/internal/files"
	"memmoat/internal/flow"
	"memmoat/internal/handoff"
)

func (c *Core) addFiles() error {
	observing := func() bool { return c.Config.Policy == flow.ObserveOnly }
	files.Register(c.router, c.Store, c.Firewall, observing)
	handoff.Register(c.router, c.Store, c.Firewall, observing)
	return nil
}
