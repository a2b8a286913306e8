package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"memmoat/internal/agents"
	"memmoat/internal/core"
	"memmoat/internal/mcp"
	"memmoat/internal/mcp/transport"
)

func (a *app) proxyCommand() *cobra.Command {
	var flags agents.ProxyArgs
	cmd := &cobra.Command{
		Use:   "proxy [--name NAME] {-- COMMAND [ARG...] | --url URL}",
		Short: "Guard one MCP server",
		Long: `Stand between an MCP client, on standard input and output, and one server.
Honest traffic passes unchanged. Poisoned and changed tools are hidden, results
are scanned, and calls that untrusted text steered are held for you.

A local server inherits the environment and the working folder.`,
		Example: `  memmoat proxy --name files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  memmoat proxy --name tracker --url https://tracker.example/mcp --bearer-env TRACKER_TOKEN`,
		Args: func(_ *cobra.Command, args []string) error {
			if (len(args) > 0) == (flags.URL != "" || flags.URLEnv != "") {
				return errors.New("give either the server's command after --, or its --url")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.Command = args
			entry, err := proxiedEntry(flags)
			if err != nil {
				return err
			}
			cfg, err := a.config()
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd)
			defer stop()
			server := mcp.NewServer(entry, core.Vault(cfg), a.stderr)
			if command, ok := server.Dialer.(transport.Command); ok { // it starts while the store opens
				var stop func()
				server.Dialer, stop = command.Ahead()
				defer stop()
			}
			return a.serveStdio(ctx, []mcp.Server{server}, true)
		},
	}
	flags.Bind(cmd.Flags())
	return cmd
}

// proxiedEntry checks the flags and returns the server that they describe.
func proxiedEntry(flags agents.ProxyArgs) (agents.Server, error) {
	if flags.Transport != "" && flags.Transport != agents.HTTP && flags.Transport != agents.SSE {
		return agents.Server{}, fmt.Errorf("--transport is http or sse, not %q", flags.Transport)
	}
	for _, variable := range []string{flags.URLEnv, flags.BearerEnv} {
		if variable != "" && os.Getenv(variable) == "" {
			return agents.Server{}, fmt.Errorf("the environment variable %s is not set", variable)
		}
	}
	for separator, headers := range map[string][]string{":": flags.Headers, "=": flags.HeaderEnv} {
		for _, header := range headers {
			// The error does not quote a header, which may be a bare secret.
			if name, _, ok := strings.Cut(header, separator); !ok || !httpguts.ValidHeaderFieldName(name) {
				return agents.Server{}, errors.New("write a header as --header 'Name: value' or --header-env Name=VARIABLE")
			}
		}
	}
	entry := flags.Server(os.Getenv)
	entry.Name = cmp.Or(flags.Name, mcp.GuessName(entry))
	return entry, nil
}
