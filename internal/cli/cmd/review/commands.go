// Package review has the commands that show and check an agent's changes, and clear away its worktrees.
package review

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		diffCommand(stdio),
		turnsCommand(stdio),
		undoCommand(stdio),
		redoCommand(stdio),
		checkCommand(stdio),
		landCommand(stdio),
		worktreesCommand(stdio),
	}
}
