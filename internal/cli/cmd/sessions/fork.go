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
		Use:               "fork SESSION [PROMPT]",
		Short:             "Start a new session from another's conversation",
		Long:              `Start a new session from another's conversation, and print its id.`,
		Args:              cmdutil.Takes("SESSION", "[PROMPT]..."),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) (err error) {
			if len(args) > 1 {
				if req.Prompt, err = stdio.ReadPrompt(ctx, args[1:]); err != nil {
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
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
