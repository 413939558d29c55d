package hosts

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func modelsCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		query  api.ModelQuery
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "models",
		Short:             "Ask an agent for its models and efforts",
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			models, err := c.Models(ctx, query)
			if err != nil {
				return err
			}
			return cmdutil.PrintList(stdio, asJSON, models, "The agent lists no models.", []string{"MODEL", "NAME", "EFFORTS", "DESCRIPTION"},
				func(_ ui.Style, m api.Model) []string {
					return []string{ui.Line(m.ID), ui.Line(m.Name), ui.Cell(m.Efforts), ui.Line(m.Description)}
				})
		}),
	}
	cmd.Flags().StringVar(&query.Agent, "agent", "", "the `AGENT` to ask (default the host's only one, or else claude)")
	cmd.Flags().StringVar(&query.Host, "host", "", "the `HOST` to ask on; needed when several are online")
	_ = cmd.RegisterFlagCompletionFunc("agent", cmdutil.CompleteAgents)
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
