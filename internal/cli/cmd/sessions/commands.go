// Package sessions has the commands that start, prompt, change and end sessions.
package sessions

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		runCommand(stdio),
		sendCommand(stdio),
		cancelCommand(stdio),
		stopCommand(stdio),
		resumeCommand(stdio),
		forkCommand(stdio),
		raceCommand(stdio),
		scheduleCommand(stdio),
		setCommand(stdio),
		rmCommand(stdio),
		transcriptsCommand(stdio),
		importCommand(stdio),
		steerCommand(stdio),
		acpCommand(stdio),
	}
}
