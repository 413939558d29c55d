package follow

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// frame is the shortest time between two redraws that the hub's messages cause.
const frame = 25 * time.Millisecond

// live is a session on a terminal: the transcript, then the form of an ask or a
// follow-up being typed, then the status line. One goroutine owns all of it.
type live struct {
	hub        *api.Client
	style      *ui.Style
	screen     *ui.Screen
	transcript *ui.Transcript

	canPrompt bool
	stay      bool // take follow-ups, in place of leaving once the session settles

	session  api.Session
	caughtUp bool
	hubLost  bool
	began    time.Time // of the turn that is running, or the last one
	ended    time.Time // zero while it runs

	asks    []api.Ask // open and not yet shown, oldest first
	form    *ui.Form  // of the ask on screen
	quietAt time.Time // when the form may take the keyboard, unless a key comes first
	armed   bool      // it has the keyboard, and is drawn
	// answering is an ask that was answered here. The next one waits for its
	// verdict in the log, which must not be printed under another ask.
	answering string

	draft             ui.Editor
	unsent, unsentKey string // the last follow-up that failed, and its idempotency key
}

// Live shows a session from after a seq until it has an outcome or, with
// stay, until the person leaves, which is [context.Canceled].
func Live(ctx context.Context, stdio *cmdutil.IO, c *api.Client, s api.Session, after int64, stay bool) (_ api.Session, err error) {
	style, out := stdio.Style(), stdio.Out.(*os.File)
	l := &live{
		hub: c, style: &style, screen: ui.NewScreen(out, &style), transcript: ui.NewTranscript(&style),
		canPrompt: ui.CanPrompt(stdio.In), session: s, began: time.Now(),
	}
	l.stay = stay && l.canPrompt
	if after > 0 { // an open ask may be older than the events that are shown
		if l.asks, err = c.Asks(ctx, api.AskQuery{Session: s.ID}); err != nil {
			return s, err
		}
	}

	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	var keys <-chan ui.Key
	if l.canPrompt {
		var restore func()
		if keys, restore, err = ui.ReadKeys(stdio.In.(*os.File), out, cancel); err != nil {
			return s, err
		}
		defer restore()
	}
	news := make(chan func() error, 256)
	wg.Go(func() { l.listen(ctx, s.ID, after, news) })

	err = l.loop(ctx, news, keys)
	l.screen.Print(l.transcript.Flush()...)
	if err == nil && l.session.Status != api.StatusNeedsYou {
		l.screen.Print("", l.status())
	}
	l.screen.Print("")
	return l.session, errors.Join(err, l.screen.Close())
}

// listen hands what the hub says to the loop, as functions for it to run.
func (l *live) listen(ctx context.Context, id string, after int64, news chan<- func() error) {
	post := func(f func() error) {
		select {
		case news <- f:
		case <-ctx.Done():
		}
	}
	link := func(lost bool) { post(func() error { l.hubLost = lost; return nil }) }
	reconnect := api.Reconnect{Wait: true, Lost: func(error) { link(true) }, Regained: func() { link(false) }}
	reconnect.Trouble = func(f *api.Failure) {
		if f != nil {
			post(func() error { l.screen.Print(l.style.Paint(ui.Alert, "! "+ui.Line(f.Message))); return nil })
		}
	}
	for update, err := range l.hub.Follow(ctx, id, api.FollowOptions{After: after, Reconnect: reconnect}) {
		post(func() error {
			l.apply(update)
			return err
		})
	}
}

func (l *live) loop(ctx context.Context, news <-chan func() error, keys <-chan ui.Key) error {
	redraw := time.NewTimer(0)
	defer redraw.Stop()
	dirty := false
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case apply := <-news:
			if err := apply(); err != nil {
				return err
			}
			if l.over() {
				return nil
			}
		case key := <-keys:
			if err := l.press(ctx, key); err != nil {
				return err
			}
		case <-redraw.C:
			if err := l.showNextAsk(ctx); err != nil {
				return err
			}
			l.armed = l.form != nil && (l.armed || len(keys) == 0 && time.Now().After(l.quietAt))
			if err := l.screen.Draw(l.view()); err != nil {
				return err
			}
			dirty = false
			redraw.Reset(4 * frame) // for the spinner, the clock and resizes
			continue
		}
		if !dirty {
			dirty = true
			redraw.Reset(frame)
		}
	}
}

func (l *live) over() bool {
	code, settled := Outcome(l.session)
	return l.caughtUp && settled && !l.stay && (code != cmdutil.ExitNeedsYou || !l.canPrompt)
}

func (l *live) apply(update api.Update) {
	switch {
	case update.Delta != nil:
		l.screen.Print(l.transcript.Delta(*update.Delta)...)
	case update.Session != nil:
		l.session, l.caughtUp = *update.Session, true
		if running := ui.Busy(l.session) || l.session.Status == api.StatusNeedsYou; !running && l.ended.IsZero() {
			l.ended = time.Now()
		} else if running && !l.ended.IsZero() {
			l.began, l.ended = time.Now(), time.Time{}
		}
	case update.Event != nil:
		if ask := update.Event.Ask; ask != nil {
			l.track(*ask, update.Event.Kind == api.EventAsk)
		}
		l.screen.Print(l.transcript.Event(*update.Event)...)
	}
}

func (l *live) view() []string {
	height := l.screen.Height()
	rows := append(l.transcript.Partial(), "")
	switch {
	case l.armed:
		rows = append(rows, l.form.View(*l.style, height-2)...)
	case l.stay && l.caughtUp:
		hint := "Type a follow-up · Ctrl-C detaches"
		if ui.Busy(l.session) {
			hint = "Type to queue a follow-up · Esc interrupts · Ctrl-C detaches"
		}
		rows = append(rows, l.draft.View(*l.style, hint)...)
	}
	return append(rows, l.status())
}

func (l *live) status() string {
	until := l.ended
	if until.IsZero() {
		until = time.Now()
	}
	return l.style.Status(l.session, until.Sub(l.began), l.hubLost)
}
