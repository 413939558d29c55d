package sessions

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

type runOptions struct {
	stdio                      *cmdutil.IO
	request                    *request
	join                       func() (*api.Join, error)
	key                        string
	detach, onlyAnswer, asJSON bool
}

func runCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &runOptions{stdio: stdio}
	cmd := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Give an agent a task in a new session, and follow it",
		Long: `Give an agent a task in a new session, and follow it. A PROMPT of - is read from
stdin. With --name the prompt is optional.

On a terminal you answer the agent's asks inline, with the keys of reins attach,
and Ctrl-C leaves the agent running. Exits 0 when done, 10 when a person is
needed (in a pipe), and 11 on failure.

A prompt is UTF-8 text of at most 1 MiB, with up to 20 attachments of 20 MiB
together, 4 MiB of them text. A flag or a kind of attachment that the agent
lacks is refused by name, and nothing starts.`,
		Example: `  reins run "fix the failing test"
  reins run --sandboxed --worktree fix --check "fix the flaky test"
  reins run --mode plan --attach screen.png "why is the button hidden?"
  git diff | reins run --print --schema review.json --attach - "review this"
  id=$(reins run --detach --ask-timeout 0 - < task.md)`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("name") { // a member may start idle, and wait for messages
				return nil
			}
			return cmdutil.Takes("PROMPT...")(cmd, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	o.request, o.join = requestFlags(stdio, cmd).oneAgent(), cmdutil.JoinFlags(cmd.Flags())
	cmd.Flags().BoolVarP(&o.detach, "detach", "d", false, "print the session's id and return")
	cmd.Flags().BoolVarP(&o.onlyAnswer, "print", "p", false, "print only the last answer, as reins result does")
	cmd.MarkFlagsMutuallyExclusive("detach", "print")
	cmdutil.KeyFlag(cmd, &o.key)
	cmdutil.JSONFlag(cmd, &o.asJSON)
	return cmd
}

func (o *runOptions) run(ctx context.Context, words []string) error {
	join, err := o.join()
	if err != nil {
		return err
	}
	req, c, err := o.request.read(ctx, words)
	if err != nil {
		return err
	}
	req.Mesh = join
	s, err := c.CreateSession(ctx, req, api.WithKey(o.key))
	switch {
	case err != nil:
		return err
	case o.detach:
		follow.NoteGate(o.stdio, s)
		return printNew(o.stdio, s, o.asJSON)
	}

	follow.Introduce(o.stdio, s)
	onTerminal := o.stdio.Style().Terminal() && !o.asJSON && !o.onlyAnswer
	switch {
	case onTerminal:
		s, err = follow.Live(ctx, o.stdio, c, s, 0, false)
	case o.asJSON || o.onlyAnswer:
		s, err = follow.NewTail(o.stdio, c).UntilSettled(ctx, s, s.LastSeq, nil)
	default:
		s, err = follow.Plain(ctx, o.stdio, c, s, 0)
	}
	if errors.Is(err, context.Canceled) {
		follow.NoteDetached(o.stdio, s)
		return cmdutil.ExitInterrupted
	}
	if err != nil {
		return err
	}
	if o.onlyAnswer {
		return follow.PrintResult(ctx, o.stdio, c, s, o.asJSON)
	}
	if onTerminal && s.Status == api.StatusFailed {
		follow.NoteLimitReset(o.stdio, s.Failure)
		return cmdutil.ExitFailed // the cause is on the screen
	}
	if err = follow.Conclude(ctx, o.stdio, c, s, o.asJSON); err == nil && onTerminal {
		o.stdio.Hint("Go on with `reins attach " + ui.Line(s.ID) + "`.")
	}
	return err
}

// printNew prints a new session for a script: its id alone, or all of it as JSON.
func printNew(stdio *cmdutil.IO, s api.Session, asJSON bool) error {
	if s.Waiting != nil {
		stdio.Notef("It waits for %s. `reins queue` shows its place.", ui.Waits(s))
	} else {
		noteOffline(stdio, s)
	}
	if asJSON {
		return stdio.PrintJSON(s)
	}
	return stdio.Printf("%s", s.ID)
}
