package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

type runOptions struct {
	session        api.NewSession
	attach         []string
	key            string
	detach, asJSON bool
}

func (a *app) runCommand() *cobra.Command {
	var (
		opts       runOptions
		askTimeout time.Duration
		join       func() (*api.Join, error)
	)
	cmd := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Start a session and follow it",
		Long: `Start a session and follow it. A PROMPT of - is read from stdin.

On a terminal, asks are answered inline and Ctrl-C leaves the agent running.
Exits 0 when done, 10 when a person is needed (in a pipe), and 11 on failure.`,
		Example: `  reins run "fix the failing test"
  reins run --mode plan --attach screen.png "why is the button hidden?"
  id=$(reins run --detach --ask-timeout 0 - < task.md)`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("name") { // a member may start idle, and wait for messages
				return nil
			}
			return takes("PROMPT...")(cmd, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("ask-timeout") {
				if askTimeout < 0 {
					return usagef("--ask-timeout cannot be negative")
				}
				opts.session.AskTimeoutMS = new(askTimeout.Milliseconds())
			}
			if cmd.Flags().Changed("worktree") && opts.session.Worktree == "" { // an unset variable must not mean the repository itself
				return usagef("--worktree is empty")
			}
			var err error
			if opts.session.Mesh, err = join(); err != nil {
				return err
			}
			return a.run(cmd.Context(), opts, args)
		},
	}
	f, s := cmd.Flags(), &opts.session
	f.StringVar(&s.Agent, "agent", "", "the `AGENT` to run (default the host's only one, or else claude)")
	f.StringVar(&s.Host, "host", "", "the `HOST` to run it on, or a label for the least loaded that has it; needed when several are online")
	f.StringVar(&s.Cwd, "cwd", "", "the `DIR` to work in (default the current one)")
	f.StringVar(&s.Worktree, "worktree", "", "work in the git worktree with this `KEY`, on the branch reins/KEY; made if need be")
	f.StringVar(&s.Title, "title", "", "the session's `TITLE` (default the start of the prompt)")
	f.StringVar(&s.SystemPrompt, "system-prompt", "", "`TEXT` in place of the agent's system prompt")
	f.StringVar(&s.AppendSystemPrompt, "append-system-prompt", "", "`TEXT` to add to the agent's system prompt")
	f.StringArrayVar(&opts.attach, "attach", nil, "an image, PDF or text `FILE` to send along; repeatable")
	f.DurationVar(&askTimeout, "ask-timeout", 0, "deny asks left open this long; 0 denies at once (default wait for ever)")
	f.BoolVarP(&opts.detach, "detach", "d", false, "print the session's id and return")
	a.settingsFlags(cmd, &s.Settings)
	join = joinFlags(f)
	keyFlag(cmd, &opts.key)
	jsonFlag(cmd, &opts.asJSON)
	_ = cmd.MarkFlagDirname("cwd")
	_ = cmd.RegisterFlagCompletionFunc("agent", a.completeAgents)
	_ = cmd.RegisterFlagCompletionFunc("host", a.completeHosts)
	return cmd
}

func (a *app) run(ctx context.Context, opts runOptions, words []string) (err error) {
	req := opts.session
	if err := cmp.Or(
		checkSettings(req.Settings),
		checkText("the system prompt", req.SystemPrompt, api.MaxPromptBytes),
		checkText("the system prompt", req.AppendSystemPrompt, api.MaxPromptBytes),
	); err != nil {
		return err
	}
	if len(words) > 0 {
		if req.Prompt, err = a.readPrompt(ctx, words); err != nil {
			return err
		}
	}
	if req.Cwd, err = hostPath(req.Cwd); err != nil {
		return err
	}
	c, err := a.client()
	if err != nil {
		return err
	}
	if req.Attachments, err = upload(ctx, c, opts.attach); err != nil {
		return err
	}
	s, err := c.CreateSession(ctx, req, api.WithKey(opts.key))
	switch {
	case err != nil:
		return err
	case opts.detach:
		a.noteGate(s)
		return a.printNew(s, opts.asJSON)
	}

	a.introduce(s)
	onTerminal := a.style().Terminal() && !opts.asJSON
	switch {
	case onTerminal:
		s, err = a.followLive(ctx, c, s, 0, false)
	case opts.asJSON:
		s, err = (&tail{app: a, hub: c}).untilSettled(ctx, s, s.LastSeq, nil)
	default:
		s, err = a.followPlain(ctx, c, s, 0)
	}
	if errors.Is(err, context.Canceled) {
		a.detached(s)
		return exitInterrupted
	}
	if err != nil {
		return err
	}
	if onTerminal && s.Status == api.StatusFailed {
		a.noteReset(s.Failure)
		return exitFailed // the cause is on the screen
	}
	if err = a.conclude(ctx, c, s, opts.asJSON); err == nil && onTerminal {
		a.hint("Go on with `reins attach " + ui.Line(s.ID) + "`.")
	}
	return err
}

// printNew prints a new session for a script: its id alone, or all of it as JSON.
func (a *app) printNew(s api.Session, asJSON bool) error {
	a.noteOffline(s)
	if asJSON {
		return a.printJSON(s)
	}
	return a.sayf("%s", s.ID)
}

func (a *app) introduce(s api.Session) {
	where := s.Cwd
	if s.Worktree != "" {
		where = "the worktree " + s.Worktree + " of " + s.WorktreeOf
	}
	a.hint(ui.Line(fmt.Sprintf("Session %s: %s on %s, in %s", s.ID, s.Agent, s.HostName, where)))
	a.noteGate(s)
}
