package core

import (
	"context"

	"memmoat/internal/config"
	"memmoat/internal/store"
)

func openStore(ctx context.Context, cfg *config.Config) (*store.Store, error) {
	return store.OpenSQLite(ctx, cfg.Home)
}

func (c *Core) addTeam() error { return nil }
