package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/confdoc"
	"memmoat/internal/config"
	"memmoat/internal/core"
)

func (a *app) modelUseCommand() *cobra.Command {
	var baseURL string
	cmd := &cobra.Command{
		Use:   "use PROVIDER[/MODEL]...",
		Short: "Choose a provider, which lets run, chat, collab, review and brief send it text",
		Example: `  memmoat model use anthropic groq
  memmoat model use ollama/qwen3:8b
  memmoat model use vllm/my-model --base-url http://localhost:8000/v1`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if baseURL != "" && len(args) > 1 {
				return errors.New("--base-url goes with one provider")
			}
			return a.editModels(func(models *confdoc.Node, settings map[string]config.Provider) error {
				for _, arg := range args {
					name, model, _ := strings.Cut(arg, "/")
					name = configuredName(settings, name)
					provider := settings[name]
					provider.Model, provider.BaseURL = cmp.Or(model, provider.Model), cmp.Or(baseURL, provider.BaseURL)
					settings[name] = provider
					if _, err := core.ModelSources(a.cfg).Chosen(name); err != nil {
						return err
					}
					writeProvider(models, name, provider)
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&baseURL, "base-url", "", "where the provider is served")
	return cmd
}

func writeProvider(models *confdoc.Node, name string, provider config.Provider) {
	table := models.Get(name)
	if table.Kind() != confdoc.Object {
		table = models.Set(name, confdoc.Fields{})
	}
	table.Set("model", provider.Model) // empty for the provider's default
	if provider.BaseURL != "" {
		table.Set("base_url", provider.BaseURL)
	}
}

func (a *app) modelDropCommand() *cobra.Command {
	return &cobra.Command{
		Use: "drop PROVIDER", Short: "Stop using a provider, and remove its settings from the config", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.editModels(func(models *confdoc.Node, settings map[string]config.Provider) error {
				name, _, _ := strings.Cut(args[0], "/")
				if name = configuredName(settings, name); models.Get(name) == nil {
					return fmt.Errorf("%s is not chosen: see `memmoat model list`", name)
				}
				models.Delete(name)
				delete(settings, name)
				return nil
			})
		},
	}
}

// configuredName returns a provider's name as the config spells it.
func configuredName(settings map[string]config.Provider, name string) string {
	for configured := range settings {
		if strings.EqualFold(configured, name) {
			return configured
		}
	}
	return strings.ToLower(name)
}

// editModels changes the config's model table, in the file and in memory.
func (a *app) editModels(edit func(*confdoc.Node, map[string]config.Provider) error) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	if cfg.Model == nil {
		cfg.Model = map[string]config.Provider{}
	}
	err = editSetting(cfg, "model", func(root *confdoc.Node, key string) error {
		models := root.Get(key)
		if models == nil {
			models = root.Set(key, confdoc.Fields{})
		}
		return edit(models, cfg.Model)
	})
	if err != nil {
		return err
	}
	chosen := slices.Sorted(maps.Keys(cfg.Model))
	return a.show(map[string][]string{"chosen": chosen}, func(p *printer) {
		p.line(good, "Chosen: %s. `memmoat model list` shows who does what.", cmp.Or(strings.Join(chosen, ", "), "none"))
	})
}
