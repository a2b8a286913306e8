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
	if len(flags.Command) > 0 && (flags.Transport+flags.BearerEnv != "" || len(flags.Headers)+len(flags.HeaderEnv) > 0) {
		return agents.Server{}, errors.New("headers, a token and --transport go with --url: a local server takes its settings from the environment")
	}
	if err := requireVariables(flags.URLEnv, flags.BearerEnv); err != nil {
		return agents.Server{}, err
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
	for name, value := range entry.Headers {
		if !httpguts.ValidHeaderFieldValue(value) {
			return agents.Server{}, fmt.Errorf("the value of the %s header holds a line break or another control character", name)
		}
	}
	entry.Name = cmp.Or(flags.Name, mcp.GuessName(entry))
	return entry, nil
}

// requireVariables checks those that flags have named. A flag that was not given names "".
func requireVariables(names ...string) error {
	for _, name := range names {
		if name != "" && os.Getenv(name) == "" {
			return fmt.Errorf("the environment variable %s is not set", name)
		}
	}
	return nil
}
