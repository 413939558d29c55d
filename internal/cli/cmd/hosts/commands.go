// Package hosts has the commands that add, list and remove a hub's hosts, and that list their agents.
package hosts

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		pairCommand(stdio),
		hostsCommand(stdio),
		agentsCommand(stdio),
		modelsCommand(stdio),
	}
}
