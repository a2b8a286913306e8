package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/moment"
	"memmoat/internal/token"
)

func (a *app) tokenCommand() *cobra.Command {
	var tenant string
	var req api.TokensRequest
	list := func(cmd *cobra.Command, _ []string) error {
		if err := a.useTenant(tenant); err != nil {
			return err
		}
		return a.askAndShow(cmd, api.Tokens, req, printTokens)
	}
	cmd := &cobra.Command{
		Use: "token", Short: "Make, list and revoke the tokens of a server",
		Example: "  memmoat token create builder --agent builder\n  memmoat token list", Args: cobra.NoArgs, RunE: list,
	}
	cmd.PersistentFlags().StringVar(&tenant, "tenant", "", "the tenant's `name`, on the server's own machine (default: the config's)")
	listCmd := &cobra.Command{Use: "list", Short: "List a tenant's tokens", Args: cobra.NoArgs, RunE: list}
	for _, c := range []*cobra.Command{cmd, listCmd} {
		c.Flags().BoolVar(&req.All, "all", false, "also list the tokens of jobs, and those that were revoked or have expired")
	}
	cmd.AddCommand(a.tokenCreateCommand(&tenant), listCmd, &cobra.Command{
		Use: "revoke ID", Short: "Revoke a token, and all that it made, at once", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.useTenant(tenant); err != nil {
				return err
			}
			return a.askAndShow(cmd, api.RevokeToken, api.TokenID{ID: args[0]}, func(p *printer, res api.TokensResult) {
				if len(res.Tokens) == 0 {
					p.line(plain, "That token had been revoked already.")
					return
				}
				p.line(good, "Revoked %s, and %d that it made.", res.Tokens[0].ID, len(res.Tokens)-1)
			})
		},
	})
	return cmd
}

func (a *app) useTenant(tenant string) error {
	cfg, err := a.config()
	if err != nil || tenant == "" {
		return err
	}
	if cfg.Server.URL != "" {
		return fmt.Errorf("at %s your token decides the tenant: leave out --tenant, or run this on the server's machine", cfg.Server.URL)
	}
	cfg.Tenant = tenant
	return nil
}

func (a *app) tokenCreateCommand(tenant *string) *cobra.Command {
	var req api.TokenRequest
	var scopes []string
	var ceiling, life string
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Make a token, and print it once",
		Example: `  memmoat token create builder --agent builder
  memmoat token create ana-laptop --agent ana --scopes read,write,orchestrate
  memmoat token create ana --scopes read,write,approve --expires 30d`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			// The core takes each of these for its default, which is more than was asked for.
			if len(scopes) == 0 || req.Rate == 0 || req.Quota == 0 {
				return errors.New("a token needs a scope, and a --rate and --quota above 0; for one that cannot write, use --scopes read")
			}
			req.Name, req.Ceiling = strings.Join(args, ""), api.Trust(strings.ToLower(ceiling))
			for _, scope := range scopes {
				req.Scopes = append(req.Scopes, api.Scope(strings.ToLower(strings.TrimSpace(scope))))
			}
			if req.Seconds, err = lifeInSeconds(life); err != nil {
				return err
			}
			if err := a.useTenant(*tenant); err != nil {
				return err
			}
			return a.askAndShow(cmd, api.CreateToken, req, func(p *printer, t api.IssuedToken) {
				p.line(plain, "%s", t.Secret)
				fmt.Fprintf(a.stderr, "Token %s may %s in tenant %s until %s. It will not be shown again.\n", t.ID, scopeList(t.Scopes), t.Tenant, when(t.Expires))
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Agent, "agent", "", "the agent's `name`, for its private memories and its policy")
	flags.StringSliceVar(&scopes, "scopes", []string{"read", "write"}, "some of "+scopeList(api.AllScopes()))
	flags.StringVar(&ceiling, "ceiling", "user", "the most `trust` that its writes can get: user, agent or untrusted")
	flags.StringVar(&life, "expires", fmt.Sprint(token.DefaultLife.Hours()/24, "d"), "how `long` it lasts, such as 12h or 30d")
	flags.Int64Var(&req.Rate, "rate", token.DefaultRate, "`requests` a second")
	flags.Int64Var(&req.Quota, "quota", token.DefaultQuota, "`bytes` that it may write a day")
	return cmd
}

func lifeInSeconds(text string) (int64, error) {
	end, err := moment.Ahead(text)
	life := time.Until(end).Round(time.Second)
	if err != nil || life < time.Second {
		return 0, fmt.Errorf("--expires %q is not a length of time such as 12h or 30d", text)
	}
	return int64(life.Seconds()), nil
}

func scopeList(scopes api.Scopes) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(scopes), "[]"), " ", ",")
}

func printTokens(p *printer, res api.TokensResult) {
	if len(res.Tokens) == 0 {
		p.line(plain, "This tenant has no tokens. Make one with `memmoat token create NAME`.")
		return
	}
	rows := [][]string{{"ID", "NAME", "AGENT", "SCOPES", "CEILING", "UNTIL"}}
	for _, t := range res.Tokens {
		until := when(t.Expires)
		if !t.Revoked.IsZero() {
			until = when(t.Revoked) + " (revoked)"
		}
		rows = append(rows, []string{t.ID, cmp.Or(t.Name, "-"), cmp.Or(t.Agent, "-"), scopeList(t.Scopes), string(t.Ceiling), until})
	}
	p.table(rows)
}
