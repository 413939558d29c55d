// Package database has reins db. Only these commands open the hub's database, as there may be no hub to ask.
package database

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

// Commands returns them in the order of the help.
func Commands(stdio *cmdutil.IO) []*cobra.Command {
	return []*cobra.Command{
		dbCommand(stdio),
	}
}
