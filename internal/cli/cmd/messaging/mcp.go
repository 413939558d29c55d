package messaging

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/mesh/tools"
	"github.com/reins/reins/internal/terminal/control"
)

func mcpCommand() *cobra.Command {
	var (
		dir      string
		canSpawn bool
	)
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the messaging tools to an agent; reins sets this up",
		Long: `Serve the messaging tools to an agent, over MCP. reins starts this for each
session that has a --name.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := home.Find()
			if dir != "" {
				found = home.Dir(dir)
			} else if err != nil {
				return err
			}
			return tools.Serve(cmd.Context(), canSpawn,
				func(_ context.Context, r mesh.Request) (string, error) { return control.UseTool(found, r) })
		},
	}
	cmd.Flags().StringVar(&dir, "home", "", "the host's reins home, a `DIR`")
	cmd.Flags().BoolVar(&canSpawn, "can-spawn", false, "list the tools for children too; the hub decides who may use them")
	return cmd
}
