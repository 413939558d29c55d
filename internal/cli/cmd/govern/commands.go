// Package govern has the commands that set what agents may do, and that show what they did and spent.
package govern

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		policyCommand(stdio),
		grantsCommand(stdio),
		trustCommand(stdio),
		auditCommand(stdio),
		usageCommand(stdio),
	}
}
