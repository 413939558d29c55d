// Package doctor has reins doctor, which checks an installation and says how to mend it.
package doctor

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		doctorCommand(stdio),
	}
}
