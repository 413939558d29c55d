package hostlink

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// A host sends on without waiting for an acknowledgement, so a busy hub saves them up, as TCP does.
const (
	ackFrames = 8
	ackBytes  = link.Window / 2 // a lane whose window is full does wait
	ackDelay  = 250 * time.Millisecond
)

// acks acknowledges the frames that a connection has stored.
type acks struct {
	send func(context.Context, wire.Payload) error
	busy func() bool // whether other writes wait for the store

	// What is saved up.
	cursors []wire.Cursor
	frames  int
	bytes   int
	due     <-chan time.Time // nil while nothing is
}

// add acknowledges some frames now, or else sets due, when the caller must flush.
func (a *acks) add(ctx context.Context, cursors []wire.Cursor, frames, bytes int) error {
	for _, newer := range cursors {
		a.cursors = slices.DeleteFunc(a.cursors, func(c wire.Cursor) bool { return c.SessionID == newer.SessionID })
	}
	a.cursors, a.frames, a.bytes = append(a.cursors, cursors...), a.frames+frames, a.bytes+bytes
	if a.frames >= ackFrames || a.bytes >= ackBytes || !a.busy() {
		runtime.Gosched() // those who watch go first
		return a.flush(ctx)
	}
	if a.due == nil {
		a.due = time.After(ackDelay)
	}
	return nil
}

func (a *acks) flush(ctx context.Context) error {
	cursors := a.cursors
	*a = acks{send: a.send, busy: a.busy}
	return a.sendNow(ctx, cursors)
}

func (a *acks) sendNow(ctx context.Context, cursors []wire.Cursor) error {
	if len(cursors) == 0 {
		return nil
	}
	return a.send(ctx, &wire.Ack{Cursors: cursors})
}
