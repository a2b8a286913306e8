package core

import (
	"context"

	"memmoat/internal/api"
	"memmoat/internal/config"
)

// A Backend is a core, in this process or elsewhere.
type Backend interface {
	Connect(caller api.Caller) api.Conn
	Close() error
}

// Dial returns the core that cfg points at.
func Dial(ctx context.Context, cfg *config.Config) (Backend, error) {
	c, err := Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return c, nil
}
