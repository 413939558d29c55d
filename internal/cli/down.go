package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/daemon"
)

func (a *app) downCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "down",
		Short:             "Stop this machine's agents, host and hub",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := a.ownersHome()
			if err != nil {
				return err
			}
			stopped, err := daemon.Down(cmd.Context(), dir)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(stopped)
			}
			if n := stopped.TerminalsLeft; n > 0 {
				defer a.notef("Left %s running. Until reins is up, every command asks there.", counted(n, "terminal of `reins codex`", "terminals of `reins codex`"))
			}
			var parts []string
			if stopped.Agents > 0 {
				parts = append(parts, counted(stopped.Agents, "agent", "agents"))
			}
			if stopped.Host {
				parts = append(parts, "the host")
			}
			if stopped.Hub {
				parts = append(parts, "the hub")
			}
			if n := len(parts); n == 0 {
				return a.sayf("Nothing was running.")
			} else if n > 1 {
				parts = append(parts[:n-2], parts[n-2]+" and "+parts[n-1])
			}
			return a.sayf("Stopped %s.", strings.Join(parts, ", "))
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
