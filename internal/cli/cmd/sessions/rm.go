package sessions

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

func rmCommand(stdio *cmdutil.IO) *cobra.Command {
	var opts api.RemoveOptions
	cmd := &cobra.Command{
		Use:               "rm SESSION",
		Short:             "Delete a session and its log",
		Long:              `Delete a session and its log, and erase its inputs from the audit.`,
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			// The whole id is sent: once this session is gone, its prefix may name another.
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			err = c.RemoveSession(ctx, s.ID, opts)
			if cmdutil.RefusedAs(err, api.CodeSessionBusy) {
				return fmt.Errorf("session %s is in the middle of a turn; stop it first, or use --force", s.ID)
			}
			if err == nil {
				stdio.Notef("Removed %s.", s.ID)
			}
			return err
		}),
	}
	cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "even in the middle of a turn")
	return cmd
}
