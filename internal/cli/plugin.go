package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/agents"
	"memmoat/internal/core"
	"memmoat/internal/fence"
	"memmoat/internal/mcp"
	"memmoat/internal/plugin"
)

func (a *app) shelf() (plugin.Shelf, error) {
	cfg, err := a.config()
	if err != nil {
		return "", err
	}
	return plugin.In(cfg.Home), nil
}

func (a *app) plugins() ([]plugin.Plugin, error) {
	shelf, err := a.shelf()
	if err != nil {
		return nil, err
	}
	return shelf.List()
}

// pluginServers returns the servers of installed plugins, which serve offers too.
func (a *app) pluginServers() (servers []mcp.Server, err error) {
	plugins, err := a.plugins()
	for _, p := range plugins {
		// The prefix keeps a plugin from taking another server's pins and trust.
		server := mcp.NewServer(agents.Server{Name: "plugin-" + p.Name, Command: p.Path(), Args: p.Args}, core.Vault(a.cfg), a.stderr)
		server.Check = p.Verify
		servers = append(servers, server)
	}
	return servers, err
}

func (a *app) pluginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plugin",
		Short:   "Install, list or remove MCP servers that memmoat keeps",
		Long:    "A plugin is an MCP server that memmoat keeps, checks against its SHA-256 before\nevery call, and offers through `memmoat serve`.",
		Example: "  memmoat plugin install https://plugins.example/notes.json\n  memmoat plugin list\n  memmoat plugin remove notes",
		Args:    cobra.NoArgs,
		RunE:    a.listPlugins,
	}
	cmd.AddCommand(a.pluginInstallCommand(), &cobra.Command{Use: "list", Short: "List plugins, and check each", Args: cobra.NoArgs, RunE: a.listPlugins},
		&cobra.Command{Use: "remove NAME", Short: "Delete a plugin", Args: cobra.ExactArgs(1), RunE: a.removePlugin})
	return cmd
}

func (a *app) pluginInstallCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "install URL", Short: "Install or upgrade a plugin from its manifest, over HTTPS", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
			defer cancel()
			shelf, err := a.shelf()
			if err != nil {
				return err
			}
			m, err := plugin.Fetch(ctx, nil, args[0])
			if err == nil && !yes {
				err = a.confirmPlugin(m)
			}
			if err == nil {
				err = installUntilSignal(cmd, shelf, m)
			}
			if err != nil {
				return err
			}
			return a.show(m, func(p *printer) {
				p.line(good, "Installed %s. Restart your client to get its tools.", strings.TrimSpace(m.Name+" "+m.Version))
			})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// installUntilSignal lets Ctrl-C end the download, so that no part of it is left.
func installUntilSignal(cmd *cobra.Command, shelf plugin.Shelf, m plugin.Manifest) error {
	ctx, stop := untilSignal(cmd)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	return shelf.Install(ctx, nil, m)
}

func (a *app) confirmPlugin(m plugin.Manifest) error {
	fmt.Fprintf(a.stderr, "%s %s: %s\n  from    %s\n  sha256  %s\n  args    %q\n", m.Name, fence.Line(m.Version), fence.Line(m.Description), fence.Line(m.URL), m.SHA256, m.Args)
	agreed, err := a.askYesNo("A plugin is a program that runs as you. Install it?")
	if err == nil && !agreed {
		return errors.New("nothing was installed")
	}
	return err
}

func (a *app) listPlugins(cmd *cobra.Command, _ []string) error {
	plugins, err := a.plugins()
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "VERSION", "SHA-256", "STATE"}}
	for i, p := range plugins {
		state := "as installed"
		if err := p.Verify(cmd.Context()); err != nil {
			state, plugins[i].Problem = err.Error(), err.Error()
		}
		rows = append(rows, []string{p.Name, p.Version, fmt.Sprintf("%.*s", shortDigest, p.SHA256), state})
	}
	return a.show(map[string][]plugin.Plugin{"plugins": plugins}, func(p *printer) {
		if len(plugins) == 0 {
			p.line(plain, "No plugin is installed.")
			return
		}
		p.table(rows)
	})
}

func (a *app) removePlugin(_ *cobra.Command, args []string) error {
	shelf, err := a.shelf()
	if err == nil {
		err = shelf.Remove(args[0])
	}
	if err != nil {
		return err
	}
	return a.show(map[string]string{"removed": args[0]}, func(p *printer) { p.line(plain, "Removed %s.", args[0]) })
}
