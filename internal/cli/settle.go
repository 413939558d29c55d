package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// settleCommand completes approve, deny or answer: it sends the answer that
// their arguments have built, and tells what became of it.
func (a *app) settleCommand(answer *api.Answer, cmd *cobra.Command) *cobra.Command {
	var (
		key    string
		asJSON bool
	)
	cmd.ValidArgsFunction = a.completeAsks
	cmd.RunE = a.withHub(func(ctx context.Context, c *api.Client, args []string) error {
		ask, err := c.Answer(ctx, args[0], *answer, api.WithKey(key))
		if err != nil {
			return err
		}
		ask, offline := awaitDelivery(ctx, c, ask)
		if asJSON {
			if err := a.printJSON(ask); err != nil {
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
		case ask.State == api.AskAnswered && queued(ask):
			fate = "The agent gets it when the running turn, if any, has ended."
		case ask.State == api.AskAnswered:
			fate = "The hub has the answer, and the agent has yet to confirm it."
		default:
			return undelivered(ask)
		}
		if asJSON {
			a.notef("%s. %s", done, fate)
			return nil
		}
		return a.sayf("%s. %s", done, fate)
	})
	keyFlag(cmd, &key)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func queued(ask api.Ask) bool { return ask.Answer != nil && ask.Answer.Delivery == api.DeliveryQueue }

func undelivered(ask api.Ask) error {
	text := fmt.Sprintf("ask %s was %s before the agent got the answer", ask.ID, ask.State)
	if ask.State == api.AskUncertain {
		text = fmt.Sprintf("it is uncertain whether the agent got the answer to ask %s, and it will not be sent again", ask.ID)
	}
	return errors.New(strings.TrimSuffix(text+": "+ask.Outcome, ": "))
}

// awaitDelivery returns an answered ask once it has an outcome, or as it is
// after a while, with its host's name if that is offline. The answer is stored
// by now, so no failure here is the command's.
func awaitDelivery(ctx context.Context, c *api.Client, ask api.Ask) (_ api.Ask, offline string) {
	ctx, cancel := context.WithTimeout(ctx, confirmWait)
	defer cancel()
	// The cursor is read before the ask, so that an outcome cannot fall between them.
	s, err := c.Session(ctx, ask.Session)
	if err != nil {
		return ask, ""
	}
	if now, err := c.Ask(ctx, ask.ID); err == nil {
		ask = now
	}
	if ask.State != api.AskAnswered || queued(ask) && s.HostOnline && s.State == api.StateWorking {
		return ask, ""
	}
	for update, err := range c.Follow(ctx, s.ID, api.FollowOptions{After: s.LastSeq}) {
		if err != nil {
			break
		}
		if e := update.Event; e != nil && e.Ask != nil && e.Ask.ID == ask.ID && e.Ask.State != api.AskAnswered {
			return *e.Ask, ""
		}
		if s := update.Session; s != nil && !s.HostOnline {
			return ask, ui.Line(cmp.Or(s.HostName, s.Host))
		}
	}
	return ask, ""
}
