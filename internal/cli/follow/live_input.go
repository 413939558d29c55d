package follow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// A form takes the keyboard only after its ask has been on screen for a moment,
// and after a pause in typing. Until then, keys go where they went before.
const (
	readPause   = 300 * time.Millisecond
	typingPause = time.Second
)

// track keeps the open asks in step with the log.
func (l *live) track(ask api.Ask, opened bool) {
	same := func(other api.Ask) bool { return other.ID == ask.ID }
	onScreen := l.form != nil && same(l.form.Ask)
	i := slices.IndexFunc(l.asks, same)
	if opened {
		if i < 0 && !onScreen && l.answering != ask.ID {
			l.asks = append(l.asks, ask)
		}
		return
	}
	if l.answering == ask.ID {
		l.answering = ""
	}
	if onScreen {
		l.form, l.armed = nil, false
	}
	if i >= 0 { // it was never shown, and its verdict is about to be
		l.screen.Print(l.transcript.Ask(l.asks[i])...)
		l.asks = slices.Delete(l.asks, i, i+1)
	}
}

func (l *live) showNextAsk(ctx context.Context) error {
	if !l.canPrompt || !l.caughtUp || l.form != nil || len(l.asks) == 0 || l.answering != "" {
		return nil
	}
	ask := l.asks[0]
	if ui.ManualReason(ask) != "" {
		l.asks = l.asks[1:]
		l.screen.Print(l.transcript.Ask(ask)...)
		return cmp.Or(l.screen.Draw(l.view()), l.showNextAsk(ctx))
	}
	l.asks, l.form = l.asks[1:], ui.NewForm(ask)
	rows := l.transcript.Ask(WithWholeInput(ctx, l.hub.Download, ask))
	if quoted := slices.IndexFunc(rows, ui.InGutter); len(ask.Questions) > 0 && quoted >= 0 {
		rows = rows[:quoted] // the form shows them
	}
	l.screen.Print(append(rows, l.style.SimilarOffer(ask)...)...)
	err := l.screen.Draw(l.view())
	if soonest := time.Now().Add(readPause); l.quietAt.Before(soonest) {
		l.quietAt = soonest
	}
	return err
}

func (l *live) press(ctx context.Context, key ui.Key) error {
	if l.armed {
		if answer := l.form.Press(key); answer != nil {
			l.answer(ctx, *answer)
		} else {
			// Should this ask be settled elsewhere now, the rest of the typing is not for the next.
			l.quietAt = time.Now().Add(typingPause)
		}
		return nil
	}
	l.quietAt = time.Now().Add(typingPause)
	text := strings.TrimSpace(l.draft.String())
	switch {
	case !l.stay:
	case key.Name == ui.KeyEOF && text == "":
		return context.Canceled
	case key.Name == ui.KeyEscape && ui.Busy(l.session):
		_ = l.request("interrupt", func() error {
			_, err := l.hub.Cancel(ctx, l.session.ID)
			return err
		})
	case key.Name == ui.KeyEnter && text != "":
		l.send(ctx, text)
	default:
		l.draft.Press(key)
	}
	return nil
}

// send keeps the draft, and its key, until the hub has it. So Enter again cannot double it.
func (l *live) send(ctx context.Context, text string) {
	err := l.request("send", func() error {
		if err := cmdutil.CheckText("the prompt", text, api.MaxPromptBytes); err != nil {
			return err
		}
		_, err := l.hub.Send(ctx, l.session.ID, api.NewPrompt{Text: text}, l.keyFor(text))
		return err
	})
	if err == nil {
		l.draft, l.unsent, l.unsentKey = ui.Editor{}, "", ""
	}
}

func (l *live) keyFor(text string) api.WriteOption {
	if text != l.unsent {
		l.unsent, l.unsentKey = text, rand.Text()
	}
	return api.WithKey(l.unsentKey)
}

// answer leaves the form up if the hub did not take the answer.
func (l *live) answer(ctx context.Context, answer api.Answer) {
	id := l.form.Ask.ID
	err := l.request("answer", func() error {
		_, err := l.hub.Answer(ctx, id, answer)
		return err
	})
	if err == nil || cmdutil.RefusedAs(err, api.CodeAskSettled) {
		l.form, l.armed, l.answering, l.quietAt = nil, false, id, time.Time{}
	}
}

// request makes a call while the screen says so, and prints why it failed.
func (l *live) request(verb string, call func() error) error {
	rows := l.view()
	rows[len(rows)-1] = l.style.Paint(ui.Dim, "• sending…")
	_ = l.screen.Draw(rows) // the loop's next redraw reports a broken terminal
	err := call()
	if err != nil && !errors.Is(err, context.Canceled) {
		l.screen.Print(l.style.Paint(ui.Red, "! Could not "+verb+": "+ui.Line(err.Error())))
	}
	return err
}
