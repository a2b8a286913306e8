package cli

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/listener"
	"memmoat/internal/ui"
)

func (a *app) uiCommands() []*cobra.Command {
	var port int
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Open the dashboard in your browser",
		Long: `Serve the dashboard on 127.0.0.1 and open it. The link logs one tab in, once,
within five minutes; press Enter for another.`,
		Example: "  memmoat ui\n  memmoat ui --no-open --port 7411",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serveDashboard(cmd, port, !noOpen) },
	}
	cmd.Flags().IntVar(&port, "port", 0, "the port to listen on (default: any free one)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return []*cobra.Command{cmd}
}

func (a *app) serveDashboard(cmd *cobra.Command, port int, open bool) error {
	ctx, stop := untilSignal(cmd)
	defer stop()
	backend, caller, err := a.dial(ctx)
	if err != nil {
		return err
	}
	socket, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w: choose another --port", err)
	}
	defer socket.Close()
	person := core.AsPerson(caller)
	person.Scopes = api.Scopes{api.ScopeRead, api.ScopeWrite, api.ScopeApprove}
	dashboard := &ui.Dashboard{Host: socket.Addr().String(), Person: backend.Connect(person), Dir: caller.Dir,
		Health: func(ctx context.Context) (any, error) {
			_, health, err := a.checkHealth(ctx, &installOptions{}, nil)
			return health, err
		},
	}
	withdraw, err := listener.Announce(a.cfg.Home, fmt.Sprint("ui-", os.Getpid()), "http://"+dashboard.Host, "")
	if err != nil {
		return err
	}
	defer withdraw()

	go a.offerLinks(dashboard, open && a.cfg.Desktop)
	return serveUntilDone(ctx, socket, dashboard.Handler())
}

// offerLinks gives a link now, and another at each Enter.
func (a *app) offerLinks(dashboard *ui.Dashboard, open bool) {
	for lines := bufio.NewScanner(a.stdin); ; {
		link := dashboard.Link()
		_ = a.show(map[string]string{"url": link}, func(p *printer) { // the dashboard works without a terminal too
			p.line(plain, "%s", link)
			p.line(dim, "This link works once. Press Enter for another, or Ctrl-C to stop.")
		})
		if open {
			_ = openBrowser(link) // the link is on the screen
		}
		if !isTerminal(a.stdin) || !lines.Scan() {
			return
		}
	}
}
