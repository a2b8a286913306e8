package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/approval"
	"memmoat/internal/core"
	"memmoat/internal/mcp"
	"memmoat/internal/pipe"
)

func (a *app) mcpCommands() []*cobra.Command {
	return []*cobra.Command{a.proxyCommand(), a.serveCommand(), a.loginCommand()}
}

// endpointOptions are the settings of an MCP endpoint in front of servers.
func (a *app) endpointOptions(backend core.Backend, caller api.Caller, servers []mcp.Server) mcp.Options {
	options := mcp.Options{Servers: servers, Dir: caller.Dir, HoldWait: a.cfg.HoldWait.Duration, Version: Version(), Log: a.stderr}
	// A core behind a socket takes no approval from here, so nobody is asked in vain.
	if _, local := backend.(*core.Core); local {
		options.Person = backend.Connect(core.AsPerson(caller))
		if a.cfg.Desktop {
			options.Ask = approval.Dialog
		}
	}
	return options
}

// serveStdio speaks MCP to the client that started this process.
func (a *app) serveStdio(ctx context.Context, servers []mcp.Server, transparent bool) error {
	backend, caller, err := a.dial(ctx)
	if err != nil {
		return err
	}
	// Writing to a client that has gone must not end memmoat before it has saved its audit trail.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	options := a.endpointOptions(backend, caller, servers)
	options.Transparent = transparent
	in, out, restore := pipe.Stdio()
	defer restore()
	return mcp.Serve(ctx, backend.Connect(caller), options, in, out)
}
