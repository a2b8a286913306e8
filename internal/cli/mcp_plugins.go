package cli

import (
	"context"

	"memmoat/internal/mcp"
)

// pluginServers returns the servers of installed plugins, which serve offers too.
func (a *app) pluginServers(context.Context) ([]mcp.Server, error) { return nil, nil }
