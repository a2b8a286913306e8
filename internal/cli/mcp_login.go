package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/agents"
	"memmoat/internal/core"
	"memmoat/internal/fence"
	"memmoat/internal/mcp/oauth"
)

func (a *app) loginCommand() *cobra.Command {
	var (
		login             oauth.Login
		secretVariable    string
		noBrowser, forget bool
	)
	cmd := &cobra.Command{
		Use:   "login {NAME | URL}",
		Short: "Sign in to a remote MCP server",
		Long: `Sign in to a remote MCP server with OAuth, in the browser. Name it as a client's
config does, or give its URL. The tokens are kept encrypted, and proxy and serve
use and renew them from then on.`,
		Example: `  memmoat login tracker
  memmoat login https://tracker.example/mcp --client-id abc123 --port 8976
  memmoat login tracker --forget`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			cfg, err := a.config()
			if err != nil {
				return err
			}
			if login.URL, err = remoteURL(args[0]); err != nil {
				return err
			}
			keeper := oauth.Keep(core.Vault(cfg), login.URL)
			if forget {
				if err := keeper.Forget(); err != nil {
					return err
				}
				return a.show(map[string]bool{"signed_out": true}, func(p *printer) { p.line(good, "The tokens are removed.") })
			}
			if err := requireVariables(secretVariable); err != nil {
				return err
			}
			login.ClientSecret = os.Getenv(secretVariable)
			login.Visit = func(page string) {
				out := a.stdout
				if a.json {
					out = a.stderr
				}
				fmt.Fprintf(out, "Sign in at this address:\n\n  %s\n\n", fence.Line(page))
				if !noBrowser {
					_ = openBrowser(page) // the address is there to copy
				}
			}
			ctx, stop := untilSignal(cmd)
			defer stop()
			ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
			defer cancel()
			grant, err := login.Run(ctx)
			if err == nil {
				err = keeper.Save(grant)
			}
			if err != nil {
				return err
			}
			return a.show(map[string]string{"signed_in": grant.Resource}, func(p *printer) { p.line(good, "Signed in to %s.", grant.Resource) })
		},
	}
	f := cmd.Flags()
	f.StringVar(&login.ClientID, "client-id", "", "use this registered client `ID`, where memmoat cannot register itself")
	f.StringVar(&secretVariable, "client-secret-env", "", "take that client's secret from this environment `VARIABLE`")
	f.IntVar(&login.Port, "port", 0, "redirect to http://127.0.0.1:`PORT`/callback (default: any free port)")
	f.StringSliceVar(&login.Scopes, "scope", nil, "ask for this `SCOPE` (default: those the server names)")
	f.BoolVar(&noBrowser, "no-browser", false, "only print the address to sign in at")
	f.BoolVar(&forget, "forget", false, "remove the stored tokens")
	return cmd
}

// remoteURL returns the URL of the server that the clients' configs call name.
func remoteURL(name string) (string, error) {
	if strings.Contains(name, "://") {
		return name, nil
	}
	project, _ := os.Getwd() // without one, the user's own configs are all there is
	var found string
	for _, client := range agents.All() {
		entries, _ := client.Servers(project) // another client's broken config is no obstacle
		for _, entry := range entries {
			if entry = entry.Unwrap(); entry.Name != name || entry.URL == "" {
				continue
			}
			if found != "" && found != entry.URL {
				return "", fmt.Errorf("more than one remote server is named %q: give the URL", name)
			}
			found = entry.URL
		}
	}
	if found == "" {
		return "", fmt.Errorf("no client's config has a remote server named %q: give its URL", name)
	}
	return found, nil
}
