// Package inspect has the commands that list, search and follow sessions.
package inspect

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		lsCommand(stdio),
		showCommand(stdio),
		attachCommand(stdio),
		logsCommand(stdio),
		waitCommand(stdio),
		resultCommand(stdio),
		queueCommand(stdio),
		searchCommand(stdio),
	}
}
