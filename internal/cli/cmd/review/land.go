package review

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

func landCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		req    api.NewLanding
		key    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "land SESSION",
		Short: "Merge a session's worktree into its base, if the check passes",
		Long: `Stop a session's agent, commit what is left in its worktree, bring its branch
up to date with its base, and run the repository's check on that. If it passes,
move the base there, and release the worktree. Your uncommitted work is never
touched, and no push is forced.

Exits 0 if it has landed. Otherwise it exits 11, and the base is where it was.`,
		Example: `  reins land 7fd
  reins land 7fd --squash -m "Fix the login" --push
  reins land 7fd --pr
  reins land 7fd --resolve || { reins wait 7fd && reins land 7fd; }`,
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			if err := cmdutil.CheckText("the message", req.Message, api.MaxCommitMessageBytes); err != nil {
				return err
			}
			job, err := c.StartLanding(ctx, args[0], req, api.WithKey(key))
			if err == nil {
				job, err = follow.Job(ctx, stdio, c, job, asJSON)
			}
			l := cmp.Or(job.Landing, new(api.Landing))
			switch {
			case err == nil:
				return showLanding(stdio, job, asJSON)
			case !errors.Is(err, cmdutil.ExitFailed) || l.Prompt == "":
			case !req.Resolve:
				stdio.Notef("`reins land %s --resolve` hands that to the agent.", job.Session)
			default:
				if _, err := c.Send(ctx, job.Session, api.NewPrompt{Text: l.Prompt, Literal: true}, api.WithKey("resolve-"+job.ID)); err != nil {
					return err
				}
				stdio.Notef("The agent has been asked to mend that. Follow it with `reins attach %s`, and then land again.", job.Session)
			}
			return err
		}),
	}
	f := cmd.Flags()
	f.StringVarP(&req.Message, "message", "m", "", "the `MESSAGE` for what is left to commit, a squash or a pull request (default the session's title)")
	f.BoolVar(&req.Squash, "squash", false, "give the base one commit")
	f.BoolVar(&req.Push, "push", false, "also fetch the base first, and push it")
	f.BoolVar(&req.PR, "pr", false, "in place of a merge, push the branch and open a pull request with gh or glab")
	f.BoolVar(&req.Resolve, "resolve", false, "if it meets a conflict, or the check or a commit hook fails, hand that to the agent")
	cmd.MarkFlagsMutuallyExclusive("push", "pr")
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func showLanding(stdio *cmdutil.IO, job api.Job, asJSON bool) error {
	stdio.Notef("%s", ui.Landed(job))
	l := cmp.Or(job.Landing, new(api.Landing))
	if l.Trash != "" {
		stdio.Notef("What git did not hold is kept for %d days in %s.", api.TrashDays, ui.FileName(l.Trash))
	}
	if l.URL == "" || asJSON {
		return nil
	}
	return stdio.Printf("%s", ui.Line(l.URL))
}
