package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// confirmWait is how long a command waits to hear that the agent took what it sent.
const confirmWait = 5 * time.Second

// outcome is the exit status that a session has earned, if it has one yet.
func outcome(s api.Session) (code exitCode, settled bool) {
	switch {
	case s.Status == api.StatusNeedsYou:
		// With a time-out of 0, the ask is about to be denied: nobody is needed.
		return exitNeedsYou, s.AskTimeoutMS == nil || *s.AskTimeoutMS > 0
	case ui.Busy(s):
		return 0, false
	case s.Failure != nil || s.Status == api.StatusFailed:
		return exitFailed, true
	}
	return 0, true
}

// conclude explains a settled session's outcome, and returns it as the command's error.
func (a *app) conclude(ctx context.Context, c *api.Client, s api.Session, asJSON bool) error {
	code, _ := outcome(s)
	if asJSON {
		if err := a.printJSON(s); err != nil {
			return err
		}
	}
	switch code {
	case exitFailed:
		failure := cmp.Or(s.Failure, &api.Failure{Code: "failed", Message: "the session failed"})
		// The code stays with reins' own sentence, ahead of any output of the agent's.
		first, rest, _ := strings.Cut(failure.Message, "\n")
		a.notef("%s", strings.TrimSpace(fmt.Sprintf("reins: %s (%s)\n%s", first, failure.Code, rest)))
		a.noteReset(failure)
		a.noteHeld(s)
	case exitNeedsYou:
		if !asJSON {
			if err := a.printOpenAsks(ctx, c, s.ID); err != nil {
				a.notef("reins: list the open asks: %v", err)
			}
		}
		a.notef("Session %s needs you. Answer it, then go on with `reins wait %[1]s`.", s.ID)
	default:
		if s.DeniedCalls > 0 {
			a.notef("%s denied. `reins logs %s` shows why.", counted(s.DeniedCalls, "tool call was", "tool calls were"), s.ID)
		}
		return nil
	}
	return code
}

func (a *app) noteHeld(s api.Session) {
	if s.HeldPrompts > 0 {
		held := counted(s.HeldPrompts, "queued prompt is", "queued prompts are")
		a.notef("%s held. `reins resume %s` carries on, and `reins cancel %[2]s` drops what is left.", held, s.ID)
	}
}

func (a *app) printOpenAsks(ctx context.Context, c *api.Client, session string) error {
	asks, err := c.Asks(ctx, api.AskQuery{Session: session})
	for _, ask := range asks {
		if err := a.printRows(askRows(ctx, c, a.style(), ask)); err != nil {
			return err
		}
	}
	return err
}

// tail follows a session without a screen, and tells of outages on stderr.
type tail struct {
	*app
	hub              *api.Client
	hubLost, offline bool
}

func (t *tail) lost(error) {
	if !t.hubLost {
		t.notef("Lost the hub at %s; waiting for it.", t.hub.URL())
	}
	t.hubLost = true
}

func (t *tail) regained() {
	if t.hubLost {
		t.notef("The hub is back.")
	}
	t.hubLost = false
}

func (t *tail) troubled(f *api.Failure) {
	if f != nil {
		t.notef("%s", ui.Line(f.Message))
	}
}

func (t *tail) options(after int64) api.FollowOptions {
	return api.FollowOptions{After: after, Reconnect: api.Reconnect{Wait: true, Lost: t.lost, Regained: t.regained, Trouble: t.troubled}}
}

// untilSettled passes the events after a seq to each, until the session has an
// outcome. It returns the session as last seen, with an error too.
func (t *tail) untilSettled(ctx context.Context, s api.Session, after int64, each func(api.Event) error) (api.Session, error) {
	for update, err := range t.hub.Follow(ctx, s.ID, t.options(after)) {
		if err == nil && update.Event != nil && each != nil {
			err = each(*update.Event)
		}
		if err != nil {
			return s, err
		}
		if update.Session == nil {
			continue
		}
		s = *update.Session
		if _, settled := outcome(s); settled {
			break
		}
		if !s.HostOnline && !t.offline {
			t.notef("Host %s is offline; waiting for it.", ui.Line(s.HostName))
		}
		t.offline = !s.HostOnline
	}
	return s, nil
}

// download fetches a blob, however long the hub is away.
func (t *tail) download(ctx context.Context, id string) ([]byte, error) {
	for {
		data, err := t.hub.Download(ctx, id)
		if _, away := errors.AsType[*api.UnreachableError](err); !away {
			t.regained()
			return data, err
		}
		t.lost(err)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

// downloader fetches a blob by its id.
type downloader func(ctx context.Context, id string) ([]byte, error)

// withWholeText replaces an event's preview with the text in its blob.
func withWholeText(ctx context.Context, download downloader, e api.Event) (api.Event, error) {
	if e.Blob == nil {
		return e, nil
	}
	data, err := download(ctx, e.Blob.ID)
	if err != nil {
		return e, fmt.Errorf("fetch the text of event %d: %w", e.Seq, err)
	}
	e.Text, e.Blob = string(data), nil
	return e, nil
}

// followPlain prints a session for a pipe until it has an outcome.
func (a *app) followPlain(ctx context.Context, c *api.Client, s api.Session, after int64) (api.Session, error) {
	t, transcript := &tail{app: a, hub: c}, ui.NewTranscript(&ui.Style{})
	return t.untilSettled(ctx, s, after, func(e api.Event) (err error) {
		if e.Kind == api.EventMessage {
			if e, err = withWholeText(ctx, t.download, e); err != nil {
				return err
			}
		}
		return a.printRows(transcript.Event(e))
	})
}

// detached says how to return to a session after Ctrl-C.
func (a *app) detached(s api.Session) {
	if ui.Busy(s) || s.Status == api.StatusNeedsYou {
		a.notef("Detached; the agent keeps running.\nReturn with `reins attach %s`, or end it with `reins stop %[1]s`.", s.ID)
	} else {
		a.notef("Detached. Return with `reins attach %s`.", s.ID)
	}
}
