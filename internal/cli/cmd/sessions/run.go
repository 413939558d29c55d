package sessions

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

type runOptions struct {
	stdio          *cmdutil.IO
	session        api.NewSession
	attach         []string
	key            string
	detach, asJSON bool
}

func runCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		o          = &runOptions{stdio: stdio}
		askTimeout time.Duration
		autoCheck  func() (*api.AutoCheck, error)
		join       func() (*api.Join, error)
	)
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
  id=$(reins run --detach --ask-timeout 0 - < task.md)`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("name") { // a member may start idle, and wait for messages
				return nil
			}
			return cmdutil.Takes("PROMPT...")(cmd, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("ask-timeout") {
				if askTimeout < 0 {
					return cmdutil.Usagef("--ask-timeout cannot be negative")
				}
				o.session.AskTimeoutMS = new(askTimeout.Milliseconds())
			}
			for _, name := range []string{"worktree", "base", "branch"} { // an unset variable must not mean the default
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
					return cmdutil.Usagef("--%s is empty", name)
				} else if flag.Changed && o.session.Worktree == "" {
					return cmdutil.Usagef("--%s needs --worktree", name)
				}
			}
			var err error
			if o.session.Mesh, err = join(); err != nil {
				return err
			}
			if o.session.AutoCheck, err = autoCheck(); err != nil {
				return err
			}
			return o.run(cmd.Context(), args)
		},
	}
	f, s := cmd.Flags(), &o.session
	f.StringVar(&s.Agent, "agent", "", "the `AGENT` to run (default the host's only one, or else claude)")
	f.StringVar(&s.Host, "host", "", "the `HOST` to run it on, or a label for the least loaded that has it; needed when several are online")
	f.StringVar(&s.Cwd, "cwd", "", "the `DIR` to work in; for another machine, an absolute path there (default the current one)")
	f.StringVar(&s.Worktree, "worktree", "", "work in the git worktree with this `KEY`, on the branch reins/KEY; made if need be")
	f.StringVar(&s.Base, "base", "", "start a new worktree from this branch, tag or commit, a `REF` (default the repository's HEAD)")
	f.StringVar(&s.Branch, "branch", "", "the `NAME` of the worktree's branch, new or existing, in place of reins/KEY")
	f.StringVar(&s.Title, "title", "", "the session's `TITLE` (default the start of the prompt)")
	f.StringVar(&s.SystemPrompt, "system-prompt", "", "`TEXT` in place of the agent's system prompt")
	f.StringVar(&s.AppendSystemPrompt, "append-system-prompt", "", "`TEXT` to add to the agent's system prompt")
	f.StringArrayVar(&o.attach, "attach", nil, "an image, PDF or text `FILE` to send along; repeatable")
	f.DurationVar(&askTimeout, "ask-timeout", 0, "deny asks left open this long; 0 denies at once (default wait for ever)")
	f.BoolVarP(&o.detach, "detach", "d", false, "print the session's id and return")
	cmdutil.ConfinementFlags(cmd, &s.Confinement)
	settingsFlags(cmd, &s.Settings)
	join, autoCheck = cmdutil.JoinFlags(f), autoCheckFlags(cmd)
	cmdutil.KeyFlag(cmd, &o.key)
	cmdutil.JSONFlag(cmd, &o.asJSON)
	_ = cmd.MarkFlagDirname("cwd")
	_ = cmd.RegisterFlagCompletionFunc("agent", cmdutil.CompleteAgents)
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	return cmd
}

func (o *runOptions) run(ctx context.Context, words []string) (err error) {
	req := o.session
	if err := cmp.Or(
		checkSettings(req.Settings),
		cmdutil.CheckText("the system prompt", req.SystemPrompt, api.MaxPromptBytes),
		cmdutil.CheckText("the system prompt", req.AppendSystemPrompt, api.MaxPromptBytes),
	); err != nil {
		return err
	}
	if len(words) > 0 {
		if req.Prompt, err = o.stdio.ReadPrompt(ctx, words); err != nil {
			return err
		}
	}
	if req.Cwd, err = cmdutil.HostPath(req.Cwd); err != nil {
		return err
	}
	if req.AddDirs, err = cmdutil.AddedDirs(req.AddDirs); err != nil {
		return err
	}
	c, err := cmdutil.Client()
	if err != nil {
		return err
	}
	if req.Attachments, err = upload(ctx, c, o.attach); err != nil {
		return err
	}
	s, err := c.CreateSession(ctx, req, api.WithKey(o.key))
	switch {
	case err != nil:
		return err
	case o.detach:
		follow.NoteGate(o.stdio, s)
		return printNew(o.stdio, s, o.asJSON)
	}

	follow.Introduce(o.stdio, s)
	onTerminal := o.stdio.Style().Terminal() && !o.asJSON
	switch {
	case onTerminal:
		s, err = follow.Live(ctx, o.stdio, c, s, 0, false)
	case o.asJSON:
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
	noteOffline(stdio, s)
	if asJSON {
		return stdio.PrintJSON(s)
	}
	return stdio.Printf("%s", s.ID)
}
