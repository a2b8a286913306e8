package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"memmoat/internal/config"
	"memmoat/internal/embed"
)

func (a *app) modelPullCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pull [FOLDER]",
		Short: "Install the embedding model, for recall and goal drift by meaning",
		Long: `Downloads ` + embed.DefaultModel + ` (91 MB) from huggingface.co,
or from HF_ENDPOINT, and checks every file against a pinned hash. With FOLDER,
copies the BERT model that sentence-transformers saved there instead.

The model runs on this machine. After a change of model, memories are embedded anew.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.config()
			if err != nil {
				return err
			}
			name, source := embed.DefaultModel, embed.Hub(cmp.Or(os.Getenv("HF_ENDPOINT"), embed.DefaultHub))
			if len(args) == 1 && args[0] != name {
				if info, err := os.Stat(args[0]); err != nil || !info.IsDir() {
					return fmt.Errorf("%s is not a folder: to use another model than the default, download it and give its folder", args[0])
				}
				name, source = args[0], embed.Folder(args[0])
			}
			ctx, stop := untilSignal(cmd)
			defer stop()
			id, err := embed.Pull(ctx, embed.Dir(cfg.Home), source, a.downloadProgress())
			if err != nil {
				return fmt.Errorf("pulling %s: %w", name, err)
			}
			// Recall works meanwhile, so an interruption here loses nothing.
			cmd.SetContext(ctx)
			if cfg.Server.URL == "" && cfg.Embedding == (config.Embedding{}) {
				if _, err := a.embedAll(cmd); err != nil {
					return fmt.Errorf("the model is installed, but embedding the memories stopped (go on with `memmoat memory embed`): %w", err)
				}
			}
			return a.show(map[string]string{"model": name, "id": id}, func(p *printer) {
				p.line(good, "Installed %s as %s.", name, id)
				if cfg.Embedding != (config.Embedding{}) {
					p.line(warn, "It is not in use while %s has an [embedding] table.", cfg.Path())
				}
			})
		},
	}
}

// downloadProgress redraws one line on a terminal, and elsewhere prints a few.
func (a *app) downloadProgress() embed.Progress {
	const megabyte = 1e6
	steps, end, shown := int64(4), "\n", int64(0)
	if isTerminal(a.stderr) {
		steps, end = 100, "\r"
	}
	return func(name string, done, total int64) {
		if total < megabyte || done*steps/total == shown {
			return
		}
		if shown = done * steps / total; done == total {
			end = "\n"
		}
		fmt.Fprintf(a.stderr, "%s: %3d%% of %.0f MB%s", name, done*100/total, float64(total)/megabyte, end)
	}
}
