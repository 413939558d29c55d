package asks

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

func completeAsks(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list := func(ctx context.Context, c *api.Client) ([]api.Ask, error) { return c.Asks(ctx, api.AskQuery{}) }
	return cmdutil.Complete(cmd, typed, list, func(ask api.Ask) (string, string) { return ask.ID, ui.AskTitle(ask) })
}

// settleCommand completes approve, deny or answer: it sends the answer that
// their arguments have built, and tells what became of it.
func settleCommand(stdio *cmdutil.IO, answer *api.Answer, cmd *cobra.Command) *cobra.Command {
	var (
		key    string
		asJSON bool
	)
	cmd.ValidArgsFunction = completeAsks
	cmd.RunE = cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
		ask, err := c.Answer(ctx, args[0], *answer, api.WithKey(key))
		if err != nil {
			return err
		}
		ask, offline := follow.AwaitDelivery(ctx, c, ask)
		if asJSON {
			if err := stdio.PrintJSON(ask); err != nil {
				return err
			}
		}
		done := "Answered"
		switch answer.Decision {
		case api.Allow:
			done = "Approved"
		case api.Deny:
			done = "Denied"
		}
		var fate string
		switch {
		case ask.State == api.AskDelivered:
			fate = "The agent got it."
		case ask.State == api.AskAnswered && offline != "":
			fate = "Host " + offline + " is offline; the answer will be delivered when it is back."
		case ask.State == api.AskAnswered && follow.Queued(ask):
			fate = "The agent gets it when the running turn, if any, has ended."
		case ask.State == api.AskAnswered:
			fate = "The hub has the answer, and the agent has yet to confirm it."
		default:
			return follow.Undelivered(ask)
		}
		if asJSON {
			stdio.Notef("%s. %s", done, fate)
			return nil
		}
		return stdio.Printf("%s. %s", done, fate)
	})
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
