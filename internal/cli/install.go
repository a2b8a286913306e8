package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"memmoat/internal/agents"
	"memmoat/internal/config"
	"memmoat/internal/install"
)

func (a *app) installCommands() []*cobra.Command {
	status := &cobra.Command{
		Use: "status", Short: "Show the state in a few lines, and the next step", Example: "  memmoat status --json", Args: cobra.NoArgs, RunE: a.overview,
	}
	return []*cobra.Command{a.installCommand(), status, a.doctorCommand(), a.uninstallCommand()}
}

// installOptions are the choices that install, doctor and uninstall share.
type installOptions struct {
	yes, dryRun, userOnly bool
	clients               []string
}

func (o *installOptions) bindClients(cmd *cobra.Command) *cobra.Command {
	for _, c := range agents.All() {
		cmd.ValidArgs = append(cmd.ValidArgs, c.Name)
	}
	cmd.Flags().StringSliceVar(&o.clients, "client", nil, "only this `client`, as if it were an argument")
	cmd.Flags().BoolVar(&o.userOnly, "user-only", false, "leave out the config files of the project in this folder")
	return cmd
}

func (o *installOptions) bindEdits(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVarP(&o.dryRun, "dry-run", "n", false, "show what would change, and change nothing")
	return o.bindClients(cmd)
}

// choose returns those of the available clients that the person named, or else all of them.
func (o *installOptions) choose(args []string, available []agents.Client) ([]agents.Client, error) {
	named := map[string]bool{}
	for _, name := range slices.Concat(args, o.clients) {
		c, err := agents.Named(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(available, func(found agents.Client) bool { return found.Name == c.Name }) {
			return nil, fmt.Errorf("%s has not run here (it would keep its servers in %s): start it once, then try again", c.Title, c.UserConfig())
		}
		named[c.Name] = true
	}
	return slices.DeleteFunc(available, func(c agents.Client) bool { return len(named) > 0 && !named[c.Name] }), nil
}

func (a *app) installCommand() *cobra.Command {
	var o installOptions
	return o.bindEdits(&cobra.Command{
		Use:   "install [CLIENT...]",
		Short: "Guard the agent clients on this machine",
		Long: `Puts each MCP server of each client behind the proxy under its old name, adds
memmoat's own tools and hooks, and takes the first baseline of memory files.
It shows the changes and asks first. Run it again after adding a server.

Clients: claude-desktop, claude-code, cursor, vscode, windsurf, codex, gemini,
opencode, openclaw.`,
		Example: `  memmoat install
  memmoat install --dry-run
  memmoat install cursor --yes`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.runInstall(cmd, &o, args) },
	})
}

func (a *app) uninstallCommand() *cobra.Command {
	var o installOptions
	return o.bindEdits(&cobra.Command{
		Use:   "uninstall [CLIENT...]",
		Short: "Take memmoat out of the clients' configs",
		Long: `Undoes install, in every project where it ran. A config that nobody has touched
since comes back byte for byte; in any other, later edits are kept. Memories,
the audit trail and the key stay in the state folder.`,
		Example: `  memmoat uninstall
  memmoat uninstall codex --yes`,
		RunE: func(_ *cobra.Command, args []string) error { return a.runUninstall(&o, args) },
	})
}

// installer reads no settings, so that uninstall works even when they are broken.
func (a *app) installer(o *installOptions) (in install.Installer, err error) {
	if in.Binary, err = binaryPath(); err != nil {
		return in, err
	}
	in.Home, err = config.ChosenHome(a.home)
	// Desktop clients and Codex do not pass the shell's variables on.
	in.PinHome = a.home+os.Getenv("MEMMOAT_HOME")+os.Getenv("XDG_CONFIG_HOME") != ""
	if err == nil && !o.userOnly {
		in.Project, err = os.Getwd()
	}
	return in, err
}

// binaryPath prefers a package manager's link on PATH, which outlives the versioned file behind it.
func binaryPath() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", err
	}
	if link, err := exec.LookPath("memmoat"); err == nil && filepath.IsAbs(link) {
		if target, err := filepath.EvalSymlinks(link); err == nil && target == binary {
			return link, nil
		}
	}
	return binary, nil
}
