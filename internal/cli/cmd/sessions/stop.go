package sessions

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

func stopCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "stop SESSION...",
		Short: "End sessions' agents; a later prompt resumes each",
		Long: `End the agent of each session. A later prompt resumes the session. This does not
wait for the agents to end, and repeating it is harmless.

A session that cannot be stopped does not keep the others going: it is named,
and the exit is 1. For several sessions, --json prints an array.`,
		Args:              cmdutil.TakesSessions,
		ValidArgsFunction: cmdutil.CompleteMoreSessions,
	}
	cmd.RunE = cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) (failed error) {
		stopped := []api.Session{}
		// Last first: of work that was queued in this order, none then starts in the room that an earlier one leaves.
		for _, id := range slices.Backward(args) {
			s, err := c.Stop(ctx, id)
			switch {
			case err != nil && (len(args) == 1 || !cmdutil.Refused(err)):
				return err
			case err != nil:
				stdio.Notef("reins: stop %s: %s", id, cmdutil.Explain(err))
				failed = cmdutil.ExitError
				continue
			case !asJSON:
				stdio.Notef("Asked %s to stop.", s.ID)
			}
			noteOffline(stdio, s)
			stopped = append(stopped, s)
		}
		if slices.Reverse(stopped); asJSON {
			return cmp.Or(cmdutil.PrintOneOrAll(stdio, len(args), stopped), failed)
		}
		return failed
	})
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
