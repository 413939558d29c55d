// Package messaging has the commands of the mesh, through which named agents message each other.
package messaging

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		rosterCommand(stdio),
		tellCommand(stdio),
		messagesCommand(stdio),
		MCPCommand(),
	}
}
