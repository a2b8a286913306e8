package core

import (
	"memmoat/internal/files"
	"memmoat/internal/handoff"
)

func (c *Core) addFiles() error {
	files.Register(c.router, c.Store, c.Firewall)
	handoff.Register(c.router, c.Store, c.Firewall)
	return nil
}
