package sessions

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

func forkCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		req    api.Fork
		key    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "fork SESSION [PROMPT]",
		Short: "Start a new session from another's conversation",
		Long: `Start a new session from another's conversation, and print its id.

It works in the same folder. With --worktree it gets a new worktree instead,
with the files and commits as a turn left them, and its conversation ends there.`,
		Example:           `  reins fork 7k2 --at 2 --worktree other-way "Try it without a cache"`,
		PreRunE:           cmdutil.TurnFrom1("at", &req.At),
		Args:              cmdutil.Takes("SESSION", "[PROMPT]..."),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) (err error) {
			if len(args) > 1 {
				if req.Prompt, err = readPrompt(ctx, stdio, args[1:], nil); err != nil {
					return err
				}
			}
			s, err := c.Fork(ctx, args[0], req, api.WithKey(key))
			if err != nil {
				return err
			}
			return printNew(stdio, s, asJSON)
		}),
	}
	cmd.Flags().StringVar(&req.Title, "title", "", "the new session's `TITLE`")
	cmd.Flags().BoolVar(&req.Sandboxed, "sandboxed", false, "run the fork in a sandbox, as that of a sandboxed session always is")
	cmd.Flags().StringVar(&req.Worktree, "worktree", "", "run the fork in a new worktree with this `KEY`")
	cmd.Flags().IntVar(&req.At, "at", 0, "with --worktree: start from the end of turn `N`, by default the last")
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
