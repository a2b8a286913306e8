package cli

import "github.com/spf13/cobra"

func (a *app) firewallCommands() []*cobra.Command { return nil }
