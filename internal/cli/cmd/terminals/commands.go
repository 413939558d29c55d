// Package terminals has the commands for agents that run in their own terminal interface on this machine.
package terminals

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		claudeCommand(stdio),
		codexCommand(stdio),
		hooksCommand(stdio),
		panesCommand(stdio),
		watchCommand(stdio),
		screenCommand(stdio),
		hookCommand(),
		bridgeCommand(stdio),
	}
}
