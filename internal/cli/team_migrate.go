package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/core"
	"memmoat/internal/keyring"
	"memmoat/internal/store"
)

func (a *app) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate [URL]",
		Short: "Copy this store to PostgreSQL, with its labels, lineage and audit chain",
		Long: `Copies all of the state folder's store into an empty PostgreSQL database, or
nothing, and checks each audit chain there. The database is URL, or else the one
in MEMMOAT_DATABASE or the config. The old store is left as it is.`,
		Example: "  memmoat migrate postgres://memmoat@db.example/memmoat",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.config()
			if err != nil {
				return err
			}
			url := cmp.Or(strings.Join(args, ""), cfg.Database)
			if url == "" {
				return errors.New("name the database: `memmoat migrate postgres://...`, or set MEMMOAT_DATABASE")
			}
			copied, err := core.Migrate(cmd.Context(), cfg.Home, url)
			if err != nil {
				return err
			}
			return a.show(copied, func(p *printer) {
				p.line(good, "Copied %d rows (tenants: %s). The audit chains verify.", copied.Rows, strings.Join(copied.Tenants, ", "))
				if url != cfg.Database {
					p.line(plain, "To use it, set MEMMOAT_DATABASE, or `database` in %s, and restart the agents that memmoat guards.", cfg.Path())
				}
				p.line(plain, "Every server needs a copy of %s. %s was not changed; keep it if you use the vault or saved runs, which are sealed with its key.", keyring.Path(cfg.Home), store.SQLitePath(cfg.Home))
			})
		},
	}
}
