package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/backup"
	"memmoat/internal/config"
	"memmoat/internal/keyring"
	"memmoat/internal/safefile"
	"memmoat/internal/store"
)

// passphrase comes from the environment, or is typed once for each prompt.
func (a *app) passphrase(prompts ...string) (passphrase string, err error) {
	if passphrase = os.Getenv(config.PassphraseVariable); passphrase != "" {
		return passphrase, nil
	}
	if !isTerminal(a.stdin) {
		return "", errors.New("there is no terminal to ask for a passphrase on: set " + config.PassphraseVariable)
	}
	for i, prompt := range prompts {
		typed, err := a.askUnseen(prompt)
		if err != nil {
			return "", err
		}
		if i > 0 && typed != passphrase {
			return "", errors.New("the passphrases differ")
		}
		passphrase = typed
	}
	return passphrase, nil
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the whole store to one encrypted file",
		Long: `Write the store, with its labels, lineage and audit trail, the config and the vault
to FILE, under a passphrase that is asked for or taken from ` + config.PassphraseVariable + `.
Agents can go on working meanwhile.`,
		Args:    cobra.ExactArgs(1),
		Example: `  memmoat backup memmoat.backup`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" {
				return errors.New("a backup goes to a file: name one")
			}
			local, err := a.localCore(cmd.Context())
			if err != nil {
				return err
			}
			passphrase, err := a.passphrase("Passphrase for the backup: ", "Again: ")
			if err != nil {
				return err
			}
			recipient, err := age.NewScryptRecipient(passphrase)
			if err != nil {
				return err
			}
			stop := a.showElapsed("Backing up")
			err = a.writeCopy(args[0], func(w io.Writer) error {
				return backup.Write(cmd.Context(), w, local.Config.Home, local.Store, recipient)
			})
			if stop(); err != nil {
				return err
			}
			return a.show(map[string]string{"backup": args[0]}, func(p *printer) { p.line(good, "Backed up to %s.", args[0]) })
		},
	}
}

// writeCopy writes a backup or an export to the file that the person named.
func (a *app) writeCopy(path string, fill func(io.Writer) error) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	if backup.PartOfStore(cfg.Home, path) {
		return fmt.Errorf("%s is part of the store, which would be lost: name another file", path)
	}
	return safefile.StreamPrivate(path, fill)
}

// restoreBackup reads no settings, since broken ones may be what it is to replace.
func (a *app) restoreBackup(cmd *cobra.Command, path, home string, replace bool) error {
	aside, err := a.restore(cmd, path, home, replace)
	if errors.Is(err, backup.ErrExists) {
		return fmt.Errorf("%s already holds a store: add --replace to move that aside", home)
	}
	if err != nil {
		return err
	}
	return a.show(map[string]string{"restored": home, "moved_aside": aside}, func(p *printer) {
		if p.line(good, "Restored into %s.", home); aside != "" {
			p.line(plain, "What was there is now in %s.", aside)
		}
	})
}

func (a *app) restore(cmd *cobra.Command, path, home string, replace bool) (aside string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	passphrase, err := a.passphrase("Passphrase of the backup: ")
	if err != nil {
		return "", err
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return "", err
	}
	defer a.showElapsed("Restoring")()
	return backup.Restore(cmd.Context(), file, home, identity, replace)
}

func (a *app) keyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "key", Short: "Rotate the store's key, or keep it in the system's keychain",
		Example: "  memmoat key rotate\n  memmoat key keychain", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.showKeyPlace() },
	}
	rotation := func(use, short string, inKeychain func(home string) bool) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return a.rotateKey(cmd, inKeychain)
		}}
	}
	cmd.AddCommand(
		rotation("rotate", "Encrypt the store anew, under a new key", keyring.InKeychain),
		rotation("keychain", "Rotate to a key in the system's keychain", func(string) bool { return true }),
		rotation("file", "Rotate to a key in an owner-only file", func(string) bool { return false }),
	)
	return cmd
}

// keyConfig returns the settings of a state folder that has a key of its own.
func (a *app) keyConfig() (*config.Config, error) {
	cfg, err := a.config()
	if err == nil && cfg.Server.URL != "" {
		return nil, errStoreElsewhere
	}
	return cfg, err
}

func (a *app) rotateKey(cmd *cobra.Command, inKeychain func(home string) bool) error {
	cfg, err := a.keyConfig()
	if err != nil {
		return err
	}
	if cfg.Database != "" {
		return errors.New("this store is on a database server, and its key cannot be rotated in place")
	}
	stop := a.showElapsed("Encrypting the store anew")
	err = store.RotateKey(cmd.Context(), cfg.Home, inKeychain(cfg.Home))
	if stop(); err != nil {
		return err
	}
	local, err := a.localCore(cmd.Context())
	if err == nil {
		err = local.Firewall.RecordNow(api.Caller{Tenant: cfg.Tenant}, api.Record{Kind: api.RecordDecision, Subject: "key", Outcome: "rotated"})
	}
	if err != nil {
		return err
	}
	return a.showKeyPlace()
}

func (a *app) showKeyPlace() error {
	cfg, err := a.keyConfig()
	if err != nil {
		return err
	}
	place := keyring.Path(cfg.Home)
	if keyring.InKeychain(cfg.Home) {
		place = "the system's keychain"
	}
	return a.show(map[string]string{"key": place}, func(p *printer) { p.line(plain, "The store's key is in %s.", place) })
}
