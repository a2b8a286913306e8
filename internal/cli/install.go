package cli

import "github.com/spf13/cobra"

func (a *app) installCommands() []*cobra.Command { return nil }

// overview is what bare `memmoat` shows.
func (a *app) overview(cmd *cobra.Command, _ []string) error { return cmd.Help() }
