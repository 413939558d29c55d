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

// MCPCommand returns `reins mcp`.
func MCPCommand() *cobra.Command {
	var (
		dir                       string
		canSpawn, outside, noMesh bool
	)
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the messaging tools to an agent; reins sets this up",
		Long: `Serve the messaging tools to an agent, over MCP. reins starts this for each
session that has a --name, and in a sandbox for the tool that asks a person to
run one command outside.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := home.Find()
			if dir != "" {
				found = home.Dir(dir)
			} else if err != nil {
				return err
			}
			opts := tools.Options{CanSpawn: canSpawn}
			if !noMesh {
				opts.Mesh = func(_ context.Context, r mesh.Request) (string, error) { return control.UseTool(found, r) }
			}
			if outside {
				opts.Outside = func(ctx context.Context, command, reason string, waiting func()) (string, error) {
					return control.RunOutside(ctx, found, command, reason, waiting)
				}
			}
			return tools.Serve(cmd.Context(), opts)
		},
	}
	cmd.Flags().StringVar(&dir, "home", "", "the host's reins home, a `DIR`")
	cmd.Flags().BoolVar(&canSpawn, "can-spawn", false, "list the tools for children too; the hub decides who may use them")
	cmd.Flags().BoolVar(&outside, "outside", false, "list a sandbox's way out too")
	cmd.Flags().BoolVar(&noMesh, "no-mesh", false, "leave out the messaging tools")
	return cmd
}
