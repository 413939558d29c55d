// Package follow shows a session while it runs: live on a terminal, with forms for its asks, or plainly in a pipe.
// It also decides what a session's state means for a command's exit code, and waits for answers to be delivered.
package follow

import (
	"context"
	"errors"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// Tail follows a session without a screen, and tells of outages on stderr.
type Tail struct {
	stdio            *cmdutil.IO
	hub              *api.Client
	hubLost, offline bool
}

func NewTail(stdio *cmdutil.IO, hub *api.Client) *Tail { return &Tail{stdio: stdio, hub: hub} }

func (t *Tail) lost(error) {
	if !t.hubLost {
		t.stdio.Notef("Lost the hub at %s; waiting for it.", t.hub.URL())
	}
	t.hubLost = true
}

func (t *Tail) regained() {
	if t.hubLost {
		t.stdio.Notef("The hub is back.")
	}
	t.hubLost = false
}

func (t *Tail) troubled(f *api.Failure) {
	if f != nil {
		t.stdio.Notef("%s", ui.Line(f.Message))
	}
}

// Options follows the log after a seq, and waits for a hub that goes away.
func (t *Tail) Options(after int64) api.FollowOptions {
	return api.FollowOptions{After: after, Reconnect: api.Reconnect{Wait: true, Lost: t.lost, Regained: t.regained, Trouble: t.troubled}}
}

// UntilSettled passes the events after a seq to each, until the session has an
// outcome. It returns the session as last seen, with an error too.
func (t *Tail) UntilSettled(ctx context.Context, s api.Session, after int64, each func(api.Event) error) (api.Session, error) {
	for update, err := range t.hub.Follow(ctx, s.ID, t.Options(after)) {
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
		if Settled(s) {
			break
		}
		if !s.HostOnline && !t.offline {
			t.stdio.Notef("Host %s is offline; waiting for it.", ui.Line(s.HostName))
		}
		t.offline = !s.HostOnline
	}
	return s, nil
}

// Download fetches a blob, however long the hub is away.
func (t *Tail) Download(ctx context.Context, id string) ([]byte, error) {
	return outlasting(ctx, t, func() ([]byte, error) { return t.hub.Download(ctx, id) })
}

// outlasting repeats a read for as long as the hub is away.
func outlasting[T any](ctx context.Context, t *Tail, read func() (T, error)) (T, error) {
	for {
		data, err := read()
		if _, away := errors.AsType[*api.UnreachableError](err); !away {
			t.regained()
			return data, err
		}
		t.lost(err)
		select {
		case <-ctx.Done():
			return data, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

// Plain prints a session for a pipe until it has an outcome.
func Plain(ctx context.Context, stdio *cmdutil.IO, c *api.Client, s api.Session, after int64) (api.Session, error) {
	t, transcript := NewTail(stdio, c), ui.NewTranscript(&ui.Style{})
	return t.UntilSettled(ctx, s, after, func(e api.Event) (err error) {
		if e.Kind == api.EventMessage {
			if e, err = WithWholeText(ctx, t.Download, e); err != nil {
				return err
			}
		}
		return stdio.PrintRows(transcript.Event(e))
	})
}
