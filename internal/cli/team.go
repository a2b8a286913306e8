package cli

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"memmoat/internal/core"
	"memmoat/internal/listener"
	"memmoat/internal/server"
)

func (a *app) teamCommands() []*cobra.Command {
	return []*cobra.Command{a.serverCommand(), a.tokenCommand(), a.daemonCommand(), a.migrateCommand()}
}

type serverFlags struct {
	listen, cert, key  string
	hosts              []string
	noAuth             bool
	plaintext, verbose bool
}

func (a *app) serverCommand() *cobra.Command {
	var f serverFlags
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Serve the firewall and memory over HTTP and MCP, to callers with tokens",
		Example: `  memmoat token create builder
  memmoat server
  memmoat server --listen :7437 --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runServer(cmd, f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", server.DefaultAddress, "the `address`: HOST:PORT or unix:PATH")
	flags.StringVar(&f.cert, "tls-cert", "", "a PEM `file` with the certificate chain")
	flags.StringVar(&f.key, "tls-key", "", "a PEM `file` with its key")
	flags.BoolVar(&f.plaintext, "plaintext", false, "listen beyond this machine without TLS, behind a proxy that adds it")
	flags.StringSliceVar(&f.hosts, "host", nil, "a `name` by which clients reach the server, if it is not in the certificate")
	flags.BoolVar(&f.noAuth, "no-auth", false, "let any program on this machine read and write without a token; it can never approve")
	flags.BoolVar(&f.verbose, "log-requests", false, "log every request, not only those that fail")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.AddCommand(&cobra.Command{
		Use: "openapi", Short: "Print the API's OpenAPI document", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(a.stdout, "%s\n", server.OpenAPI(Version()))
			return err
		},
	})
	return cmd
}

func (a *app) runServer(cmd *cobra.Command, f serverFlags) (err error) {
	ctx, stop := untilSignal(cmd)
	defer stop()
	options := a.serverOptions(f.verbose)
	options.Hosts, options.NoAuth = f.hosts, f.noAuth
	if f.cert != "" {
		if options.Certificate, err = server.LoadCertificate(f.cert, f.key); err != nil {
			return err
		}
	}
	c, err := a.ownCore(cmd)
	if err != nil {
		return err
	}
	s, err := server.New(c, options)
	if err != nil {
		return err
	}
	socket, url, err := s.Listen(f.listen, f.plaintext)
	if err != nil {
		return err
	}
	defer socket.Close()
	withdraw, err := listener.Announce(c.Config.Home, fmt.Sprint("server-", os.Getpid()), url, "")
	if err != nil {
		return err
	}
	defer withdraw()
	options.Log.Info("listening", "address", url, "version", options.Version, "hint", "make tokens with `memmoat token create NAME`")
	defer options.Log.Info("stopped")
	return s.Serve(ctx, socket)
}

// serverOptions logs JSON lines, or text for somebody who is watching.
func (a *app) serverOptions(verbose bool) server.Options {
	settings := &slog.HandlerOptions{}
	if verbose {
		settings.Level = slog.LevelDebug
	}
	var handler slog.Handler = slog.NewJSONHandler(a.stderr, settings)
	if isTerminal(a.stderr) && !a.json {
		handler = slog.NewTextHandler(a.stderr, settings)
	}
	return server.Options{Version: Version(), Log: slog.New(handler)}
}

// ownCore opens this state folder's store even if the settings name a server,
// which may be the one that is starting.
func (a *app) ownCore(cmd *cobra.Command) (*core.Core, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	c, err := core.Open(cmd.Context(), cfg)
	if err == nil {
		a.backend = c
	}
	return c, err
}
