package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

func (a *app) modelsCommand() *cobra.Command {
	var (
		query  api.ModelQuery
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "models",
		Short:             "Ask an agent for its models and efforts",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, _ []string) error {
			models, err := c.Models(ctx, query)
			if err != nil {
				return err
			}
			return printList(a, asJSON, models, "The agent lists no models.", []string{"MODEL", "NAME", "EFFORTS", "DESCRIPTION"},
				func(_ ui.Style, m api.Model) []string {
					return []string{ui.Line(m.ID), ui.Line(m.Name), joined(m.Efforts), ui.Line(m.Description)}
				})
		}),
	}
	cmd.Flags().StringVar(&query.Agent, "agent", "", "the `AGENT` to ask (default the host's only one, or else claude)")
	cmd.Flags().StringVar(&query.Host, "host", "", "the `HOST` to ask on; needed when several are online")
	_ = cmd.RegisterFlagCompletionFunc("agent", a.completeAgents)
	_ = cmd.RegisterFlagCompletionFunc("host", a.completeHosts)
	jsonFlag(cmd, &asJSON)
	return cmd
}
