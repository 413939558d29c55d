// Package people has the commands for signing in, and for users and their tokens.
package people

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		inviteCommand(stdio),
		loginCommand(stdio),
		logoutCommand(stdio),
		usersCommand(stdio),
		tokenCommand(stdio),
	}
}
