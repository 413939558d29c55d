package sessions

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func sendCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		steer, interrupt, literal, asJSON bool
		key                               string
		attach                            []string
	)
	cmd := &cobra.Command{
		Use:   "send SESSION TEXT",
		Short: "Send a prompt to a session",
		Long: `Send a prompt to a session, and return without following it.

It queues behind a running turn, and resumes a session that has ended.
A TEXT of - is read from stdin.`,
		Args:              cmdutil.Takes("SESSION", "TEXT..."),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) (err error) {
			req := api.NewPrompt{Literal: literal}
			if steer {
				req.Delivery = api.DeliverySteer
			} else if interrupt {
				req.Delivery = api.DeliveryInterrupt
			}
			if req.Text, err = readPrompt(ctx, stdio, args[1:], attach); err != nil {
				return err
			}
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			if req.Attachments, err = upload(ctx, stdio, c, attach); err != nil {
				return err
			}
			prompt, err := c.Send(ctx, s.ID, req, api.WithKey(key))
			if err != nil {
				return err
			}
			if asJSON {
				err = stdio.PrintJSON(prompt)
			}
			switch {
			case prompt.State == api.PromptFailed: // a repeat of a key whose prompt failed
				return fmt.Errorf("the prompt failed: %s", prompt.Reason)
			case !s.HostOnline:
				noteOffline(stdio, s)
			case asJSON:
			case s.HeldPrompts > 0 && req.Delivery == "":
				stdio.Notef("Queued behind %s of %s.", ui.Counted(s.HeldPrompts, "held prompt", "held prompts"), s.ID)
			case prompt.State == api.PromptQueued && req.Delivery == "" && (ui.Busy(s) || s.Status == api.StatusNeedsYou && s.State != api.StateIdle):
				stdio.Notef("Queued behind the running turn of %s.", s.ID)
			default:
				stdio.Notef("Sent. Follow it with `reins attach %s`.", s.ID)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&steer, "steer", false, "join the running turn at its next tool call")
	cmd.Flags().BoolVar(&interrupt, "interrupt", false, "end the running turn, and go first")
	cmd.MarkFlagsMutuallyExclusive("steer", "interrupt")
	cmd.Flags().BoolVar(&literal, "literal", false, "let no @path or /command in TEXT act, as when it quotes code")
	attachFlag(cmd, &attach)
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
