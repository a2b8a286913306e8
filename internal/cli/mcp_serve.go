package cli

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/listener"
	"memmoat/internal/mcp"
	"memmoat/internal/remote"
)

const anyPort = "127.0.0.1:0"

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
			servers, err := a.offeredServers(file, client)
			if err != nil {
				return err
			}
			if address != "" {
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
	if core.NamedSession() == "" {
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
	fmt.Fprintln(a.stdout, link)
	return serveUntilDone(ctx, socket, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !remote.IsLoopback((&url.URL{Host: r.Host}).Hostname()) { // as in DNS rebinding
			http.Error(w, "memmoat: the Host must be loopback", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}))
}
