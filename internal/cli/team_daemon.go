package cli

import (
	"github.com/spf13/cobra"

	"memmoat/internal/daemon"
	"memmoat/internal/listener"
)

func (a *app) daemonCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "daemon",
		Short:   "Serve the HTTP API in the background, to your own programs",
		Example: "  memmoat daemon start\n  memmoat daemon status",
		Args:    cobra.NoArgs,
		RunE:    a.daemonStatus,
	}
	cmd.AddCommand(
		&cobra.Command{Use: "start", Short: "Start the daemon, unless it is running", Args: cobra.NoArgs, RunE: a.startDaemon},
		&cobra.Command{Use: "status", Short: "Say where the daemon listens; the status is 1 if it is not running", Args: cobra.NoArgs, RunE: a.daemonStatus},
		&cobra.Command{Use: "stop", Short: "Stop the daemon, once its requests are answered", Args: cobra.NoArgs, RunE: a.stopDaemon},
		&cobra.Command{Use: "run", Short: "Be the daemon, in the foreground, for a service manager", Args: cobra.NoArgs, RunE: a.runDaemon},
	)
	return cmd
}

func (a *app) runDaemon(cmd *cobra.Command, _ []string) error {
	ctx, stop := untilSignal(cmd)
	defer stop()
	c, err := a.ownCore(cmd)
	if err != nil {
		return err
	}
	return daemon.Run(ctx, c, a.serverOptions(false))
}

func (a *app) startDaemon(*cobra.Command, []string) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	l, err := daemon.Start(cfg.Home, "daemon", "run", "--home", cfg.Home)
	if err != nil {
		return err
	}
	return a.showDaemon(l, true, "")
}

func (a *app) daemonStatus(*cobra.Command, []string) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	l, running := daemon.Find(cfg.Home)
	if err := a.showDaemon(l, running, "The daemon is not running. Start it with `memmoat daemon start`."); err != nil || running {
		return err
	}
	return errFindings
}

func (a *app) stopDaemon(*cobra.Command, []string) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	wasRunning, err := daemon.Stop(cfg.Home)
	switch {
	case err != nil:
		return err
	case wasRunning:
		return a.showDaemon(listener.Listener{}, false, "The daemon has stopped.")
	default:
		return a.showDaemon(listener.Listener{}, false, "The daemon was not running.")
	}
}

// showDaemon never prints the token.
func (a *app) showDaemon(l listener.Listener, running bool, otherwise string) error {
	status := struct {
		Running bool   `json:"running"`
		Address string `json:"address,omitzero"`
		PID     int    `json:"pid,omitzero"`
		File    string `json:"file"`
	}{Running: running, File: daemon.Path(a.cfg.Home)}
	if !running {
		return a.show(status, func(p *printer) { p.line(plain, "%s", otherwise) })
	}
	status.Address, status.PID = l.Address, l.PID
	return a.show(status, func(p *printer) {
		p.line(good, "The daemon listens on %s (process %d, since %s).", l.Address, l.PID, when(l.Started))
		p.line(plain, "Its address and token are in %s.", status.File)
	})
}
