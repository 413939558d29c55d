// Package serve has the commands that start and stop a hub or a host on this machine.
package serve

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		upCommand(stdio),
		demoCommand(stdio),
		downCommand(stdio),
		hubCommand(stdio),
		hostCommand(stdio),
		serviceCommand(stdio),
		demoAgentCommand(stdio),
	}
}
