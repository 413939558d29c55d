// Package background has the commands about what a session has left running: its list, and previews of its servers.
package background

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		previewCommand(stdio),
		backgroundCommand(stdio),
	}
}
