package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
)

type waitOptions struct {
	stdio         *cmdutil.IO
	timeout       time.Duration
	first, asJSON bool
}

func waitCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &waitOptions{stdio: stdio}
	cmd := &cobra.Command{
		Use:   "wait SESSION...",
		Short: "Wait until sessions are done or need a person",
		Long: `Wait until a session is done or needs a person, and print its status.

Exits 0 when done, 10 when it needs a person, 11 when it failed or ended
mid-turn, and 12 on time-out. A hub that goes away meanwhile is waited for.

For several sessions it waits for all, prints each one's id and status, and
exits with the highest of their codes. --json then prints an array. With --any
it waits for the first, and prints and exits for that one alone.`,
		Example: `  reins wait "$a" "$b" "$c" --timeout 8h
  reins wait --any "$a" "$b"`,
		Args:              cobra.MatchAll(cmdutil.TakesSessions, cmdutil.NotNegative("timeout", &o.timeout)),
		ValidArgsFunction: cmdutil.CompleteMoreSessions,
	}
	cmd.RunE = cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
		waiting := ctx
		if cmd.Flags().Changed("timeout") {
			var cancel context.CancelFunc
			waiting, cancel = context.WithTimeout(ctx, o.timeout)
			defer cancel()
		}
		timedOut := func(err error) bool { return waiting.Err() != nil && errors.Is(err, context.DeadlineExceeded) }
		sessions, err := lookAt(ctx, waiting, c, args)
		if timedOut(err) {
			stdio.Notef("reins: timed out after %s with no answer from the hub at %s", o.timeout, c.URL())
			return cmdutil.ExitTimeout
		} else if err != nil {
			return err
		}
		if err := o.await(waiting, c, sessions); err != nil && !timedOut(err) {
			return err
		}
		return o.report(ctx, c, sessions)
	})
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "give up after this long, such as 30s; 0 only looks (default no limit)")
	cmd.Flags().BoolVar(&o.first, "any", false, "return as soon as one of the sessions is done, has failed or needs a person")
	cmdutil.JSONFlag(cmd, &o.asJSON)
	return cmd
}

// lookAt loads sessions. However soon the waiting ends, each gets one look.
func lookAt(ctx, waiting context.Context, c *api.Client, ids []string) ([]api.Session, error) {
	const lookTime = 2 * time.Second
	sessions := make([]api.Session, len(ids))
	for i, id := range ids {
		look, cancel := ctx, context.CancelFunc(func() {})
		if deadline, ok := waiting.Deadline(); ok {
			look, cancel = context.WithTimeout(ctx, max(time.Until(deadline), lookTime))
		}
		s, err := c.Session(look, id)
		if cancel(); err != nil {
			return nil, err
		}
		sessions[i] = s
	}
	return sessions, nil
}

// await leaves the sessions as they were last seen, also when it fails.
func (o *waitOptions) await(ctx context.Context, c *api.Client, sessions []api.Session) (err error) {
	tail := follow.NewTail(o.stdio, c)
	switch s := sessions[0]; {
	case len(sessions) > 1 && o.first:
		err = tail.UntilEnough(ctx, sessions, 1)
	case len(sessions) > 1:
		err = tail.UntilEnough(ctx, sessions, len(sessions))
	case !follow.Settled(s):
		sessions[0], err = tail.UntilSettled(ctx, s, s.LastSeq, nil)
	}
	return err
}

func (o *waitOptions) report(ctx context.Context, c *api.Client, sessions []api.Session) error {
	if len(sessions) == 1 && !o.first {
		return o.reportOne(ctx, c, sessions[0])
	}
	if i := slices.IndexFunc(sessions, follow.Settled); o.first && i >= 0 {
		sessions = sessions[i : i+1]
	}
	var worst cmdutil.ExitCode
	for _, s := range sessions {
		if !o.asJSON {
			if err := o.stdio.Printf("%s %s", s.ID, s.Status); err != nil {
				return err
			}
		}
		worst = max(worst, o.explain(ctx, c, s))
	}
	if o.asJSON {
		if err := cmdutil.PrintOneOrAll(o.stdio, len(sessions), sessions); err != nil {
			return err
		}
	}
	if worst == 0 {
		return nil
	}
	return worst
}

// explain says on stderr what has become of one session among several, and returns its code.
func (o *waitOptions) explain(ctx context.Context, c *api.Client, s api.Session) cmdutil.ExitCode {
	code, settled := follow.Outcome(s)
	if !settled {
		o.noteTimeout(s)
		return cmdutil.ExitTimeout
	}
	if code == cmdutil.ExitFailed {
		o.stdio.Notef("Session %s did not finish.", s.ID)
	}
	_ = follow.Conclude(ctx, o.stdio.Aside(), c, s, false) // it returns that code
	return code
}

func (o *waitOptions) reportOne(ctx context.Context, c *api.Client, s api.Session) error {
	switch {
	case !follow.Settled(s):
		if o.noteTimeout(s); o.asJSON {
			return cmp.Or[error](o.stdio.PrintJSON(s), cmdutil.ExitTimeout)
		}
		return cmdutil.ExitTimeout
	case !o.asJSON:
		if err := o.stdio.Printf("%s", s.Status); err != nil {
			return err
		}
	}
	return follow.Conclude(ctx, o.stdio, c, s, o.asJSON)
}

func (o *waitOptions) noteTimeout(s api.Session) {
	o.stdio.Notef("reins: timed out after %s; session %s was last %s", o.timeout, s.ID, s.Status)
}
