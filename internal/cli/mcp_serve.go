package cli

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/fence"
	"memmoat/internal/listener"
	"memmoat/internal/mcp"
	"memmoat/internal/remote"
)

const (
	anyPort = "127.0.0.1:0"
	// nestedVariable marks what serve has started, so that a config which runs
	// serve through a script does not start itself for ever.
	nestedVariable = "MEMMOAT_SERVED"
)

func (a *app) serveCommand() *cobra.Command {
	var file, client, address string
	cmd := &cobra.Command{
		Use:   "serve [--config FILE | --client NAME] [--http [ADDRESS]]",
		Short: "Offer memmoat's tools, and a client's servers, as one MCP server",
		Long: `Speak MCP on standard input and output, with memmoat's own tools for memory,
goals and held calls. Given a client's config, also start every server in it and
offer their tools, prompts and resources, guarded as by "memmoat proxy".

With --http it listens on loopback instead, and prints a URL that holds its
token. Send the token that way or as "Authorization: Bearer". It is new at each
start unless ` + mcp.TokenVariable + ` sets it.`,
		Example: `  memmoat serve
  memmoat serve --config servers.json
  memmoat serve --client claude-desktop --http 127.0.0.1:7410`,
		Args: func(cmd *cobra.Command, args []string) error {
			if address == anyPort && len(args) == 1 {
				address, args = args[0], nil
			}
			return cobra.NoArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd)
			defer stop()
			servers, err := a.configuredServers(file, client)
			if err != nil {
				return err
			}
			plugins, err := a.pluginServers(ctx)
			if err != nil {
				return err
			}
			if servers = append(servers, plugins...); address != "" {
				return a.serveLoopback(ctx, servers, address)
			}
			return a.serveStdio(ctx, servers, false)
		},
	}
	cmd.Flags().StringVar(&file, "config", "", "start the servers in this client config `FILE`")
	cmd.Flags().StringVar(&client, "client", "", "start the servers of the client with this `NAME`, such as claude-desktop")
	cmd.Flags().StringVar(&address, "http", "", "listen on this loopback `ADDRESS`")
	cmd.Flags().Lookup("http").NoOptDefVal = anyPort
	cmd.MarkFlagsMutuallyExclusive("config", "client")
	return cmd
}

func clientEntries(file, client string) ([]agents.Server, error) {
	switch {
	case os.Getenv(nestedVariable) != "" || file == "" && client == "":
		return nil, nil
	case file != "":
		return agents.LoadServers(file)
	}
	c, err := agents.Named(client)
	if err != nil {
		return nil, err
	}
	project, _ := os.Getwd() // without one, the user's own config is all there is
	if len(c.Configs(project)) == 0 {
		return nil, fmt.Errorf("%s has no MCP config here (%s does not exist): name one with --config", c.Title, c.UserConfig())
	}
	return c.Servers(project)
}

// configuredServers returns the servers in a config file or of a client,
// except memmoat itself. With neither there are none.
func (a *app) configuredServers(file, client string) ([]mcp.Server, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	entries, err := clientEntries(file, client)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 && file+client != "" {
		fmt.Fprintf(a.stderr, "memmoat: warning: %s gives no server to start\n", fence.Line(file+client))
	}
	var servers []mcp.Server
	var unguarded []string
	for _, written := range entries {
		entry := written.Unwrap()
		if entry.IsMemmoat() {
			continue
		}
		if entry.Err != nil {
			fmt.Fprintf(a.stderr, "memmoat: left out the server %q: %s\n", entry.Name, fence.Line(entry.Err.Error()))
			continue
		}
		if !written.IsProxied() {
			unguarded = append(unguarded, entry.Name)
		}
		env := map[string]string{nestedVariable: "1"}
		maps.Copy(env, entry.Env)
		entry.Env = env
		servers = append(servers, mcp.NewServer(entry, core.Vault(cfg), a.stderr))
	}
	clientReadsIt := client != "" || agents.KindOf(file) == agents.ClientConfig || slices.ContainsFunc(entries, agents.Server.IsMemmoat)
	if clientReadsIt && len(unguarded) > 0 {
		fmt.Fprintf(a.stderr, "memmoat: warning: the client also starts these servers itself, unguarded: %s. Run `memmoat install` to put them behind the proxy.\n",
			fence.Line(strings.Join(unguarded, ", ")))
	}
	return servers, nil
}

func listenOnLoopback(ctx context.Context, address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if host == "" {
		host = "127.0.0.1"
	} else if !remote.IsLoopback(host) {
		return nil, fmt.Errorf("--http listens on loopback only, not on %q: `memmoat server` serves other machines", host)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
}

// serveLoopback speaks MCP over HTTP to whoever has the token. They share a session.
func (a *app) serveLoopback(ctx context.Context, servers []mcp.Server, address string) error {
	backend, caller, err := a.dial(ctx)
	if err != nil {
		return err
	}
	socket, err := listenOnLoopback(ctx, address)
	if err != nil {
		return err
	}
	defer socket.Close()
	token, link := os.Getenv(mcp.TokenVariable), "http://"+socket.Addr().String()+"/mcp"
	withdraw, err := listener.Announce(a.cfg.Home, fmt.Sprint("mcp-", os.Getpid()), link, "")
	if err != nil {
		return err
	}
	defer withdraw()
	if token == "" {
		token = rand.Text()
		link += "/" + token
	}
	if os.Getenv("MEMMOAT_SESSION") == "" {
		caller.Session, caller.Client = fmt.Sprintf("http:%.12x", sha256.Sum256([]byte(token))), "HTTP client"
	}
	conn := backend.Connect(caller)
	handler := mcp.NewHandler(a.endpointOptions(backend, caller, servers), func(r *http.Request) (api.Conn, error) {
		given := strings.TrimPrefix(r.URL.Path, "/mcp/")
		if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			given = bearer
		}
		if subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			return nil, errors.New(`send the token of "memmoat serve --http" as "Authorization: Bearer TOKEN" or in the path, as /mcp/TOKEN`)
		}
		return conn, nil
	})
	defer handler.Close()
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !remote.IsLoopback((&url.URL{Host: r.Host}).Hostname()) { // as in DNS rebinding
			http.Error(w, "memmoat: the Host must be loopback", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	fmt.Fprintln(a.stdout, link)
	if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
