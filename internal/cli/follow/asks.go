package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// ConfirmWait is how long a command waits to hear that the agent took what it sent.
const ConfirmWait = 5 * time.Second

func PrintOpenAsks(ctx context.Context, stdio *cmdutil.IO, c *api.Client, session string) error {
	asks, err := c.Asks(ctx, api.AskQuery{Session: session})
	for _, ask := range asks {
		if err := stdio.PrintRows(AskRows(ctx, c, stdio.Style(), ask)); err != nil {
			return err
		}
	}
	return err
}

// AskRows lays out an open ask in full, with the commands that settle it.
func AskRows(ctx context.Context, c *api.Client, style ui.Style, ask api.Ask) []string {
	return slices.Concat(style.Ask(WithWholeInput(ctx, c.Download, ask)), style.SimilarOffer(ask), style.AskCommands(ask))
}

// Queued reports whether the answer to an ask waits for the next turn.
func Queued(ask api.Ask) bool { return ask.Answer != nil && ask.Answer.Delivery == api.DeliveryQueue }

// Undelivered is the error for an answer that the agent did not get, or may not have got.
func Undelivered(ask api.Ask) error {
	text := fmt.Sprintf("ask %s was %s before the agent got the answer", ask.ID, ask.State)
	if ask.State == api.AskUncertain {
		text = fmt.Sprintf("it is uncertain whether the agent got the answer to ask %s, and it will not be sent again", ask.ID)
	}
	return errors.New(strings.TrimSuffix(text+": "+ask.Outcome, ": "))
}

// AwaitDelivery returns an answered ask once it has an outcome, or as it is
// after a while, with its host's name if that is offline. The answer is stored
// by now, so no failure here is the command's.
func AwaitDelivery(ctx context.Context, c *api.Client, ask api.Ask) (_ api.Ask, offline string) {
	ctx, cancel := context.WithTimeout(ctx, ConfirmWait)
	defer cancel()
	// The cursor is read before the ask, so that an outcome cannot fall between them.
	s, err := c.Session(ctx, ask.Session)
	if err != nil {
		return ask, ""
	}
	if now, err := c.Ask(ctx, ask.ID); err == nil {
		ask = now
	}
	if ask.State != api.AskAnswered || Queued(ask) && s.HostOnline && s.State == api.StateWorking {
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
