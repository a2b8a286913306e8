package cli

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/core"
	"memmoat/internal/safefile"
	"memmoat/internal/vault"
)

func (a *app) vaultCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "vault",
		Short:   "Keep providers' keys and settings encrypted",
		Example: "  memmoat vault set OPENAI_API_KEY\n  memmoat vault list",
		Long: `Entries are named like the environment variables that they stand in for, such
as OPENAI_API_KEY or OLLAMA_BASE_URL. The config and the environment come first.
No command prints a value.`,
		Args: cobra.NoArgs, RunE: listSubcommands,
	}
	withVault := func(run func(v vault.Vault, args []string) error) func(*cobra.Command, []string) error {
		return func(_ *cobra.Command, args []string) error {
			cfg, err := a.config()
			if err != nil {
				return err
			}
			return run(core.Vault(cfg), args)
		}
	}
	cmd.AddCommand(&cobra.Command{
		Use: "set NAME", Short: "Store a value, typed unseen or read from standard input", Args: cobra.MinimumNArgs(1), RunE: withVault(a.vaultSet),
	}, &cobra.Command{
		Use: "list", Short: "List the entries' names", Args: cobra.NoArgs, RunE: withVault(a.vaultList),
	}, &cobra.Command{
		Use: "delete NAME", Aliases: []string{"rm"}, Short: "Remove an entry", Args: cobra.ExactArgs(1), RunE: withVault(a.vaultDelete),
	})
	return cmd
}

func (a *app) vaultSet(v vault.Vault, args []string) error {
	if len(args) > 1 {
		return errors.New("a value on the command line shows in `ps` and the shell's history: give only the name, and type or pipe the value")
	}
	if err := vault.CheckName(args[0]); err != nil {
		return err
	}
	name := strings.ToUpper(args[0])
	value, err := a.readUnseen(name)
	if err != nil {
		return err
	}
	if err := v.Set(name, value); err != nil {
		return err
	}
	return a.show(map[string]string{"stored": name}, func(p *printer) { p.line(good, "Stored %s.", name) })
}

func (a *app) vaultDelete(v vault.Vault, args []string) error {
	if err := v.Delete(args[0]); err != nil {
		return err
	}
	name := strings.ToUpper(args[0])
	return a.show(map[string]string{"deleted": name}, func(p *printer) { p.line(good, "Deleted %s.", name) })
}

func (a *app) readUnseen(name string) (string, error) {
	if isTerminal(a.stdin) {
		return a.askUnseen(name + ": ")
	}
	value, err := io.ReadAll(io.LimitReader(a.stdin, 4*vault.MaxValue))
	if err != nil {
		return "", err
	}
	return safefile.Text(value)
}

func (a *app) vaultList(v vault.Vault, _ []string) error {
	names, err := v.Names()
	if err != nil {
		return err
	}
	return a.show(map[string][]string{"names": names}, func(p *printer) {
		if len(names) == 0 {
			p.line(dim, "The vault is empty.")
		}
		for _, name := range names {
			p.line(plain, "%s", name)
		}
	})
}
