package inspect

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
)

func resultCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "result SESSION",
		Short: "Print a session's last answer, and nothing else",
		Long: `Print what the agent said last in its last turn, whole and alone on stdout. For
a session with a schema, that is JSON which has been validated.

Exits as reins wait does, but does not wait: a session that still works is an
error. A turn that failed, was cancelled or was undone has no answer, and exits
11. After a check that failed, the answer is printed and the exit is 11.`,
		Example:           `  reins wait "$id" && reins result "$id" > summary.md`,
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			return follow.PrintResult(ctx, stdio, c, s, asJSON)
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
