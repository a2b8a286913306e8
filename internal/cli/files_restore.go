package cli

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"memmoat/internal/config"
	"memmoat/internal/files"
	"memmoat/internal/store"
)

// restoreFilesCommand also restores a backup, which people look for under the same name.
func (a *app) restoreFilesCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "restore [PATH... | BACKUP]",
		Short: "Put memory files back as they were reviewed, or put a backup in place",
		Long: `Write the baseline back over changed and deleted memory files. What it replaces
is kept in the state folder. A memory file without a baseline is removed, and
kept, only if you name that very file.

` + selectionHelp + `

Given a file that "memmoat backup" wrote, it puts that into the state folder.`,
		Example: `  memmoat restore MEMORY.md
  memmoat restore --replace memmoat.backup`,
		RunE: func(cmd *cobra.Command, args []string) error {
			home, err := config.ChosenHome(a.home)
			if err != nil {
				return err
			}
			if len(args) == 1 && (replace || isBackup(args[0], home)) {
				return a.restoreBackup(cmd, args[0], home, replace)
			}
			return onFiles(a.restoreFiles)(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "move aside the store that is there")
	return cmd
}

// isBackup never goes by the content of a memory file, which an agent can write.
func isBackup(path, home string) bool {
	if info, err := os.Stat(path); files.LooksLikeMemory(path) || err == nil && info.IsDir() {
		return false
	}
	if _, err := os.Stat(store.SQLitePath(home)); err != nil {
		return true // there are no baselines, and opening a store would stand in a backup's way
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const header = "age-encryption.org/"
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(header))))
	return string(start) == header
}

func (a *app) restoreFiles(cmd *cobra.Command, sel files.Selection) error {
	conn, err := a.person(cmd.Context())
	if err != nil {
		return err
	}
	restored, err := files.Restore(cmd.Context(), conn, sel, a.cfg.Home)
	if err == nil {
		err = a.show(map[string]any{"restored": restored}, func(p *printer) { printRestored(p, restored) })
	}
	if err == nil && slices.ContainsFunc(restored, func(r files.Restored) bool { return r.Problem != "" }) {
		return errors.New("not every file was restored")
	}
	return err
}
