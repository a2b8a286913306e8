package core

import (
	"context"

	"memmoat/internal/config"
	"memmoat/internal/listener"
	"memmoat/internal/store"
	"memmoat/internal/token"
)

func openStore(ctx context.Context, cfg *config.Config) (*store.Store, error) {
	return store.Open(ctx, cfg.Home, cfg.Database)
}

func (c *Core) addTeam() error {
	c.Firewall.SetOwnPorts(listener.Ports(c.Config.Home))
	c.Tokens = token.New(c.Store, c.Firewall, c.router)
	return nil
}
