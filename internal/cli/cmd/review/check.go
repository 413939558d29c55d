package review

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

func checkCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		key    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "check SESSION [-- COMMAND...]",
		Short: "Run the repository's check on a session's files",
		Long: `Run the check of the repository's .reins.toml on a session's files, on its host
and in its sandbox if it has one. Exits 0 if it passes, and 11 if not. A session
that was started with --check-command runs that.

A COMMAND runs in its place, in the session's folder. One word is a line for the
shell; several are a program and its arguments.`,
		Example: `  reins check 7fd
  reins check 7fd -- go test -run 'Login|Logout' ./...
  reins check 7fd -- 'npm run lint && npm test'`,
		Args:              cmdutil.Takes("SESSION", "[COMMAND]..."),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			req := api.NewCheck{Command: text.ShellLine(args[1:]...)}
			if len(args) == 2 { // one word is a line for the shell
				req.Command = args[1]
			}
			if err := cmdutil.CheckText("the command", req.Command, api.MaxCheckCommandBytes); err != nil {
				return err
			}
			job, err := c.StartCheck(ctx, args[0], req, api.WithKey(key))
			if err == nil {
				job, err = follow.Job(ctx, stdio, c, job, asJSON)
			}
			if err != nil {
				return err
			}
			result := cmp.Or(job.Check, new(api.CheckResult))
			if result.State == api.CheckStale {
				stdio.Notef("The check passed, but the files changed while it ran, so its result is stale. Have git ignore what it writes.")
			} else {
				stdio.Notef("Check %s.", ui.Check(result))
			}
			return nil
		}),
	}
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
