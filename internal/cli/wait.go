package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
)

func (a *app) waitCommand() *cobra.Command {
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
		Args:              cobra.MatchAll(takes("SESSION"), notNegative("timeout", &timeout)),
		ValidArgsFunction: a.completeSessions,
	}
	cmd.RunE = a.withHub(func(ctx context.Context, c *api.Client, args []string) error {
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
		if _, settled := outcome(s); err == nil && !settled {
			s, err = (&tail{app: a, hub: c}).untilSettled(rest, s, s.LastSeq, nil)
		}
		switch {
		case err != nil && (rest.Err() == nil || !errors.Is(err, context.DeadlineExceeded)):
			return err
		case s.ID == "":
			a.notef("reins: timed out after %s with no answer from the hub at %s", timeout, c.URL())
			return exitTimeout
		case err != nil:
			a.notef("reins: timed out after %s; session %s was last %s", timeout, s.ID, s.Status)
			if asJSON {
				return cmp.Or[error](a.printJSON(s), exitTimeout)
			}
			return exitTimeout
		case !asJSON:
			if err := a.sayf("%s", s.Status); err != nil {
				return err
			}
		}
		return a.conclude(ctx, c, s, asJSON)
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up after this long, such as 30s; 0 only looks (default no limit)")
	jsonFlag(cmd, &asJSON)
	return cmd
}
