package inspect

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
)

func waitCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		timeout time.Duration
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "wait SESSION",
		Short: "Wait until a session is done or needs a person",
		Long: `Wait until a session is done or needs a person, and print its status.

Exits 0 when done, 10 when it needs a person, 11 when it failed or ended
mid-turn, and 12 on time-out. A hub that goes away meanwhile is waited for.`,
		Args:              cobra.MatchAll(cmdutil.Takes("SESSION"), cmdutil.NotNegative("timeout", &timeout)),
		ValidArgsFunction: cmdutil.CompleteSessions,
	}
	cmd.RunE = cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
		first, rest := ctx, ctx
		if cmd.Flags().Changed("timeout") {
			var cancelFirst, cancelRest context.CancelFunc
			// However short the time-out, the session gets one look.
			first, cancelFirst = context.WithTimeout(ctx, max(timeout, 2*time.Second))
			defer cancelFirst()
			rest, cancelRest = context.WithTimeout(ctx, timeout)
			defer cancelRest()
		}
		s, err := c.Session(first, args[0])
		if _, settled := follow.Outcome(s); err == nil && !settled {
			s, err = follow.NewTail(stdio, c).UntilSettled(rest, s, s.LastSeq, nil)
		}
		switch {
		case err != nil && (rest.Err() == nil || !errors.Is(err, context.DeadlineExceeded)):
			return err
		case s.ID == "":
			stdio.Notef("reins: timed out after %s with no answer from the hub at %s", timeout, c.URL())
			return cmdutil.ExitTimeout
		case err != nil:
			stdio.Notef("reins: timed out after %s; session %s was last %s", timeout, s.ID, s.Status)
			if asJSON {
				return cmp.Or[error](stdio.PrintJSON(s), cmdutil.ExitTimeout)
			}
			return cmdutil.ExitTimeout
		case !asJSON:
			if err := stdio.Printf("%s", s.Status); err != nil {
				return err
			}
		}
		return follow.Conclude(ctx, stdio, c, s, asJSON)
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long, such as 30s; 0 only looks (default no limit)")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
