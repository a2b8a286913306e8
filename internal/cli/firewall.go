package cli

import "github.com/spf13/cobra"

func (a *app) firewallCommands() []*cobra.Command {
	return []*cobra.Command{
		a.gateCommand(), a.pinsCommand(), a.goalCommand(), a.sessionCommand(), a.pauseCommand(), a.unpauseCommand(), a.auditCommand(),
	}
}
