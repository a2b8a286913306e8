package core

import (
	"context"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/remote"
)

// A Backend is a core, in this process or elsewhere.
type Backend interface {
	Connect(caller api.Caller) api.Conn
	Close() error
}

// Dial returns the server that cfg names, or else opens a core in this process.
func Dial(ctx context.Context, cfg *config.Config) (Backend, error) {
	if cfg.Server.URL != "" {
		return backend(remote.New(cfg.Server))
	}
	return backend(Open(ctx, cfg))
}

// backend keeps a nil pointer out of the interface.
func backend[B Backend](b B, err error) (Backend, error) {
	if err != nil {
		return nil, err
	}
	return b, nil
}
