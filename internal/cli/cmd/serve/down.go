package serve

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/daemon"
)

func downCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "down",
		Short:             "Stop this machine's agents, host and hub",
		Long:              `Stop this machine's agents, host and hub. Agents that run in terminals go on.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := cmdutil.OwnersHome()
			if err != nil {
				return err
			}
			stopped, err := daemon.Down(cmd.Context(), dir)
			if err != nil {
				return err
			}
			if asJSON {
				return stdio.PrintJSON(stopped)
			}
			if n := stopped.TerminalsLeft; n > 0 {
				defer stdio.Notef("Left %s running. Until reins is up, every command asks there.",
					ui.Counted(n, "terminal of `reins codex`", "terminals of `reins codex`"))
			}
			var parts []string
			if stopped.Agents > 0 {
				parts = append(parts, ui.Counted(stopped.Agents, "agent", "agents"))
			}
			if stopped.Host {
				parts = append(parts, "the host")
			}
			if stopped.Hub {
				parts = append(parts, "the hub")
			}
			if n := len(parts); n == 0 {
				return stdio.Printf("Nothing was running.")
			} else if n > 1 {
				parts = append(parts[:n-2], parts[n-2]+" and "+parts[n-1])
			}
			return stdio.Printf("Stopped %s.", strings.Join(parts, ", "))
		},
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
