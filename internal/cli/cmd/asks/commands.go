// Package asks has the commands that list and answer asks: what an agent needs a person to approve or decide.
package asks

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		inboxCommand(stdio),
		approveCommand(stdio),
		denyCommand(stdio),
		answerCommand(stdio),
	}
}
