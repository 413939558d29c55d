package govern

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func grantsCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "grants",
		Short: "List and remove what was allowed with approve --similar",
		Args:  cobra.NoArgs,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			grants, err := c.Grants(ctx)
			if err != nil {
				return err
			}
			names, err := hostNames(ctx, c)
			if err != nil {
				return err
			}
			none := "No grants. `reins approve ASK --similar SCOPE` makes one."
			return cmdutil.PrintList(stdio, asJSON, grants, none,
				[]string{"ID", "HOST", "WHERE", "COVERS"}, func(_ ui.Style, g api.Grant) []string {
					covers := make([]string, len(g.Covers))
					for i, m := range g.Covers {
						covers[i] = ui.Cover(m)
					}
					return []string{ui.Line(g.ID), ui.Line(names[g.Host]), grantScope(g), strings.Join(covers, "; ")}
				})
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	cmd.AddCommand(&cobra.Command{
		Use:   "rm ID",
		Short: "Remove a grant",
		Args:  cmdutil.Takes("ID"),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			list := func(ctx context.Context, c *api.Client) ([]api.Grant, error) { return c.Grants(ctx) }
			return cmdutil.Complete(cmd, typed, list, func(g api.Grant) (string, string) { return g.ID, grantScope(g) })
		},
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			if err := c.RemoveGrant(ctx, args[0]); err != nil {
				return err
			}
			stdio.Notef("Removed.")
			if p, err := c.Policy(ctx); err == nil { // else it is removed all the same
				for _, h := range awaitHosts(ctx, stdio, c, p.Revision) {
					stdio.Notef("Host %s has yet to confirm that.", ui.Line(h.Name))
				}
			}
			return nil
		}),
	})
	return cmd
}

func grantScope(g api.Grant) string {
	switch {
	case g.Session != "":
		return "session " + ui.Line(g.Session)
	case g.Until != nil:
		return "until " + ui.Moment(*g.Until)
	}
	return ui.Line(string(g.Scope) + " " + g.Repo)
}

// hostNames maps each host's id to its name.
func hostNames(ctx context.Context, c *api.Client) (map[string]string, error) {
	hosts, err := c.Hosts(ctx)
	names := map[string]string{}
	for _, h := range hosts {
		names[h.ID] = h.Name
	}
	return names, err
}
